"""Agreement with marked words, as a table for each site with the models side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_caar.analysis.agreement import SiteAgreement, measure_agreement
from fairseq_caar.analysis.attention.tracing import Tracer
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.base import Column, mean_of
from fairseq_caar.metrics.report import Report
from fairseq_caar.metrics.significance import Bootstrap, estimate, warn_if_few
from fairseq_caar.metrics.tables import Table

_UNIFORM = "uniform attention"


@dataclass(frozen=True)
class AgreementReport:
    """For each site, its number of examples and the scores on them."""

    sites: Mapping[str, tuple[int, Report]]

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"site": site, "examples": count, **entry}
            for site, (count, report) in self.sites.items()
            for entry in report.to_json()
        ]

    def tables(self, decimals: int | None = None) -> list[Table]:
        tables = []
        for site, (count, report) in self.sites.items():
            (table,) = report.tables(decimals)
            heading = f"{site} ({count} examples)"
            tables.append(replace(table, header=[heading, *table.header[1:]]))
        return tables


def compare_agreement(
    tracers: Sequence[Tracer], marks: Path, bootstrap: Bootstrap
) -> AgreementReport:
    """Models that share a site are compared on the examples whose marks all of them can see."""
    signature = f"heads:{tracers[0].heads or 'all'}|{bootstrap.signature}"
    columns = [
        Column("dot", "Dot product", signature, decimals=3),
        Column("kl", "KL", signature, lower_is_better=True),
        Column("probes", "Probes", signature, lower_is_better=True),
    ]
    by_site: dict[str, dict[str, SiteAgreement]] = {}
    for tracer in tracers:
        sites = measure_agreement(tracer.translator, marks, tracer.heads)
        if not sites:
            raise InputError(
                f"{tracer.name} has no attention that reaches a marked word of {marks}; "
                "give a model that sees context, and examples with a pronoun and marks"
            )
        for found in sites:
            by_site.setdefault(found.site, {})[tracer.name] = found
    return AgreementReport(
        {site: _compare(found, columns, bootstrap) for site, found in by_site.items()}
    )


def _compare(
    models: Mapping[str, SiteAgreement], columns: Sequence[Column], bootstrap: Bootstrap
) -> tuple[int, Report]:
    lines = reduce(np.intersect1d, (found.lines for found in models.values()))
    warn_if_few(len(lines), "examples")

    def shared(found: SiteAgreement, values: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.stack([values[column.key][np.isin(found.lines, lines)] for column in columns])

    systems = {name: shared(found, found.values) for name, found in models.items()}
    baselines = [shared(found, found.uniform) for found in models.values()]
    if all(np.allclose(baseline, baselines[0]) for baseline in baselines):
        systems[_UNIFORM] = baselines[0]
    else:  # the models differ in their subwords, or in how far back they see
        systems |= {f"{_UNIFORM} for {n}": b for n, b in zip(models, baselines, strict=True)}
    estimates = [
        estimate(
            [np.column_stack([v, np.ones(len(v))]) for v in measure],
            mean_of,
            bootstrap,
            permute=True,
        )
        for measure in zip(*systems.values(), strict=True)
    ]
    keys = [column.key for column in columns]
    scores = [dict(zip(keys, own, strict=True)) for own in zip(*estimates, strict=True)]
    return len(lines), Report(list(systems), columns, scores)
