"""Products in 8 bits. Every row has a scale of its own, so that none affects another.

Both sides of a matrix are at least `LANES` long.
"""

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.compute.cpu.lanes import LANES, largest, load, maximum, splat, store
from fairseq_caar.compute.cpu.launch import Array, Kernel, array, share

_LARGEST = 127


def quantize(x: Tensor) -> tuple[Tensor, Array]:
    """Rows as integers, and the factor that restores each."""
    integers, scales = np.empty(x.shape, np.int8), np.empty(len(x), np.float32)
    _quantize(integers.size >> 2, array(x), integers, scales)
    return torch.from_numpy(integers), scales


class Int8Product:
    """`x @ weight.T + bias`, in the type of `x`."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        integers, self._scales = quantize(weight)
        self._matrix = integers.T
        self._bias = np.zeros_like(self._scales) if bias is None else array(bias.float())

    def __call__(self, x: Tensor) -> Tensor:
        integers, scales = quantize(x)
        sums = torch._int_mm(integers, self._matrix).numpy()
        out = x.new_empty(sums.shape)
        _restore(sums.size >> 1, sums, scales, self._scales, self._bias, array(out))
        return out


@Kernel
def _quantize(part: int, parts: int, x: Array, integers: Array, scales: Array) -> None:
    width = x.shape[1]
    for row in share(part, parts, len(x)):
        peak = splat(1e-12)
        for column in range(0, width, LANES):
            lanes = load(x, row * width + min(column, width - LANES))
            peak = maximum(peak, maximum(lanes, splat(0) - lanes))
        scales[row] = largest(peak) / _LARGEST
        factor = splat(1 / scales[row])
        for column in range(0, width, LANES):
            at = row * width + min(column, width - LANES)
            store(integers, at, load(x, at) * factor)


@Kernel
def _restore(
    part: int, parts: int, sums: Array, rows: Array, columns: Array, bias: Array, out: Array
) -> None:
    width = sums.shape[1]
    for row in share(part, parts, len(sums)):
        scale = splat(rows[row])
        for column in range(0, width, LANES):
            at = min(column, width - LANES)
            lanes = load(sums, row * width + at) * scale * load(columns, at) + load(bias, at)
            store(out, row * width + at, lanes)
