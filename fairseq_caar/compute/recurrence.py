"""The work inside a recurrence."""

from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fairseq_caar.compute.attention import attention_scores, weighted_sum
from fairseq_caar.compute.cpu.lanes import LANES
from fairseq_caar.compute.cpu.launch import fits
from fairseq_caar.compute.cpu.lstm_cell import LstmCell
from fairseq_caar.compute.linear import Product, freeze, product
from fairseq_caar.compute.shapes import with_spare_rows

_Tape = list[tuple[Tensor, Tensor]]


def has_fast_lstm(x: Tensor) -> bool:
    """Whether `nn.LSTM` is fast on packed sentences. On a CPU it makes a gradient of the size of
    the whole input at every step."""
    return not x.is_cpu


def lstm_cell(logits: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new hidden state and cell. PyTorch's gate order: input, forget, candidate, output."""
    if fits(cell) and cell.size(1) % LANES == 0:
        return LstmCell.apply(logits, cell)
    write, keep, candidate, show = logits.chunk(4, 1)
    cell = torch.addcmul(F.sigmoid(keep) * cell, F.sigmoid(write), candidate.tanh())
    return F.sigmoid(show) * cell.tanh(), cell


def step_linear(weight: Tensor, int8: bool = False) -> "StepProduct":
    """`x @ weight.T`."""
    back = cache(lambda: freeze(weight.T.contiguous(), None, weight.dtype))
    return StepProduct(weight.T, freeze(weight, None, weight.dtype, int8), lambda d: back()(d))


def step_attention(states: Tensor) -> tuple["StepProduct", "StepProduct"]:
    """`x @ states.mT` and `x @ states`, for [sentences, 1, length, width] and one row each.

    A step may use only the first few sentences.
    """
    fixed, zeros = states.detach(), states.new_zeros(len(states), 1, 1, states.size(2))

    def score(x: Tensor) -> Tensor:
        return attention_scores(x, fixed[: x.size(0)], zeros[: x.size(0)], scale=1)

    def read(x: Tensor) -> Tensor:
        return weighted_sum(x, fixed[: x.size(0)])

    return StepProduct(states.mT, score, read), StepProduct(states, read, score)


class StepProduct:
    """`x @ matrix` at every step of a recurrence, with the matrix's gradient taken once.

    Autograd would build and add a gradient of the matrix's size at each step. This keeps each
    step's input and output gradient, and multiplies them all at the end.

    Args:
        forth, back: multiply by the matrix, and by its transpose.
    """

    def __init__(self, matrix: Tensor, forth: Product, back: Product) -> None:
        self.tape: _Tape = []
        self.forth, self.back = forth, back
        self.handle = _Collect.apply(matrix, self.tape) if matrix.requires_grad else None

    def __call__(self, x: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return self.forth(x)
        return _Step.apply(x, self.handle, self.forth, self.back, self.tape)


class _Collect(torch.autograd.Function):
    """Every step depends on this node's output, so its backward pass runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, tape: _Tape) -> Tensor:
        ctx.tape, ctx.batched = tape, matrix.dim() > 2
        return matrix.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        sides = list(zip(*ctx.tape, strict=True))
        ctx.tape.clear()
        if ctx.batched:  # steps of [sentences, 1, 1, width] become [sentences, 1, steps, width]
            x, d_out = (pad_sequence(list(s), True)[:, :, :, 0].permute(1, 2, 0, 3) for s in sides)
            return x.mT @ d_out, None
        x, d_out = (with_spare_rows(torch.cat(side)) for side in sides)
        return product(d_out.T, x.T).T, None


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, handle: Tensor | None, forth: Product, back: Product, tape: _Tape
    ) -> Tensor:
        ctx.save_for_backward(x)
        ctx.back, ctx.tape = back, None if handle is None else tape
        return forth(x)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.tape is not None:
            ctx.tape.append((*ctx.saved_tensors, d_out))
        return ctx.back(d_out), None, None, None, None
