"""Scores that are the mean over a system's seeds, with the paired bootstrap on that mean."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from fairseq_caar.metrics.base import Statistics
from fairseq_caar.metrics.report import or_null
from fairseq_caar.metrics.significance import Bootstrap, estimate

BySeed = Mapping[int, Statistics]  # [units, counts] for each seed


@dataclass(frozen=True)
class Figure:
    """
    Attributes:
        value: None where the score is undefined.
        interval: holds 95% of the resamples.
        p_value: of the difference from the baseline.
        seeds: the score of each.
    """

    value: float | None
    interval: tuple[float, float] | None
    p_value: float | None
    seeds: dict[int, float | None]


def mean_over_seeds(
    systems: Mapping[str, BySeed], score: Callable[[Statistics], float], bootstrap: Bootstrap
) -> dict[str, Figure]:
    """The first system is the baseline. All seeds of all systems share each resample."""
    joined = [np.hstack(list(seeds.values())) for seeds in systems.values()]
    width = joined[0].shape[1] // len(next(iter(systems.values())))

    def mean_score(totals: Statistics) -> float:
        return math.fsum(map(score, totals.reshape(-1, width))) / (len(totals) // width)

    return {
        name: Figure(
            or_null(found.value),
            found.interval and (found.interval.low, found.interval.high),
            found.p_value,
            {seed: or_null(float(score(rows.sum(axis=0)))) for seed, rows in seeds.items()},
        )
        for (name, seeds), found in zip(
            systems.items(), estimate(joined, mean_score, bootstrap), strict=True
        )
    }
