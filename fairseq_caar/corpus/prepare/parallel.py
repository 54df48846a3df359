"""Work on batches in several processes, in order and in bounded memory."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import TypeVar

import joblib

BATCH_SIZE = 10_000
_ITEMS_WORTH_PROCESSES = 30_000  # fewer are done before the processes would have started

Item = TypeVar("Item")
Job = TypeVar("Job", bound=Sized)
Result = TypeVar("Result")


def batched(items: Iterable[Item]) -> Iterator[Sequence[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, BATCH_SIZE)):
        yield batch


def ordered_map(
    function: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None
) -> Iterator[Result]:
    """Like `map`. `workers` is the number of processes, or None for one a core."""
    jobs = iter(jobs)
    first = []
    items = 0
    for job in jobs:
        first.append(job)
        items += len(job)
        if items >= _ITEMS_WORTH_PROCESSES:
            break
    else:
        workers = 1
    # Beyond eight, the one process that reads cannot keep them busy.
    run = joblib.Parallel(
        workers or min(joblib.cpu_count(), 8), return_as="generator", batch_size=1, max_nbytes=None
    )
    # joblib remarks on the jobs that an error or Ctrl-C leaves undone.
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
    # It also remarks on replacing a worker that has grown, as a tagger's does. No job is lost.
    warnings.filterwarnings("ignore", "A worker stopped while", UserWarning, "joblib")
    return run(joblib.delayed(_work)(function, job, os.getpid()) for job in chain(first, jobs))


def _work(function: Callable[[Job], Result], job: Job, owner: int) -> Result:
    if os.getpid() != owner:
        _exit_with(owner)
    return function(job)


@cache
def _exit_with(owner: int) -> None:
    """A process that is killed cannot stop its workers, so they watch for it."""

    def watch() -> None:
        with suppress(ProcessLookupError):
            while True:
                os.kill(owner, 0)
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
