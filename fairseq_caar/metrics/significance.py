"""Bootstrap intervals and the paired bootstrap test (Koehn 2004), drawn as sacreBLEU draws them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_caar.errors import InputError
from fairseq_caar.metrics.base import Statistics

logger = logging.getLogger(__name__)

_FEW_UNITS = 20


@dataclass(frozen=True)
class Interval:
    """The mean of the resampled scores, and the range that holds the central 95% of them."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A score, NaN if undefined. The p-value is that of its difference from the first system's."""

    value: float
    interval: Interval | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Bootstrap:
    """How to resample. The defaults are sacreBLEU's."""

    resamples: int = 1000
    seed: int = 12345
    whole_documents: bool = False

    def __post_init__(self) -> None:
        if self.resamples < 1 or self.seed < 0:
            raise InputError("--resamples must be 1 or more, and --seed 0 or more")

    @property
    def signature(self) -> str:
        """The fields that resampling adds to a metric's signature."""
        unit = "|resample:documents" if self.whole_documents else ""
        return f"bs:{self.resamples}|seed:{self.seed}{unit}"

    def draw(self, units: int) -> Statistics:
        """How often each unit occurs in each resample, [resamples, units]."""
        rng = np.random.default_rng(self.seed)
        counts = np.empty((self.resamples, units))
        for row in counts:
            row[:] = np.bincount(rng.choice(units, size=units), minlength=units)
        return counts


def estimate(
    systems: Sequence[Statistics],
    score: Callable[[Statistics], float],
    bootstrap: Bootstrap | None,
    permute: bool = False,
) -> list[Estimate]:
    """Score each system, and test each later one against the first on the same resamples.

    Args:
        systems: the statistics of each system, [units, counts].
        score: the metric, as a function of summed statistics.
        permute: take the p-value from a permutation test, which is two-sided and holds for few
            units too. By default it is sacreBLEU's.
    """
    values = [float(score(statistics.sum(axis=0))) for statistics in systems]
    if bootstrap is None or len(systems[0]) < 2:
        return [Estimate(value) for value in values]
    counts = bootstrap.draw(len(systems[0]))
    # sacreBLEU scores resamples in float32. Rounding as it does keeps the p-values equal to its.
    samples = [
        np.array([score(totals) for totals in (counts @ statistics).astype(np.float32)])
        for statistics in systems
    ]
    estimates = [Estimate(values[0], central_interval(samples[0]))]
    for system, value, sample in zip(systems[1:], values[1:], samples[1:], strict=True):
        if permute:
            p_value = _permutation_p_value(systems[0], system, score, bootstrap)
        else:
            p_value = _p_value(np.abs(sample - samples[0]), abs(value - values[0]))
        estimates.append(Estimate(value, central_interval(sample), p_value))
    return estimates


def warn_if_few(units: int, name: str) -> None:
    """Say so when there are too few segments or documents for the bootstrap to be trusted."""
    if 1 < units < _FEW_UNITS:
        logger.warning(
            "Only %d %s to resample: intervals will be too narrow and p-values too small",
            units,
            name,
        )


def central_interval(sample: Statistics) -> Interval | None:
    """Of resampled scores, less the undefined ones."""
    ordered = np.sort(sample[~np.isnan(sample)])
    if not len(ordered):
        return None
    tail = len(ordered) // 40
    return Interval(float(ordered.mean()), float(ordered[tail]), float(ordered[-tail - 1]))


def _permutation_p_value(
    first: Statistics, second: Statistics, score: Callable[[Statistics], float], draws: Bootstrap
) -> float | None:
    """The share of the ways to swap units between two systems that part them at least as far.

    All ways are tried if they are no more than the resamples.
    """
    change = second - first
    change = change[change.any(axis=1)]
    if 2 ** min(len(change), 62) <= draws.resamples:
        swaps = np.arange(2 ** len(change))[:, None] >> np.arange(len(change)) & 1
    else:
        rng = np.random.default_rng(draws.seed)
        swaps = rng.integers(2, size=(draws.resamples + 1, len(change)), dtype=np.int8)
        swaps[0] = 0
    totals = first.sum(axis=0), second.sum(axis=0)
    gaps = np.abs([score(totals[0] + moved) - score(totals[1] - moved) for moved in swaps @ change])
    if np.isnan(gaps[0]):
        return None
    return float(np.mean(gaps[~np.isnan(gaps)] >= gaps[0] * (1 - 1e-9)))


def _p_value(differences: Statistics, observed: float) -> float | None:
    differences = differences[~np.isnan(differences)]
    if not len(differences):
        return None
    if not differences.any():
        # The formula below would give its smallest value to systems that never differ.
        return 1.0
    larger = int(np.sum(differences - differences.mean() > observed))
    return (larger + 1) / (len(differences) + 1)
