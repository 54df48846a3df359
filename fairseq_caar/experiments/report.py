"""A comparison's report: Markdown, JSON, and a picture of the learning curves."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

from fairseq_caar.corpus.prose_files import write_text
from fairseq_caar.errors import InputError
from fairseq_caar.experiments import markdown
from fairseq_caar.experiments.estimates import Bounds, Figure
from fairseq_caar.experiments.measurements import CONTRAST, CXMI, TRANSLATION
from fairseq_caar.experiments.results import Difference, Report, ScoreTable
from fairseq_caar.experiments.workspace import write_json
from fairseq_caar.extras import require
from fairseq_caar.metrics.report import SIGNIFICANCE_LEVEL
from fairseq_caar.metrics.tables import Table

logger = logging.getLogger(__name__)

_TITLES = {TRANSLATION: "translation", CXMI: "use of context", CONTRAST: "contrastive accuracy"}
_LEGEND = (
    "A score is the mean over the system's seeds, followed by its 95% bootstrap interval. Δ is the "
    "difference from the table's baseline, p is that of the two-sided paired bootstrap, and "
    f"* marks p < {SIGNIFICANCE_LEVEL}. These cover the choice of test sentences, and not the "
    "chance in training. For that, the scores by seed have a p of their own, from Welch's t-test, "
    "where both systems have several. No p is corrected for the number of comparisons."
)
_MISSING = "–"


def write_report(report: Report, folder: Path) -> Path:
    """Returns the Markdown file. A report on validation data has a name of its own."""
    page = folder / ("validation.md" if report.is_validation else "report.md")
    picture = page.with_suffix(".png")
    picture.unlink(missing_ok=True)
    try:
        require("matplotlib", "plot")
    except InputError as error:
        logger.warning(f"The learning curves are in the JSON file only, as {error}")
    else:
        from fairseq_caar.experiments.curves import draw_curves

        draw_curves(report, picture)
    write_json(page.with_suffix(".json"), asdict(report))
    write_text(page, "\n\n".join(_blocks(report, picture)) + "\n")
    return page


def score_tables(report: Report) -> Iterator[tuple[str, Table]]:
    """Each table of scores, and a title for it."""
    for title, tables in report.tables.items():
        for scores in tables:
            table = _score_table(scores, report.systems[title][0])
            yield f"{title}: {scores.set}, {_TITLES[scores.kind]}", table


def _blocks(report: Report, picture: Path) -> Iterator[str]:
    yield "# Comparison on validation data" if report.is_validation else "# Comparison"
    yield markdown.escape(f"From {report.config}. {_LEGEND}")
    if report.unfinished:
        yield "## Unfinished"
        yield "The tables lack these runs, or some of their measurements."
        rows = [[label, problem or ""] for label, problem in report.unfinished.items()]
        yield markdown.table(["Run", "Reason"], rows, aligned=False)
    for title, table in score_tables(report):
        yield f"## {markdown.escape(title)}"
        yield markdown.table(table.header, table.rows)
        yield "\n".join(f"- {markdown.escape(note)}" for note in table.notes)
    if rows := [_costs(name, runs) for name, runs in report.runs.items() if _has_model(runs)]:
        yield "## Size and speed"
        header = ["System", "Parameters", "Training, tokens/s", "Translating, sentences/s", "On"]
        yield markdown.table(header, rows)
        yield "Medians over the seeds, as measured beside whatever else was running."
    yield from _length_penalties(report)
    if picture.exists():
        yield "## Learning curves"
        yield f"![Loss and BLEU against updates]({picture.name})"
    yield from _differences(report)
    yield "## Commands"
    for name, runs in report.runs.items():
        for run in (run for run in runs if "command" in run):
            yield f"### {markdown.escape(name)}, seed {run['seed']}"
            yield markdown.code(run["command"])


def _score_table(scores: ScoreTable, baseline: str) -> Table:
    """The first column of figures is the main one, and is given in more detail."""
    main, *others = scores.columns
    rows = []
    for system, figures in scores.rows.items():
        figure, decimals = figures[main.key], main.decimals
        difference = _with_interval(figure.difference, figure.difference_interval, decimals)
        seeds = ", ".join(_number(value, decimals) for value in figure.seeds.values())
        rows.append(
            [
                system,
                _with_interval(figure.value, figure.interval, decimals),
                difference + _significance(figure.p_value),
                seeds + _significance(figure.seeds_p_value),
                *(_cell(figures.get(column.key), column.decimals) for column in others),
            ]
        )
    labels = [column.label + " ↓" * column.lower_is_better for column in scores.columns]
    notes = [f"{column.label}: {column.signature}" for column in scores.columns]
    if baseline in scores.rows:
        notes.append(f"Δ and p: against {baseline}, two-sided; {scores.bootstrap}")
    else:
        notes.append(f"Nothing is tested, as the baseline, {baseline}, has no such result")
    return Table(["System", labels[0], "Δ", "By seed", *labels[1:]], rows, notes)


def _number(value: float | None, decimals: int) -> str:
    return _MISSING if value is None else f"{value:,.{decimals}f}"


def _with_interval(value: float | None, interval: Bounds | None, decimals: int) -> str:
    bounds = " to ".join(_number(bound, decimals) for bound in interval or ())
    return _number(value, decimals) + (f" ({bounds})" if bounds else "")


def _significance(p_value: float | None) -> str:
    return "" if p_value is None else f"; p = {p_value:.3f}" + "*" * (p_value < SIGNIFICANCE_LEVEL)


def _cell(figure: Figure | None, decimals: int) -> str:
    if figure is None:
        return _MISSING
    return _with_interval(figure.value, figure.interval, decimals) + _significance(figure.p_value)


def _has_model(runs: Sequence[dict[str, Any]]) -> bool:
    return any("checkpoint" in run for run in runs)


def _costs(name: str, runs: Sequence[dict[str, Any]]) -> list[str]:
    def middle(key: str, decimals: int) -> str:
        values = [run[key] for run in runs if run.get(key)]
        return _number(median(values) if values else None, decimals)

    devices = dict.fromkeys(run["device"] for run in runs if "device" in run)
    speeds = middle("tokens_per_second", 0), middle("sentences_per_second", 1)
    return [name, middle("parameters", 0), *speeds, "; ".join(devices)]


def _length_penalties(report: Report) -> Iterator[str]:
    used = {
        name: [
            f"{run['translate']['lenpen']:g}"
            for run in runs
            if "lenpen" in run.get("translate", ())
        ]
        for name, runs in report.runs.items()
    }
    if rows := [[name, ", ".join(values)] for name, values in used.items() if values]:
        yield "## Length penalties"
        yield markdown.table(["System", "By seed"], rows)


def _differences(report: Report) -> Iterator[str]:
    for title, tables in report.tables.items():
        for scores in (scores for scores in tables if scores.differences):
            yield f"## {markdown.escape(f'{title}: {scores.set}')}, where the systems differ most"
            yield "The first system, the best and the worst by chrF, each with its first seed."
            yield from map(_difference, scores.differences)


def _difference(difference: Difference) -> str:
    given = {
        "Previous source": difference.previous_source,
        "Source": difference.source,
        "Reference": difference.reference,
    }
    rows = [[label, "", text] for label, text in given.items() if text is not None]
    rows += [[name, f"{chrf:.1f}", text] for name, (chrf, text) in difference.translations.items()]
    return markdown.table([f"Sentence {difference.line}", "chrF", "Text"], rows, aligned=False)
