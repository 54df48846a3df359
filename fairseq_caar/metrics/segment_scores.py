"""Reads the scores that another tool, such as COMET, gave each segment."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.errors import InputError

_COMET_SEGMENT = re.compile(r"(.*)\tSegment (\d{1,12})\tscore: (\S+)")


def read_segment_scores(
    path: Path, system: str, encoding: str = "utf-8", systems: Sequence[str] = ()
) -> list[float]:
    """A number on each line, or what `comet-score` prints, which may cover several systems.

    Args:
        systems: all that are being scored, so that another's scores are not taken for this one's.
    """
    lines = list(read_lines(path, encoding))
    printed: dict[str, list[tuple[int, str]]] = {}
    for number, line in enumerate(lines, 1):
        if match := _COMET_SEGMENT.match(line):
            values = printed.setdefault(match[1], [])
            if int(match[2]) != len(values):
                raise InputError(
                    f"{path}, line {number}: segment {match[2]} where {len(values)} was due; "
                    "pass the output of one run of comet-score, unsorted"
                )
            values.append((number, match[3]))
    if printed:
        values = printed[_pick(list(printed), system, systems, path)]
    else:
        while lines and not lines[-1].strip():
            lines.pop()
        values = list(enumerate(lines, 1))
    return [_number(text, path, number) for number, text in values]


def _pick(names: list[str], system: str, systems: Sequence[str], path: Path) -> str:
    others = {Path(name).name for name in systems} - {Path(system).name}
    if len(names) == 1 and Path(names[0]).name not in others:
        return names[0]
    found = [name for name in names if Path(name) == Path(system)]
    found = found or [name for name in names if Path(name).name == Path(system).name]
    if len(found) != 1:
        raise InputError(
            f"{path} scores {', '.join(names)}, and it is not clear which is {system}; "
            "give the systems the same file names, or a file of scores for each"
        )
    return found[0]


def _number(text: str, path: Path, line: int) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"{path}, line {line}: {text[:40]!r} is not a score; give one number on each line, "
            "such as 0.8312, with no header"
        )
    return value
