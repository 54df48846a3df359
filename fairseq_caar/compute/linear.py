"""Linear layers that work in the type of their input."""

import platform
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_caar.compute.cpu.int8 import Int8Product
from fairseq_caar.compute.cpu.lanes import LANES

Product = Callable[[Tensor], Tensor]

_TYPICAL_ROWS = 128  # oneDNN picks a weight layout for this many rows; any number then works
_LARGE_PRODUCT = 1 << 24  # multiplications


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` in the type of `x`, whatever the type of the parameters."""
    if _large_on_onednn(x, weight):
        return _OneDnnLinear.apply(x, weight, bias)
    return F.linear(x, *_cast(weight, bias, x.dtype))


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, without autograd."""
    if _large_on_onednn(x, weight) and (x.dtype == torch.float32 or bias is not None):
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def add_product_(total: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """`total += x @ weight.T`."""
    if x.dtype == torch.float32:
        return total.add_(product(x, weight))
    return total.addmm_(x, weight.T)


def _cast(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> tuple[Tensor, Tensor | None]:
    return weight.to(dtype), None if bias is None else bias.to(dtype)


def _large_on_onednn(x: Tensor, weight: Tensor) -> bool:
    """PyTorch sends fp32 products to MKL, which on AMD's processors has half oneDNN's speed.

    In bf16 it uses oneDNN itself, but adds the bias in a pass of its own.
    """
    large = x.dim() == 2 and len(x) * weight.numel() >= _LARGE_PRODUCT
    return large and x.is_cpu and _onednn_supports(x.dtype)


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        weight, bias = _cast(weight, bias, x.dtype)
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needs = ctx.saved_tensors, ctx.needs_input_grad
        gradient = gradient.contiguous()
        return (
            product(gradient, weight.T) if needs[0] else None,
            product(gradient.T, x.T) if needs[1] else None,
            gradient.sum(0) if needs[2] else None,
        )


class Linear(nn.Linear):
    """`nn.Linear` that casts and lays out its weights once for a whole stretch of inference."""

    int8 = False

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__(in_features, out_features, bias)
        self._frozen: dict[int, tuple[tuple, Product]] = {}

    def forward(self, input: Tensor) -> Tensor:
        if self.training or torch.is_grad_enabled():
            return linear(input, self.weight, self.bias)
        return self._product(input.dtype, self)(input)

    def together_with(self, x: Tensor, *others: "Linear") -> Sequence[Tensor]:
        """The outputs of this layer and of others like it; in inference, from one product."""
        if self.training or torch.is_grad_enabled():
            return [layer(x) for layer in (self, *others)]
        return self._product(x.dtype, self, *others)(x).chunk(1 + len(others), 1)

    def _product(self, dtype: torch.dtype, *layers: "Linear") -> Product:
        weight = self.weight
        key = (dtype, self.int8, weight.data_ptr(), weight._version)
        known, frozen = self._frozen.get(len(layers), (None, None))
        if frozen is None or known != key:
            weight = torch.cat([layer.weight for layer in layers]) if layers[1:] else weight
            bias = None if self.bias is None else torch.cat([layer.bias for layer in layers])
            frozen = freeze(weight, bias, dtype, self.int8)
            self._frozen[len(layers)] = key, frozen
        return frozen

    def train(self, mode: bool = True) -> "Linear":
        if mode:  # optimizers write through `.data`, which no version counter sees
            self._frozen.clear()
        return super().train(mode)


def bound(weight: Tensor, bias: Tensor, dtype: torch.dtype, int8: bool = False) -> Product:
    """`linear` with these parameters, for all the calls of one pass."""
    if torch.is_grad_enabled():
        return partial(linear, weight=weight.to(dtype), bias=bias.to(dtype))
    return freeze(weight.contiguous(), bias, dtype, int8)


def freeze(weight: Tensor, bias: Tensor | None, dtype: torch.dtype, int8: bool = False) -> Product:
    """`linear` with these parameters, for many calls without gradients."""
    if int8 and min(weight.shape) >= LANES:
        quantized = Int8Product(weight, bias, _TYPICAL_ROWS)
        return lambda x: (
            quantized(x) if x.dim() == 2 else quantized(x.flatten(0, -2)).unflatten(0, x.shape[:-1])
        )
    weight, bias = _cast(weight.detach(), None if bias is None else bias.detach(), dtype)
    if not (weight.is_cpu and _onednn_supports(dtype)):
        return partial(F.linear, weight=weight, bias=bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
    kernel = torch.ops.mkldnn._linear_pointwise.default
    return lambda x: kernel(x, packed, bias, "none", [], "")


@cache
def _onednn_supports(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available() or platform.machine() not in ("x86_64", "AMD64"):
        return False
    if dtype == torch.bfloat16:
        return torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return dtype == torch.float32


def supports_int8(device: torch.device) -> bool:
    """Whether there are 8-bit products that cannot saturate: x86 with VNNI."""
    return device.type == "cpu" and torch.cpu._is_vnni_supported()
