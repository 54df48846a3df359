"""What `--compute-dtype` means on the device at hand.

Weights stay as fairseq keeps them. The embeddings emit the compute type, and every layer works in
the type of its input, so no autocast region is needed.
"""

from functools import cache

import torch
from torch import Tensor

COMPUTE_DTYPES = ("auto", "fp32", "bf16", "int8")


@cache
def has_native_bf16(device: torch.device) -> bool:
    """Whether bf16 products are faster than fp32 here, rather than emulated."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def activation_dtype(compute_dtype: str, weight: Tensor) -> torch.dtype:
    """The type of the activations of a model that holds `weight`."""
    if weight.dtype != torch.float32:  # fairseq's --fp16 has converted the model
        return weight.dtype
    if compute_dtype == "bf16" or (compute_dtype != "fp32" and has_native_bf16(weight.device)):
        return torch.bfloat16
    return torch.float32


@cache
def mask_value(dtype: torch.dtype) -> float:
    """An attention logit that gets zero weight, with room to add a bias without overflow."""
    return torch.finfo(dtype).min / 2
