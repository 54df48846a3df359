"""Settings of the whole process that matter for speed."""

import ctypes
import platform

import numpy as np
import torch

from fairseq_caar.errors import InputError

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_GIGABYTE = 1 << 30


def tune_process() -> None:
    """Keep freed memory for reuse, and treat denormal numbers as zero.

    By default glibc maps every large tensor afresh, and the page faults cost a fifth of a training
    step. Denormals, which saturated softmaxes and Adam's moments produce, are slow on x86.
    cuDNN's attention builds a plan for each new shape, and hardly two batches have the same.
    """
    torch.backends.cuda.enable_cudnn_sdp(False)
    for dtype in (np.float32, np.float64):
        np.finfo(dtype)  # NumPy 1 warns if it first works these out with denormals off
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _GIGABYTE)
        libc.mallopt(_M_TRIM_THRESHOLD, _GIGABYTE)


def search_batch_tokens(device: torch.device) -> int:
    """Source tokens to search at once when the user sets no limit."""
    return 2048 if device.type == "cpu" else 16384


def choose_device(name: str | None) -> torch.device:
    """The named device; by default the GPU if there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"device {name!r} is not available here; use cpu, or leave it out"
        ) from error
