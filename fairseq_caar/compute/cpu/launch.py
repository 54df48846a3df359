"""Compiling a kernel, and running it on tensors with PyTorch's threads."""

import importlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

Array = np.ndarray

logging.getLogger("numba").setLevel(logging.WARNING)  # importing fairseq can turn on debug logs

_TYPES = (torch.float32, torch.bfloat16)
_WORTH_THREADS = 1 << 14  # elements


def fits(x: Tensor) -> bool:
    """Whether the kernels can read this tensor."""
    return x.is_cpu and x.dtype in _TYPES


def array(x: Tensor) -> Array:
    """A tensor's memory, with bf16 as uint16. One that is not contiguous is copied."""
    x = x.contiguous()
    return (x.view(torch.uint16) if x.dtype == torch.bfloat16 else x.detach()).numpy()


def inline(function: Callable[..., Any]) -> Any:
    """A part of a kernel."""
    return numba.njit(function, forceinline=True, error_model="numpy")


@inline
def share(part: int, parts: int, count: int) -> range:
    """A part's stretch of so many items."""
    return range(count * part // parts, count * (part + 1) // parts)


@lru_cache(maxsize=1)
def _use_threads(wanted: int) -> int:
    """Only OpenMP shares PyTorch's threads. Any other pool would fight them for the cores."""
    try:
        importlib.import_module("numba.np.ufunc.omppool")
    except ImportError:
        return 1
    config: Any = numba.config
    config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
    threads = min(wanted, config.NUMBA_NUM_THREADS)
    numba.set_num_threads(threads)
    torch.set_num_threads(wanted)  # starting Numba's pool overwrites OpenMP's count
    return threads if numba.threading_layer() == "omp" else 1


def _compiled(function: Callable[..., Any], parallel: bool = False) -> Any:
    compiled = numba.njit(function, parallel=parallel, error_model="numpy")
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        compiled.enable_caching()
    return compiled


class Kernel:
    """A function that does one of several parts of a job: `function(part, parts, *args)`.

    It is compiled at its first call, and kept on disk.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._serial = _compiled(function)

        def in_parallel(parts: int, args: tuple) -> None:
            for part in numba.prange(parts):
                one_part(np.intp(part), parts, *args)  # type: ignore[name-defined] # noqa: F821

        # Numba files compiled code under a function's source file and name, and keeps no closure.
        code = in_parallel.__code__.replace(co_filename=function.__code__.co_filename)
        named = FunctionType(code, function.__globals__ | globals() | {"one_part": self._serial})
        named.__qualname__ = f"{function.__qualname__}_in_parallel"
        self._parallel = _compiled(named, parallel=True)

    def __call__(self, elements: int, *args: Any) -> None:
        """Run on as many threads as so many `elements` of work are worth."""
        threads = torch.get_num_threads() if elements >= _WORTH_THREADS else 1
        if threads > 1 and (threads := _use_threads(threads)) > 1:
            self._parallel(threads, args)
        else:
            self._serial(0, 1, *args)
