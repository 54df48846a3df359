"""Packed tokens to the padded blocks that attention works on, and back."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.compute.precision import mask_value
from fairseq_caar.compute.shapes import Block
from fairseq_caar.modules.ragged import on_device, starts

Blocks = list[Tensor]  # each [sentences, heads, length, width of a head]


class Layout:
    """Where the tokens of sentences stand in padded blocks.

    Args:
        lengths: the number of tokens of each sentence.
        side: whether these are the blocks' `queries` or their `keys`.
        tokens: the row that each token in turn is read from, if rows are shared or out of order.
    """

    def __init__(
        self,
        lengths: np.ndarray,
        blocks: list[Block],
        side: Literal["queries", "keys"],
        device: torch.device,
        tokens: np.ndarray | None = None,
    ) -> None:
        self.device, self.shared, self.tokens = device, tokens is not None, int(lengths.sum())
        self.filled: list[np.ndarray] = []
        self.rows: list[np.ndarray] = []
        first = starts(lengths)
        for block in blocks:
            group, places = np.resize(block.sentences, block.count), np.arange(getattr(block, side))
            filled = places < lengths[group, None]
            filled[len(block.sentences) :] = False
            rows = first[group, None] + places * filled  # padding repeats the first token
            self.filled.append(filled)
            self.rows.append(rows if tokens is None else tokens[rows])
        self._indices: dict[int, tuple[Tensor, Tensor | None]] = {}

    def masks(self, dtype: torch.dtype) -> Blocks:
        """Masks that hide the padding of these blocks when they are keys."""
        hidden = (on_device(~filled[:, None, None], self.device) for filled in self.filled)
        return [mask.to(dtype) * mask_value(dtype) for mask in hidden]

    def _index(self, heads: int) -> tuple[Tensor, Tensor | None]:
        """For each place in the blocks its (token, head), and for each (token, head) its place."""
        if heads not in self._indices:
            each_head = np.arange(heads)[:, None]
            index = np.concatenate([(r[:, None] * heads + each_head).ravel() for r in self.rows])
            inverse = None
            if not self.shared:
                filled = np.concatenate([f.repeat(heads, 0).ravel() for f in self.filled])
                places = np.flatnonzero(filled)
                inverse = np.empty_like(places)
                inverse[index[places]] = places
            self._indices[heads] = (
                on_device(index, self.device),
                None if inverse is None else on_device(inverse, self.device),
            )
        return self._indices[heads]

    def split(self, x: Tensor, heads: int) -> Blocks:
        index, inverse = self._index(heads)
        x = x.reshape(len(x) * heads, -1)
        flat = x.index_select(0, index) if inverse is None else _Pad.apply(x, index, inverse)
        parts = flat.split([rows.size * heads for rows in self.rows])
        return [
            part.view(len(rows), heads, rows.shape[1], -1)
            for part, rows in zip(parts, self.rows, strict=True)
        ]

    def merge(self, blocks: Blocks, rows: int | None = None) -> Tensor:
        heads, width = blocks[0].size(1), blocks[0].size(3)
        flat = torch.cat([block.reshape(-1, width) for block in blocks])
        merged = _Unpad.apply(flat, *self._index(heads), (rows or self.tokens) * heads)
        return merged.view(-1, heads * width)


def _gather(x: Tensor, index: Tensor, rows: int) -> Tensor:
    """`x[index]`, followed by zeros up to so many rows."""
    out = x.new_empty(rows, x.size(1))
    torch.index_select(x, 0, index, out=out[: len(index)])
    out[len(index) :] = 0
    return out


class _Pad(torch.autograd.Function):
    """A gather whose gradient is a gather too, since padding gets no gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
        ctx.inverse, ctx.rows = inverse, len(x)
        return x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _gather(gradient, ctx.inverse, ctx.rows), None, None


class _Unpad(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, inverse: Tensor, rows: int) -> Tensor:
        ctx.index, ctx.inverse = index, inverse
        return _gather(x, inverse, rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        filled = gradient.new_zeros(len(ctx.index), 1).index_fill_(0, ctx.inverse, 1)
        return gradient.index_select(0, ctx.index).mul_(filled), None, None, None
