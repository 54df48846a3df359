"""CSV, TSV, JSON Lines and word aligners' `source ||| target`, with a pair in each row."""

import csv
import dataclasses
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, dropwhile, islice
from typing import Any

from fairseq_caar.corpus.readers.columns import (
    Languages,
    TableLayout,
    column_key,
    listed,
    text_names,
)
from fairseq_caar.corpus.readers.files import read_lines
from fairseq_caar.corpus.readers.json_text import parse_json
from fairseq_caar.corpus.readers.records import Column, Columns, Corpus, Segment
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)

TABLE_FORMATS = ("csv", "tsv", "jsonl", "bars")

_DELIMITER = {"csv": ",", "tsv": "\t", "bars": "|||"}
_LINES_ABOVE_HEADER = 10
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')

Row = tuple[int, Mapping[Column, Any]]  # a line number and the cells, of which a blank row has none


def table_rows(corpus: Corpus, format: str, languages: Languages) -> Iterator[list[Segment]]:
    """Each row's segment on each of the sides asked for."""
    if format == "bars":
        corpus = dataclasses.replace(corpus, columns=Columns(1, 2))
    numbered = isinstance(corpus.columns.source or corpus.columns.target, int)
    # News Commentary has no column for documents, but a blank line after each.
    gaps = numbered and not corpus.columns.document and _has_gaps(corpus, format, languages)
    if gaps:
        logger.info("%s: blank rows end documents", corpus.source)
    documents = 1
    layout: TableLayout | None = None
    for number, cells in _rows(corpus, format, languages, numbered):
        if not cells:
            documents += 1
            continue
        if layout is None or (format == "jsonl" and layout.names != cells.keys()):
            layout = TableLayout(corpus, languages, number, cells)
        yield layout.segments(number, cells, str(documents) if gaps else None)


def _has_gaps(corpus: Corpus, format: str, languages: Languages) -> bool:
    filled = (bool(cells) for _, cells in _rows(corpus, format, languages, numbered=True))
    from_first_gap = dropwhile(bool, dropwhile(lambda has_text: not has_text, filled))
    return any(from_first_gap)


def _rows(corpus: Corpus, format: str, languages: Languages, numbered: bool) -> Iterator[Row]:
    lines = read_lines(corpus.source, corpus.encoding)
    if format == "jsonl":
        return _json_rows(corpus, lines)
    top = list(islice(lines, _LINES_ABOVE_HEADER))
    if numbered:
        return _numbered_rows(corpus, format, top, lines)
    return _named_rows(corpus, format, languages, top, lines)


def _numbered_rows(
    corpus: Corpus, format: str, top: list[str], rest: Iterator[str]
) -> Iterator[Row]:
    all_quoted = all(_QUOTED_CELL.fullmatch(cell) for line in top for cell in line.split("\t"))
    quoted = format == "csv" or (format == "tsv" and all_quoted and len(top) > 1)
    width = 0
    for number, cells in _records(corpus, chain(top, rest), _DELIMITER[format], quoted):
        if not _filled(cells):
            yield number, {}
            continue
        width = width or len(cells)
        if format != "tsv" and len(cells) != width:  # Europarl's TSV does vary
            raise _uneven_row(corpus, number, len(cells), width, _DELIMITER[format])
        yield number, dict(enumerate(cells, 1))


def _uneven_row(corpus: Corpus, number: int, found: int, width: int, delimiter: str) -> InputError:
    return InputError(
        f"{corpus.source}, line {number}: {found} cells, but the first row has {width}; "
        f"look for a stray or missing {delimiter!r} or line break"
    )


def _filled(cells: Sequence[str]) -> bool:
    return any(map(str.strip, cells))


def _named_rows(
    corpus: Corpus, format: str, languages: Languages, top: list[str], rest: Iterator[str]
) -> Iterator[Row]:
    above, delimiter, header = _find_header(corpus, languages, top)
    # Corpora in TSV are not quoted, and a sentence may well open with a quotation mark.
    quoted = format == "csv" or top[above].startswith('"')
    body = chain([""] * (above + 1), top[above + 1 :], rest)
    for number, cells in _records(corpus, body, delimiter, quoted):
        if not _filled(cells):
            continue
        if _filled(cells[len(header) :]) or _filled(header[len(cells) :]):
            raise _uneven_row(corpus, number, len(cells), len(header), delimiter)
        yield number, dict(zip(header, cells, strict=False))


def _unquote(cell: str) -> str:
    """Spreadsheets quote those cells of a TSV file that hold a quotation mark, and double it."""
    if '""' in cell[1:-1] and _QUOTED_CELL.fullmatch(cell):
        return cell[1:-1].replace('""', '"')
    return cell


def _find_header(
    corpus: Corpus, languages: Languages, top: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The first line that names the text columns: its index, its delimiter and its cells."""
    wanted = [set(map(column_key, text_names(corpus, *side))) for side in languages.items()]
    for index, line in enumerate(top):
        splits = {
            delimiter: next(csv.reader([line[:10_000].replace("\r", " ")], delimiter=delimiter), [])
            for delimiter in ",\t;|"
        }
        for delimiter, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            if all(names & set(map(column_key, cells)) for names in wanted):
                return index, delimiter, cells
    expected = " and ".join(f"({listed(text_names(corpus, *s))})" for s in languages.items())
    raise InputError(
        f"{corpus.source}, line 1: found no header with the columns {expected}; name them with "
        "--columns source=NAME,target=NAME, or without a header --columns source=1,target=2"
    )


def _records(
    corpus: Corpus, lines: Iterator[str], delimiter: str, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    if not quoted:
        yield from enumerate((list(map(_unquote, line.split(delimiter))) for line in lines), 1)
        return
    # The csv module would end a row at a lone CR.
    reader = csv.reader(
        (line.replace("\r", " ") + "\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=delimiter != "\t",
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{corpus.source}, line {number}: broken quoting ({error}); "
            'put the cell in quotation marks, and write those inside it as ""'
        ) from error


def _json_rows(corpus: Corpus, lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        cells = parse_json(line, corpus.source, number)
        if not isinstance(cells, dict) or not cells:
            raise InputError(
                f"{corpus.source}, line {number}: not a JSON object with text; "
                "JSON Lines has one whole object on each line"
            )
        if isinstance(cells.get("translation"), dict):  # as Hugging Face datasets nest it
            cells |= cells.pop("translation")
        yield number, cells
