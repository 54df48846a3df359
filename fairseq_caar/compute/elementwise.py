"""Work that is bound by memory traffic: dropout, layer normalisation, norms."""

from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_POOL = 1 << 23


@cache
def _mask_pool(probability: float, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):
        draws = torch.from_numpy(np.random.default_rng(0).random(2 * _POOL, np.float32))
        return draws.ge_(probability).div_(1 - probability).to(dtype)


class Dropout(nn.Module):
    """Dropout, optionally added to a residual.

    On a CPU, drawing a number for each element costs more than the layer's product. So a mask is a
    stretch of one long random mask, from a place that PyTorch's generator picks anew each time.
    """

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability
        self.retained = False

    def make_generation_fast_(self, retain_dropout: bool = False, **_: Any) -> None:
        """fairseq's hook for `--retain-dropout`."""
        self.retained = retain_dropout

    @property
    def active(self) -> bool:
        return self.probability > 0 and (self.training or self.retained)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if self.active and x.is_cpu and x.numel() <= _POOL:
            start = int(torch.randint(_POOL, ()))
            mask = _mask_pool(self.probability, x.dtype)[start : start + x.numel()].view(x.shape)
            return x * mask if residual is None else _MaskedSum.apply(residual, x, mask)
        if self.active:
            x = F.dropout(x, self.probability)
        return x if residual is None else x + residual

    def extra_repr(self) -> str:
        return str(self.probability)


class _MaskedSum(torch.autograd.Function):
    """`residual + x * mask`. Autograd's own `addcmul` multiplies the mask by one, going back."""

    @staticmethod
    def forward(ctx: Any, residual: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        ctx.mask = mask
        return torch.addcmul(residual, x, mask)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return gradient, gradient * ctx.mask, None


class LayerNorm(nn.LayerNorm):
    """`nn.LayerNorm` in the type of its input."""

    def forward(self, input: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if not input.is_cpu:  # the CPU kernel takes fp32 parameters as they are
            weight, bias = weight.to(input.dtype), bias.to(input.dtype)  # type: ignore[assignment]
        return F.layer_norm(input, self.normalized_shape, weight, bias, self.eps)


def gradient_norm(gradients: list[Tensor]) -> Tensor:
    """The Euclidean norm of flat tensors taken together."""
    if gradients[0].is_cpu:  # a dot product uses every core; the norm kernel uses one
        return torch.stack([gradient.dot(gradient) for gradient in gradients]).sum().sqrt()
    return nn.utils.get_total_norm(gradients)
