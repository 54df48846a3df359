"""Writes the rating sheets of a study, as workbooks or CSV."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation

from fairseq_caar.corpus.spreadsheets import as_cell
from fairseq_caar.corpus.staging import staged_folder
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.ratings.study import CRITERIA, SCALE, Key

KEY_FILE = "key.json"
SHEETS_FOLDER = "sheets"

_HEADER = ("id", "source", "translation", *CRITERIA, "comment")
_WIDTHS = (13, 60, 60, 11, 11, 11, 30)
_INSTRUCTIONS = """\
Rows whose ids start with the same letters are one translation of one document. Read them in order.
The same document may come up again in another translation.

Give each sentence three whole numbers, from 1 (worst) to 5 (best).

Fluency: is the translation good, natural language? Judge it without the source.
  5 flawless, 4 small slips, 3 clumsy, 2 hard to follow, 1 incomprehensible
Adequacy: how much of the meaning of the source does it carry?
  5 all, 4 most, 3 much, 2 little, 1 none
Coherence: do its pronouns, terms, tense and politeness fit the sentences before it?
  5 fully, 4 small slips, 3 one clear break, 2 several breaks, 1 not at all

Leave a cell empty if you cannot judge. Do not change the ids or the headings.
"""


Rows = Sequence[tuple[str, str, str]]
"""The id, source and translation of each sentence of a passage."""


def write_study(
    key: Key,
    source: Sequence[str],
    systems: Mapping[str, Sequence[str]],
    folder: Path,
    sheet_format: str = "xlsx",
) -> None:
    """Make `folder`, with the key, and a sheet for each rater in a folder that can be shared."""
    write = {"xlsx": _write_workbook, "csv": _write_csv}[sheet_format]
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already and may hold ratings; give a new --out")
    with staged_folder(folder) as draft:
        sheets = draft / SHEETS_FOLDER
        sheets.mkdir()
        key.save(draft / KEY_FILE)
        (sheets / "instructions.txt").write_text(_INSTRUCTIONS, encoding="utf-8")
        for rater in key.raters:
            write(sheets / f"{rater}.{sheet_format}", _passages(key, rater, source, systems))


def _passages(
    key: Key, rater: str, source: Sequence[str], systems: Mapping[str, Sequence[str]]
) -> Iterator[Rows]:
    for passage in key.passages:
        if passage.rater == rater:
            translation = systems[passage.system]
            yield [(id_, source[n - 1], translation[n - 1]) for id_, n in passage.rows().items()]


def _write_csv(path: Path, passages: Iterator[Rows]) -> None:
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(_HEADER)
        for rows in passages:
            for row in rows:
                cells = list(map(as_cell, row))
                writer.writerow(cells + [""] * (len(_HEADER) - len(cells)))


def _write_workbook(path: Path, passages: Iterator[Rows]) -> None:
    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "ratings"
    sheet.append(_HEADER)
    sheet.freeze_panes = "A2"
    for cell, width in zip(sheet[1], _WIDTHS, strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = width

    wrapped = Alignment(wrap_text=True, vertical="top")
    shades = PatternFill(), PatternFill("solid", fgColor="E8EEF4")
    shaded_rows = ((row, shades[n % 2]) for n, rows in enumerate(passages) for row in rows)
    for number, (row, shade) in enumerate(shaded_rows, 2):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
            # Text that starts with "=" stays text, now and when a rater edits the cell.
            cell.data_type, cell.quotePrefix = "s", True
            cell.alignment, cell.fill = wrapped, shade

    on_scale = DataValidation(
        "whole",
        SCALE[0],
        SCALE[-1],
        allow_blank=True,
        showErrorMessage=True,
        error=f"Give a whole number from {SCALE[0]} to {SCALE[-1]}.",
    )
    first = sheet.cell(2, _HEADER.index(CRITERIA[0]) + 1)
    last = sheet.cell(sheet.max_row, _HEADER.index(CRITERIA[-1]) + 1)
    on_scale.add(f"{first.coordinate}:{last.coordinate}")
    sheet.add_data_validation(on_scale)

    instructions = workbook.create_sheet("instructions")
    for line in _INSTRUCTIONS.splitlines():
        instructions.append([line])
    workbook.save(path)
