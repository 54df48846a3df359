"""Scores that are the mean over a system's seeds, and how sure their differences are."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import ttest_ind

from fairseq_caar.metrics.base import Statistics
from fairseq_caar.metrics.report import or_null
from fairseq_caar.metrics.significance import Bootstrap, central_interval

BySeed = Mapping[int, Statistics]  # [units, counts] for each seed
Bounds = tuple[float, float]


@dataclass(frozen=True)
class Figure:
    """A score, and how it compares with the baseline's. What is undefined is None.

    Attributes:
        seeds: the score of each.
        interval, difference_interval: hold 95% of the resamples of the test set.
        p_value: of the difference, by the paired bootstrap, two-sided.
        seeds_p_value: by Welch's t-test on the two systems' scores by seed.
    """

    value: float | None
    interval: Bounds | None
    seeds: dict[int, float | None]
    difference: float | None = None
    difference_interval: Bounds | None = None
    p_value: float | None = None
    seeds_p_value: float | None = None


def mean_over_seeds(
    systems: Mapping[str, BySeed],
    score: Callable[[Statistics], float],
    bootstrap: Bootstrap,
    baseline: str | None,
) -> dict[str, Figure]:
    """All seeds of all systems share each resample. Without the baseline, nothing is tested."""
    units = next(len(rows) for seeds in systems.values() for rows in seeds.values())
    counts = bootstrap.draw(units) if units > 1 else np.empty((0, units))
    scores, samples, figures = {}, {}, {}
    for name, seeds in systems.items():
        scores[name] = [float(score(rows.sum(axis=0))) for rows in seeds.values()]
        samples[name] = np.mean([list(map(score, counts @ rows)) for rows in seeds.values()], 0)
        figures[name] = Figure(
            or_null(float(np.mean(scores[name]))),
            _bounds(samples[name]),
            dict(zip(seeds, map(or_null, scores[name]), strict=True)),
        )
    if baseline is None or baseline not in systems:
        return figures
    for name in systems.keys() - {baseline}:
        difference = float(np.mean(scores[name]) - np.mean(scores[baseline]))
        differences = samples[name] - samples[baseline]
        figures[name] = replace(
            figures[name],
            difference=or_null(difference),
            difference_interval=_bounds(differences),
            p_value=_two_sided(differences[~np.isnan(differences)], difference),
            seeds_p_value=_welch(scores[name], scores[baseline]),
        )
    return figures


def _bounds(sample: Statistics) -> Bounds | None:
    interval = central_interval(sample)
    return (interval.low, interval.high) if interval else None


def _two_sided(differences: Statistics, observed: float) -> float | None:
    """How often a resample strays from the observed difference as far as that is from zero."""
    if not len(differences):
        return None
    # Right-or-wrong scores tie often, and rounding must not break those ties.
    as_far = np.abs(differences - observed) >= abs(observed) * (1 - 1e-9)
    return (int(as_far.sum()) + 1) / (len(differences) + 1)


def _welch(ours: list[float], theirs: list[float]) -> float | None:
    if min(len(ours), len(theirs)) < 2 or math.isclose(np.ptp(ours) + np.ptp(theirs), 0):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # one system's seeds may all score alike
        return or_null(float(ttest_ind(ours, theirs, equal_var=False).pvalue))
