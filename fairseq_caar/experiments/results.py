"""From a comparison's measurements to its figures. The JSON report is these dataclasses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairseq_caar.experiments.comparison import Comparison, Run
from fairseq_caar.experiments.estimates import BySeed, Figure, mean_over_seeds
from fairseq_caar.experiments.measurements import CONTRAST, CXMI, TRANSLATION
from fairseq_caar.metrics.base import Column, Metric, Statistics, document_spans, mean_of
from fairseq_caar.metrics.catalogue import build_metrics
from fairseq_caar.metrics.counting import count
from fairseq_caar.metrics.significance import Bootstrap, warn_if_few

_BY_DOCUMENT = Bootstrap(whole_documents=True)
_SHORTEST_EXAMPLE = 30  # characters; below that, one word swings chrF from 0 to 100

# A column of a table, and its weights on the conditions of analysis/contrast/controls.py.
_CXMI_COLUMNS = {
    Column("loss", "Loss", "−log p(reference), nats a sentence", True): {"context": -1},
    Column("cxmi", "CXMI", "nats a sentence that the true context adds", decimals=3): {
        "context": 1,
        "no_context": -1,
    },
    Column("cxmi_wrong", "Wrong context", "the same for another document's", decimals=3): {
        "other_context": 1,
        "no_context": -1,
    },
    Column("cxmi_gap", "True − wrong", "their paired difference", decimals=3): {
        "context": 1,
        "other_context": -1,
    },
}
_CONTRAST_COLUMNS = {
    Column("accuracy", "Accuracy", "percent right; a tie is wrong", decimals=1): {"context": 100},
    Column("no_context", "No context", "the sentence alone", decimals=1): {"no_context": 100},
    Column("wrong_context", "Wrong context", "another document's", decimals=1): {
        "other_context": 100
    },
}
_TESTED = ("loss", "cxmi", "accuracy")  # the controls get intervals only

Results = Mapping[str, Mapping[int, dict[str, Any]]]  # of one measurement, by system and seed


@dataclass(frozen=True)
class Difference:
    """A sentence, and by system its chrF and its translation with the first seed."""

    line: int
    previous_source: str | None
    source: str | None
    reference: str
    translations: dict[str, tuple[float, str]]


@dataclass(frozen=True)
class ScoreTable:
    """One kind of measurement on one set. Its figures are `rows[system][column.key]`."""

    kind: str
    set: str
    columns: list[Column]
    bootstrap: str
    rows: dict[str, dict[str, Figure]]
    differences: list[Difference] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    """
    Attributes:
        systems: those of each table. The first is its baseline.
        runs: by system, the facts of each of its runs.
        unfinished: the reason, by run.
    """

    config: str
    is_validation: bool
    systems: dict[str, list[str]]
    tables: dict[str, list[ScoreTable]]
    runs: dict[str, list[dict[str, Any]]]
    unfinished: dict[str, str | None]


def build_report(comparison: Comparison) -> Report:
    tables: dict[str, list[ScoreTable]] = {title: [] for title in comparison.tables}
    measured = [(kind, name) for name in comparison.parallel for kind in (TRANSLATION, CXMI)]
    for kind, name in measured + [(CONTRAST, name) for name in comparison.contrastive]:
        found = {
            system: {
                run.seed: run.results[kind, name] for run in runs if (kind, name) in run.results
            }
            for system, runs in comparison.runs.items()
        }
        results = {system: seeds for system, seeds in found.items() if seeds}
        translations = _Translations(comparison, name, results) if kind == TRANSLATION else None
        for title, systems in comparison.tables.items():
            if present := [system for system in systems if system in results]:
                tables[title].append(
                    translations.table(present, systems[0])
                    if translations
                    else _condition_table(kind, name, {s: results[s] for s in present}, systems[0])
                )
    return Report(
        str(comparison.experiment.file.path),
        comparison.is_validation,
        comparison.tables,
        tables,
        {system: list(map(_facts, runs)) for system, runs in comparison.runs.items()},
        {run.label: run.problem for run in comparison.unfinished},
    )


class _Translations:
    """All translations of one set. Each is counted once, however many tables it stands in."""

    def __init__(self, comparison: Comparison, name: str, results: Results) -> None:
        self.test, self.config = comparison.parallel[name], comparison.experiment.config
        self.spans = document_spans(self.test.document_ids)
        self.texts = {
            (system, seed): result["translations"]
            for system, seeds in results.items()
            for seed, result in seeds.items()
        }
        recorded = (one.get("sources") for seeds in results.values() for one in seeds.values())
        self.sources = self.test.sources or next(filter(None, recorded), None)
        self.settings = comparison.metric_settings(name)
        self._counted: dict[str, dict[str, dict[int, Statistics]]] = {}
        if self.config.resample_documents:
            warn_if_few(len(self.spans), f"documents of {name}")

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """With chrF, which ranks the differences."""
        settings = replace(self.settings, metrics=[*self.settings.metrics, "chrf"])
        texts = [text for each in (self.test.references, *self.texts.values()) for text in each]
        return {metric.column.key: metric for metric in build_metrics(settings, texts, 1)}

    def table(self, systems: Sequence[str], baseline: str) -> ScoreTable:
        metrics = [self.metrics[key] for key in dict.fromkeys(self.settings.metrics)]
        bootstrap = Bootstrap(whole_documents=self.config.resample_documents)
        rows: dict[str, dict[str, Figure]] = {system: {} for system in systems}
        for metric in metrics:
            counted = {system: self._count(metric)[system] for system in systems}
            if bootstrap.whole_documents and not metric.whole_documents:
                starts = [span.start for span in self.spans]
                counted = _each(counted, lambda rows, at=starts: np.add.reduceat(rows, at))
            for system, figure in mean_over_seeds(
                counted, metric.score, bootstrap, baseline
            ).items():
                rows[system][metric.column.key] = figure
        columns = [metric.column for metric in metrics]
        differences = self._differences(systems) if self.config.examples and systems[1:] else []
        return ScoreTable(
            TRANSLATION, self.test.name, columns, bootstrap.signature, rows, differences
        )

    def _count(self, metric: Metric) -> Mapping[str, BySeed]:
        def units(segments: Sequence[str]) -> Sequence[str]:
            spans = self.spans if metric.whole_documents else ()
            return [" ".join(segments[span.start : span.stop]) for span in spans] or segments

        if metric.column.key not in self._counted:
            references = list(zip(units(self.test.references)))
            pairs = [list(zip(units(t), references, strict=True)) for t in self.texts.values()]
            counted = self._counted[metric.column.key] = {}
            for (system, seed), rows in zip(self.texts, count(metric, pairs, 1), strict=True):
                counted.setdefault(system, {})[seed] = rows
        return self._counted[metric.column.key]

    def _differences(self, systems: Sequence[str]) -> list[Difference]:
        """Where chrF spreads most: the first system's translation, the best and the worst."""
        chrf, references = self.metrics["chrf"], self.test.references
        firsts = [next(iter(self._count(chrf)[system].items())) for system in systems]
        scores = np.array([[chrf.score(row) for row in rows] for _, rows in firsts])
        spread = np.ptp(scores, axis=0)
        is_short = np.array([len(text) < _SHORTEST_EXAMPLE for text in references])
        order = [row for row in np.lexsort((-spread, is_short)).tolist() if spread[row] > 0]
        starts, sources = {span.start for span in self.spans}, self.sources
        return [
            Difference(
                row + 1,
                sources[row - 1] if sources and row not in starts else None,
                sources[row] if sources else None,
                references[row],
                {
                    systems[n]: (float(scores[n, row]), self.texts[systems[n], firsts[n][0]][row])
                    for n in (0, int(scores[:, row].argmax()), int(scores[:, row].argmin()))
                },
            )
            for row in order[: self.config.examples]
        ]


def _each(systems: Mapping[str, Mapping[int, Any]], change: Callable[..., Any]) -> dict[str, Any]:
    return {
        system: {seed: change(value) for seed, value in seeds.items()}
        for system, seeds in systems.items()
    }


def _condition_table(kind: str, name: str, results: Results, baseline: str) -> ScoreTable:
    """Means of what was summed by document with the true context, none and a wrong one."""
    columns = []
    rows: dict[str, dict[str, Figure]] = {system: {} for system in results}
    for column, weights in (_CXMI_COLUMNS if kind == CXMI else _CONTRAST_COLUMNS).items():
        able = {  # a set of one document has no wrong context
            system: seeds
            for system, seeds in results.items()
            if all(weights.keys() <= result["sums"].keys() for result in seeds.values())
        }
        if not able:
            continue
        columns.append(column)
        counted = _each(able, lambda result, weights=weights: _weighted(result, weights))
        against = baseline if column.key in _TESTED else None
        for system, figure in mean_over_seeds(counted, mean_of, _BY_DOCUMENT, against).items():
            rows[system][column.key] = figure
    return ScoreTable(kind, name, columns, _BY_DOCUMENT.signature, rows)


def _weighted(result: dict[str, Any], weights: Mapping[str, int]) -> Statistics:
    sums = sum(weight * np.array(result["sums"][name]) for name, weight in weights.items())
    return np.column_stack([sums, result["sizes"]])


def _facts(run: Run) -> dict[str, Any]:
    """What a run cost, and how to repeat it."""
    facts: dict[str, Any] = {"seed": run.seed}
    if run.model is None:
        return facts
    facts |= {"checkpoint": str(run.model.checkpoint), "translate": run.translate}
    facts |= run.model.training
    if timed := [result for (kind, _), result in run.results.items() if kind == TRANSLATION]:
        sentences = sum(len(result["translations"]) for result in timed)
        facts["sentences_per_second"] = sentences / sum(result["seconds"] for result in timed)
        facts |= {key: timed[0][key] for key in ("parameters", "device")}
    return facts
