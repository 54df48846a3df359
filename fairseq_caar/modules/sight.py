"""Who sees whom.

A sight turns packed tokens into the padded blocks that attention works on, and back. Attention
layers do not know whether they run on whole sentences (`PackedSight`) or on one step of a beam
search (the sights in `beams.py`).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.compute.attention import attend, needs_no_blocks
from fairseq_caar.compute.cpu import sentence_attention
from fairseq_caar.compute.precision import mask_value
from fairseq_caar.compute.shapes import Block, plan_blocks, with_spare_rows
from fairseq_caar.modules.layout import Blocks, Layout


class Lazy(NamedTuple):
    """A tensor as a function, with an `owner` to file it under, so that it can be cached."""

    owner: Hashable
    compute: Callable[[], Tensor]


class Sight(ABC):
    @property
    @abstractmethod
    def masks(self) -> Blocks:
        """To be added to the scores; each broadcasts to [sentences, heads, queries, keys]."""

    @abstractmethod
    def queries(self, x: Tensor, heads: int) -> Blocks: ...

    @abstractmethod
    def keys(self, owner: Hashable, compute: Callable[[], Tensor], heads: int) -> Blocks: ...

    @abstractmethod
    def merge(self, blocks: Blocks, rows: int | None = None) -> Tensor:
        """The inverse of `queries`, which was given so many rows."""

    def biased_masks(self, bias: Lazy | None) -> Blocks:
        """`masks` plus a value for each key of each sentence in turn, [keys, heads]."""
        assert bias is None, "only states that are all known beforehand can have a bias"
        return self.masks

    def rounded(self, x: Tensor) -> Tensor:
        """Packed states with spare rows at the end, if that makes their products faster.

        Spare rows are neither queries nor keys.
        """
        return x

    def attend(
        self, queries: Tensor, keys: Lazy, values: Lazy, heads: int, bias: Lazy | None = None
    ) -> Tensor:
        """Attention whose weights nobody needs to see, from packed queries to packed results."""
        blocks = self.queries(queries, heads), self.keys(*keys, heads), self.keys(*values, heads)
        return self.merge(list(map(attend, *blocks, self.biased_masks(bias))), len(queries))


class PackedSight(Sight):
    """Each sentence's tokens see a list of keys, in blocks of sentences of like size.

    Args:
        query_lengths, key_lengths: for each sentence, how many of each it has.
        like: gives the device and the type.
        key_tokens: the row of each key in turn, if the keys are not simply packed.
        causal: a query does not see the keys after its own place.
    """

    def __init__(
        self,
        query_lengths: np.ndarray,
        key_lengths: np.ndarray,
        like: Tensor,
        key_tokens: np.ndarray | None = None,
        causal: bool = False,
    ) -> None:
        self._lengths, self._key_tokens = (query_lengths, key_lengths), key_tokens
        self._device, self._dtype, self._causal = like.device, like.dtype, causal

    @cached_property
    def _lists(self) -> sentence_attention.Lists:
        queries, keys = (np.append(0, lengths.cumsum()) for lengths in self._lengths)
        shared = self._key_tokens is not None
        rows = np.arange(keys[-1]) if self._key_tokens is None else self._key_tokens
        return sentence_attention.Lists(queries, keys, rows, shared, self._causal)

    @cached_property
    def _blocks(self) -> list[Block]:
        return plan_blocks(*self._lengths, self._device)

    @cached_property
    def _queries(self) -> Layout:
        return Layout(self._lengths[0], self._blocks, "queries", self._device)

    @cached_property
    def _listed(self) -> Layout:
        if self._lengths[1] is self._lengths[0]:
            return self._queries
        return Layout(self._lengths[1], self._blocks, "keys", self._device)

    @cached_property
    def _keys(self) -> Layout:
        if self._key_tokens is None:
            return self._listed
        return Layout(self._lengths[1], self._blocks, "keys", self._device, self._key_tokens)

    @cached_property
    def masks(self) -> Blocks:
        if not self._causal:
            return self._keys.masks(self._dtype)
        # A causal mask hides the padding from every real token too.
        hidden = torch.full((), mask_value(self._dtype), dtype=self._dtype, device=self._device)
        return [hidden.expand(1, 1, block.keys, block.keys).triu(1) for block in self._blocks]

    def _computed(self, keys: Lazy) -> Tensor:
        return keys.compute()

    def queries(self, x: Tensor, heads: int) -> Blocks:
        return self._queries.split(x, heads)

    def keys(self, owner: Hashable, compute: Callable[[], Tensor], heads: int) -> Blocks:
        return self._keys.split(self._computed(Lazy(owner, compute)), heads)

    def biased_masks(self, bias: Lazy | None) -> Blocks:
        if bias is None:
            return self.masks
        values = bias.compute()
        blocks = self._listed.split(values, values.size(1))
        return [mask + block.mT for mask, block in zip(self.masks, blocks, strict=True)]

    def merge(self, blocks: Blocks, rows: int | None = None) -> Tensor:
        return self._queries.merge(blocks, rows)

    def rounded(self, x: Tensor) -> Tensor:
        return with_spare_rows(x)

    def attend(
        self, queries: Tensor, keys: Lazy, values: Lazy, heads: int, bias: Lazy | None = None
    ) -> Tensor:
        if not needs_no_blocks(queries, heads):
            return super().attend(queries, keys, values, heads, bias)
        given = self._computed(keys), self._computed(values), bias.compute() if bias else None
        return sentence_attention.attend(queries, *given, self._lists, heads)
