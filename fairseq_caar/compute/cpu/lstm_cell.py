"""An LSTM cell and its gradient, each in one pass. The width is a multiple of `LANES`."""

from typing import Any

import torch
from torch import Tensor

from fairseq_caar.compute.cpu.lanes import LANES, exp, load, maximum, splat, store
from fairseq_caar.compute.cpu.launch import Array, Kernel, array, inline, share


class LstmCell(torch.autograd.Function):
    """See `compute/recurrence.py`."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(logits, cell)
        results = cell.new_empty(cell.shape), cell.new_empty(cell.shape)
        _cell(logits.numel(), False, *map(array, (logits, cell, cell, cell, *results)))
        return results

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_cell: Tensor) -> tuple[Tensor, Tensor]:
        logits, cell = ctx.saved_tensors
        results = logits.new_empty(logits.shape), cell.new_empty(cell.shape)
        _cell(logits.numel(), True, *map(array, (logits, cell, d_hidden, d_cell, *results)))
        return results


@inline
def _sigmoid(x: Any) -> Any:
    return splat(1) / (splat(1) + exp(splat(0) - maximum(splat(-80), x)))


@inline
def _tanh(x: Any) -> Any:
    return splat(2) * _sigmoid(x + x) - splat(1)


@Kernel
def _cell(
    part: int,
    parts: int,
    backward: bool,
    logits: Array,
    cell: Array,
    d_hidden: Array,
    d_cell: Array,
    out: Array,
    out_cell: Array,
) -> None:
    """Gives the new hidden state and cell or, going back, the gradients of the logits and cell."""
    width, one = cell.shape[1], splat(1)
    for row in share(part, parts, len(cell)):
        for column in range(0, width, LANES):
            at, gate = row * width + column, 4 * row * width + column
            write, keep = _sigmoid(load(logits, gate)), _sigmoid(load(logits, gate + width))
            candidate = _tanh(load(logits, gate + 2 * width))
            show, old = _sigmoid(load(logits, gate + 3 * width)), load(cell, at)
            new = keep * old + write * candidate
            squashed = _tanh(new)
            if not backward:
                store(out, at, show * squashed)
                store(out_cell, at, new)
                continue
            d_shown = load(d_hidden, at) * show
            d_new = load(d_cell, at) + d_shown * (one - squashed * squashed)
            store(out, gate, d_new * candidate * write * (one - write))
            store(out, gate + width, d_new * old * keep * (one - keep))
            store(out, gate + 2 * width, d_new * write * (one - candidate * candidate))
            store(out, gate + 3 * width, d_shown * squashed * (one - show))
            store(out_cell, at, d_new * keep)
