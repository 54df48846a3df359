"""Computes a metric's statistics for every segment, on several cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

from fairseq_caar.corpus.progress import progress
from fairseq_caar.metrics.base import Metric, Statistics

Unit = tuple[str, tuple[str, ...]]
"""A translation and its references."""

_CHARACTERS_A_JOB = 50_000
_MOST_UNITS_A_TASK = 250  # progress moves, and Ctrl-C takes effect, between tasks
_worker_metric: Metric


def count(metric: Metric, systems: Sequence[Sequence[Unit]], jobs: int) -> list[Statistics]:
    """The statistics of each system, [units, counts]. What systems share is counted once.

    Args:
        jobs: the most processes to use; 0 is one for each core.
    """
    units = list(dict.fromkeys(unit for system in systems for unit in system))
    workers = 1
    # Workers inherit the metric, as a WordNet cannot be pickled; only on Linux is forking safe.
    if sys.platform == "linux":
        worthwhile = sum(len(hypothesis) for hypothesis, _ in units) // _CHARACTERS_A_JOB
        workers = min(jobs or len(os.sched_getaffinity(0)), worthwhile)
    with ExitStack() as stack:
        rows: Iterator[Sequence[float]] = (metric.statistics(*unit) for unit in units)
        if workers > 1:
            fork = multiprocessing.get_context("fork")
            pool = ProcessPoolExecutor(workers, fork, _adopt, (metric,))
            stack.callback(pool.shutdown, cancel_futures=True)
            size = min(len(units) // (8 * workers) + 1, _MOST_UNITS_A_TASK)
            rows = pool.map(_count, units, chunksize=size)
        shown = progress(metric.column.label, "segments", rows, len(units))
        counted = dict(zip(units, shown, strict=True))
    return [np.array([counted[unit] for unit in system], dtype=float) for system in systems]


def _adopt(metric: Metric) -> None:
    global _worker_metric
    _worker_metric = metric
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool, without tracebacks


def _count(unit: Unit) -> Sequence[float]:
    return _worker_metric.statistics(*unit)
