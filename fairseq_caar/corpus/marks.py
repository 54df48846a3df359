"""Files of examples in which people marked the words that support a translation choice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeGuard

from fairseq_caar.corpus.mark_tags import MarkedText, parse_tags, unpad
from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.corpus.readers.files import plain_name
from fairseq_caar.corpus.readers.json_text import parse_json
from fairseq_caar.errors import InputError

NO_SOURCE_WORD = "no <p> in the source"
NO_TARGET_WORD = "no <p> in the target"


class MarkedExample(NamedTuple):
    """A sentence pair and its context, oldest first, with equally many sentences on each side.

    SCAT does not separate the sentences of its context, so all of it counts as one.
    """

    source_context: tuple[MarkedText, ...]
    source: MarkedText
    target_context: tuple[MarkedText, ...]
    target: MarkedText
    line: int  # from 1
    problems: frozenset[str] = frozenset()


@dataclass(frozen=True)
class MarkedSet:
    """Every row that was read. A malformed one keeps its text, and the spans that are certain."""

    name: str
    examples: list[MarkedExample]

    @property
    def malformed(self) -> Counter[str]:
        """How many rows have each kind of problem."""
        return Counter(kind for example in self.examples for kind in example.problems)

    def report(self) -> str:
        lines: dict[str, list[int]] = {}
        for example in self.examples:
            for kind in sorted(example.problems):
                lines.setdefault(kind, []).append(example.line)
        count = sum(bool(example.problems) for example in self.examples)
        kinds = (f"; {kind}: {len(at)} (first at line {at[0]})" for kind, at in lines.items())
        return f"{self.name}: {len(self.examples)} rows, {count} malformed{''.join(kinds)}"


def read_marks(path: Path | str, source_lang: str = "en", target_lang: str = "fr") -> MarkedSet:
    """Read a `.jsonl` file, or else the four files of SCAT's format that start with `path`."""
    if plain_name(Path(path)).lower().endswith(".jsonl"):
        return _read_json_lines(Path(path))
    return read_scat(path, source_lang, target_lang)


def read_scat(prefix: Path | str, source_lang: str = "en", target_lang: str = "fr") -> MarkedSet:
    """Read `PREFIX.{en,fr,context.en,context.fr}`, compressed or not: an example for each line."""
    paths = [
        f"{prefix}.{part}{language}"
        for language in (source_lang, target_lang)
        for part in ("context.", "")
    ]
    files = [list(read_lines(path)) for path in paths]
    rows = len(files[1])
    while rows and not any(line.strip() for lines in files for line in lines[rows - 1 :]):
        rows -= 1
    for path, lines in zip(paths, files, strict=True):
        if len(lines) < rows or any(line.strip() for line in lines[rows:]):
            raise InputError(
                f"{path} has {len(lines)} lines but {paths[1]} has {len(files[1])}; "
                "the four files must match line for line"
            )
    sides = (
        unpad([*context[:rows], *current[:rows]]) for context, current in (files[:2], files[2:])
    )
    sources, targets = sides
    examples = [_example(sources[row::rows], targets[row::rows], row + 1) for row in range(rows)]
    return _marked_set(str(prefix), examples)


def _read_json_lines(path: Path) -> MarkedSet:
    examples = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        row = parse_json(line, path, number)
        sides = [row.get(key) if isinstance(row, dict) else None for key in ("source", "target")]
        source, target = ([side] if isinstance(side, str) else side for side in sides)
        if not (_is_sentences(source) and _is_sentences(target) and len(source) == len(target)):
            raise InputError(
                f'{path}, line {number}: "source" and "target" must be lists of equally many '
                "sentences, the context first and the ambiguous sentence last"
            )
        examples.append(_example(source, target, number))
    return _marked_set(str(path), examples)


def _is_sentences(value: object) -> TypeGuard[list[str]]:
    return isinstance(value, list) and bool(value) and all(isinstance(s, str) for s in value)


def _marked_set(name: str, examples: list[MarkedExample]) -> MarkedSet:
    if not examples:
        raise InputError(f"{name} holds no examples; check the path")
    return MarkedSet(name, examples)


def _example(source: Sequence[str], target: Sequence[str], line: int) -> MarkedExample:
    problems: set[str] = set()
    *context, (current, translation) = (
        (parse_tags(left, problems), parse_tags(right, problems))
        for left, right in zip(source, target, strict=True)
    )
    if not current.pronouns:
        problems.add(NO_SOURCE_WORD)
    if not translation.pronouns:
        problems.add(NO_TARGET_WORD)
    context = [pair for pair in context if pair[0].text or pair[1].text]
    return MarkedExample(
        tuple(left for left, _ in context),
        current,
        tuple(right for _, right in context),
        translation,
        line,
        frozenset(problems),
    )
