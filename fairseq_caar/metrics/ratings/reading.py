"""Reads filled rating sheets. A row's id says whose it is, so names and order do not matter."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from openpyxl import load_workbook

from fairseq_caar.errors import InputError
from fairseq_caar.metrics.ratings.study import CRITERIA, SCALE, Key

_COLUMNS = ("id", *CRITERIA)
_UNREADABLE = (".xls", ".ods", ".numbers")
_DELIMITERS = ",;\t|"
_WHOLE_NUMBER = re.compile(r"'?\+?(\d)(?:[.,]0*)?(?:e\+?0+)?")
_NOT_RATED = {"", "-", "–", "—", "na", "n/a", "#n/a"}

_Row = tuple[str, list[str]]
"""Where a row is, as a message says it, and its cells."""


@dataclass(frozen=True)
class Rating:
    """One rater's mark for one system's translation of one segment, on one criterion."""

    rater: str
    system: str
    segment: int
    criterion: str
    value: int


def sheets_in(folder: Path) -> list[Path]:
    """A sheet itself, or those in a folder without the lock files of office programs."""
    if not folder.is_dir():
        return [folder]
    return [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in {".xlsx", ".csv", ".tsv", *_UNREADABLE}
        and not path.name.startswith(("~$", "."))
    ]


def read_ratings(key: Key, paths: Sequence[Path], encoding: str = "utf-8") -> list[Rating]:
    """Every rating in the sheets, once, even if a sheet is there in two copies."""
    known = {
        id_: (passage, segment)
        for passage in key.passages
        for id_, segment in passage.rows().items()
    }
    found: dict[tuple[str, str], tuple[Rating, str]] = {}
    for path in paths:
        for place, cells in _records(path, encoding):
            id_ = cells["id"].upper()
            given = [name for name in CRITERIA if cells[name] not in _NOT_RATED]
            if given and id_ not in known:
                raise InputError(
                    f"{place}: the id {id_!r} is not in this study's key; restore the id, delete "
                    "the row if it is a total, or use the folder that the sheet was made in"
                )
            for criterion in given:
                passage, segment = known[id_]
                value = _value(cells[criterion], criterion, place)
                rating = Rating(passage.rater, passage.system, segment, criterion, value)
                earlier, earlier_place = found.setdefault((id_, criterion), (rating, place))
                if earlier != rating:
                    raise InputError(
                        f"{place}: the {criterion} of {id_} is {value}, but {earlier.value} in "
                        f"{earlier_place}; keep one version of {passage.rater}'s sheet (two "
                        "raters cannot fill in copies of the same one)"
                    )
    return [rating for rating, _ in found.values()]


def _value(text: str, criterion: str, place: str) -> int:
    match = _WHOLE_NUMBER.fullmatch(text)
    if not match or int(match[1]) not in SCALE:
        raise InputError(
            f"{place}: {criterion} is {text!r}; give a whole number from {SCALE[0]} to "
            f"{SCALE[-1]}, or leave the cell empty"
        )
    return int(match[1])


def _records(path: Path, encoding: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The id and ratings of each row below a header, in any worksheet."""
    if path.suffix.lower() in _UNREADABLE:
        raise InputError(f"{path} is in a format that cannot be read; save it as .xlsx or .csv")
    tables = _worksheets(path) if path.suffix.lower() == ".xlsx" else [_delimited(path, encoding)]
    header: list[str] = []
    for rows in tables:
        columns: dict[str, int] = {}
        for place, cells in rows:
            if _is_header(cells):
                header = cells
                columns = {name: _column(cells, name, place) for name in _COLUMNS}
            elif columns:
                if any(cells[len(header) :]):
                    raise InputError(
                        f"{place} has more cells than the header, so its ratings may have moved; "
                        "put text that holds the separator in quotes, or delete the extra cells"
                    )
                cells += [""] * (len(header) - len(cells))
                yield place, {name: cells[index] for name, index in columns.items()}
    if not header:
        raise InputError(
            f"{path} has no row with the headings {', '.join(_COLUMNS)}; restore that row, or if "
            'the file is UTF-16 ("Unicode text"), pass --encoding utf-16'
        )


def _is_header(cells: Sequence[str]) -> bool:
    return "id" in cells and any(criterion in cells for criterion in CRITERIA)


def _column(header: list[str], name: str, place: str) -> int:
    if header.count(name) != 1:
        raise InputError(
            f"{place}: {header.count(name)} columns are headed {name!r}; there must be exactly one"
        )
    return header.index(name)


def _clean(cell: object) -> str:
    text = "" if cell is None else unicodedata.normalize("NFKC", str(cell))
    return text.strip(" \t\r\n\ufeff\u200b\x1a").casefold()


def _worksheets(path: Path) -> list[list[_Row]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
            workbook = load_workbook(path, data_only=True)
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # a damaged archive of XML files can raise almost anything
        raise InputError(
            f"{path} is not a readable workbook; save it again as .xlsx, without a password"
        ) from error
    return [
        [
            (f"{path}, worksheet {sheet.title!r}, row {number}", [_clean(cell) for cell in row])
            for number, row in enumerate(sheet.values, 1)
        ]
        for sheet in workbook.worksheets
    ]


def _delimited(path: Path, encoding: str) -> list[_Row]:
    """The rows of a text file, split at the separator that its header uses."""
    try:
        # Only ids and digits are read, so the sentences may be in any code page.
        text = path.read_bytes().decode(encoding, errors="replace").lstrip("\ufeff")
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not known; try utf-8 or utf-16") from error
    lines = list(io.StringIO(text.replace("\0", "\ufffd"), newline=""))
    for line in lines:
        for delimiter in _DELIMITERS:
            if _is_header([_clean(cell).strip('"') for cell in line.split(delimiter)]):
                return list(_split(lines, delimiter, path))
    return []


def _split(lines: Sequence[str], delimiter: str, path: Path) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for row in reader:
            yield f"{path}, line {start}", [_clean(cell) for cell in row]
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: the quotes do not pair up ({error}); save the sheet again from "
            "a spreadsheet program"
        ) from error
