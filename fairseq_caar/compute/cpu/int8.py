"""Products in 8 bits. Every row has a scale of its own, so that none affects another.

Both sides of a matrix are at least `LANES` long.
"""

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.compute.cpu.lanes import LANES, largest, load, maximum, splat, store
from fairseq_caar.compute.cpu.launch import Array, Kernel, array, share

_LARGEST = 127
_ZERO = 128  # oneDNN's fast kernels take unsigned inputs


def _unsigned(x: Tensor) -> tuple[Tensor, Array]:
    """Rows as integers around `_ZERO`, and the factor that restores each."""
    integers, scales = np.empty(x.shape, np.uint8), np.empty(x.size(0), np.float32)
    _quantize(integers.size >> 2, array(x), integers, scales)
    return torch.from_numpy(integers), scales


class Int8Product:
    """`x @ weight.T + bias` in the type of `x`, with the weight laid out for so many `rows`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, rows: int) -> None:
        integers, scales = _unsigned(weight)
        signed = (integers.short() - _ZERO).to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(signed, [rows, weight.size(1)])
        self._weight = packed, torch.from_numpy(scales), torch.zeros(len(scales), dtype=torch.int32)
        self._bias = np.zeros_like(scales) if bias is None else array(bias.float())
        self._multiply = torch.ops.onednn.qlinear_pointwise.default

    def __call__(self, x: Tensor) -> Tensor:
        integers, scales = _unsigned(x)
        out = self._multiply(
            integers, 1.0, _ZERO, *self._weight, None, 1.0, 0, x.dtype, "none", [], ""
        )
        _restore(out.numel() >> 1, array(out), scales, self._bias)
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
            store(integers, at, load(x, at) * factor + splat(_ZERO))


@Kernel
def _restore(part: int, parts: int, out: Array, scales: Array, bias: Array) -> None:
    width = out.shape[1]
    last = width - LANES
    for row in share(part, parts, len(out)):
        start, scale = row * width, splat(scales[row])
        end = load(out, start + last) * scale + load(bias, last)  # may overlap the lanes before
        for at in range(0, last, LANES):
            store(out, start + at, load(out, start + at) * scale + load(bias, at))
        store(out, start + last, end)
