"""Sharing jobs among copies of this process, each with one thread.

A search step is many small operations, which threads share badly and Python's lock serialises.
"""

import ctypes
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import torch

from fairseq_caar.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_BY_DEFAULT = 16
_PR_SET_PDEATHSIG = 1

_work: Callable[[Any], Any]  # in a worker


def count_workers(wanted: int, device: torch.device) -> int:
    """0 asks for one for each of PyTorch's threads. Forking is safe enough only on Linux."""
    if device.type != "cpu" or sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1
    return wanted or min(torch.get_num_threads(), _MOST_BY_DEFAULT)


def share_out(work: Callable[[Job], Result], jobs: Sequence[Job], workers: int) -> Iterator[Result]:
    """Like `map`. Jobs and results are pickled, but `work` and all that it reads are not."""
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin, (work,))
    try:
        yield from pool.map(_do, jobs)
    except BrokenProcessPool as error:
        raise InputError(
            "a search worker was killed; if memory ran out, lower --search-workers or --max-tokens"
        ) from error
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()  # a job can take minutes, and nobody waits for it any more
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    torch.set_num_threads(1)  # OpenMP's other threads were not copied
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _do(job: Any) -> Any:
    return _work(job)
