"""Mean ratings with intervals, and how far the raters agree."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from fairseq_caar.errors import InputError
from fairseq_caar.metrics.base import Column, mean_of
from fairseq_caar.metrics.ratings.agreement import WEIGHTINGS, cohen_kappa, fleiss_kappa
from fairseq_caar.metrics.ratings.reading import Rating
from fairseq_caar.metrics.ratings.study import CRITERIA, Key
from fairseq_caar.metrics.report import Report, or_null
from fairseq_caar.metrics.significance import Bootstrap, Estimate, estimate, warn_if_few
from fairseq_caar.metrics.tables import Table, number

logger = logging.getLogger(__name__)

_Items = Mapping[tuple[str, int], Mapping[str, int]]
"""For one criterion, each rater's mark for each system and segment."""


@dataclass(frozen=True)
class Agreement:
    """Kappas on the items that all these raters rated: Cohen's for two, Fleiss' for more."""

    criterion: str
    raters: Sequence[str]
    items: int
    kappa: Mapping[str, float]


@dataclass(frozen=True)
class Summary:
    """The result of a study. Each rater was `asked` for so many ratings, and has `given` some."""

    means: Report
    agreements: Sequence[Agreement]
    given: Mapping[str, int]
    asked: int

    def to_json(self) -> dict[str, Any]:
        return {
            "systems": self.means.to_json(),
            "agreement": [
                asdict(each) | {"kappa": {k: or_null(value) for k, value in each.kappa.items()}}
                for each in self.agreements
            ],
            "raters": [
                {"rater": rater, "ratings": count, "missing": self.asked - count}
                for rater, count in self.given.items()
            ],
        }

    def tables(self, decimals: int | None = None) -> list[Table]:
        tables = self.means.tables(decimals)
        for headings in (_COHEN_HEADINGS, _FLEISS_HEADINGS):
            rows = [
                [each.criterion, ", ".join(each.raters), str(each.items)]
                + [number(value, 3) for value in each.kappa.values()]
                for each in self.agreements
                if each.kappa.keys() == headings.keys()
            ]
            if rows:
                tables.append(Table(["Criterion", "Raters", "Items", *headings.values()], rows))
        return tables


_COHEN_HEADINGS = {"plain": "Cohen's kappa", "linear": "Linear", "quadratic": "Quadratic"}
_FLEISS_HEADINGS = {"fleiss": "Fleiss' kappa"}


def summarise(key: Key, ratings: Sequence[Rating], bootstrap: Bootstrap) -> Summary:
    """Average over raters, then over sentences. The bootstrap resamples whole documents."""
    if not ratings:
        raise InputError("the sheets hold no ratings; give the filled-in sheets")
    bootstrap = replace(bootstrap, whole_documents=True)
    items: dict[str, dict[tuple[str, int], dict[str, int]]] = {
        criterion: defaultdict(dict) for criterion in CRITERIA
    }
    for rating in ratings:
        items[rating.criterion][rating.system, rating.segment][rating.rater] = rating.value

    counts = Counter(rating.rater for rating in ratings)
    given = {rater: counts[rater] for rater in key.raters}
    asked = len(CRITERIA) * key.sentences_a_rater
    for rater, count in given.items():
        if count < asked:
            logger.warning("%s: %d of %d ratings are missing", rater, asked - count, asked)

    document_of = {n: each.first_segment for each in key.passages for n in each.rows().values()}
    warn_if_few(len({document_of[rating.segment] for rating in ratings}), "documents")
    means = {name: _means(items[name], key.systems, document_of, bootstrap) for name in CRITERIA}
    signature = f"avg:raters,segments|{bootstrap.signature}"
    report = Report(
        key.systems,
        [Column(name, name.capitalize(), signature) for name in CRITERIA],
        [{name: means[name][index] for name in CRITERIA} for index in range(len(key.systems))],
    )
    raters = [rater for rater in key.raters if given[rater]]
    agreements = [each for name in CRITERIA for each in _agreements(name, items[name], raters)]
    return Summary(report, agreements, given, asked)


def _means(
    items: _Items, systems: Sequence[str], document_of: Mapping[int, int], bootstrap: Bootstrap
) -> list[Estimate]:
    documents = sorted({document_of[segment] for _, segment in items})
    row_of = {document: row for row, document in enumerate(documents)}
    statistics = {system: np.zeros((len(documents), 2)) for system in systems}
    for (system, segment), marks in sorted(items.items()):
        statistics[system][row_of[document_of[segment]]] += fmean(marks.values()), 1
    return estimate(list(statistics.values()), mean_of, bootstrap, permute=True)


def _agreements(criterion: str, items: _Items, raters: Sequence[str]) -> Iterator[Agreement]:
    def shared(group: Sequence[str]) -> list[list[int]]:
        return [[m[rater] for rater in group] for m in items.values() if m.keys() >= set(group)]

    for pair in combinations(raters, 2):
        rows = shared(pair)
        first, second = [row[0] for row in rows], [row[1] for row in rows]
        kappa = {str(weighting): cohen_kappa(first, second, weighting) for weighting in WEIGHTINGS}
        yield Agreement(criterion, pair, len(rows), kappa)
    if len(raters) > 2:
        rows = shared(raters)
        yield Agreement(criterion, raters, len(rows), {"fleiss": fleiss_kappa(rows)})
