"""Examples in which people marked the words that support a translation choice.

`<p>..</p>` surrounds the ambiguous word and `<hon>..<hoff>` a supporting passage, as in SCAT
(Yin et al. 2021). This is the one parser of those tags.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeGuard

from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.corpus.readers.files import plain_name
from fairseq_caar.corpus.readers.json_text import parse_json
from fairseq_caar.corpus.text import clean_line
from fairseq_caar.errors import InputError

CUT = "tag cut by another tag"
UNBALANCED = "unbalanced or nested tags"
INSIDE_WORD = "<p> inside a word"
NO_SOURCE_WORD = "no <p> in the source"
NO_TARGET_WORD = "no <p> in the target"

Span = tuple[int, int]  # text[start:end]

_TAG = re.compile(r"(</?p>|<hon>|<hoff>)")
_PADDED_TAG = re.compile(r" ?<hon>|<hoff> ?|</?p>")
_CLOSING = {"<p>": "</p>", "<hon>": "<hoff>"}
_WORD = re.compile(r"[^\W\d_]+")
# One space beside a tag: either the padding alone, or padding that took a real space's place.
_GAP = re.compile(r"(?<=\S) (?=<hon>)|(?<=<hoff>) (?=\S)")
_NEAR = 200  # characters beside a gap that can bear on it, tags included


class MarkedText(NamedTuple):
    """Text without tags, and where the tags stood.

    Attributes:
        pronouns: the ambiguous words, be they pronouns or words with several senses.
        marks: the supporting passages.
    """

    text: str
    pronouns: tuple[Span, ...] = ()
    marks: tuple[Span, ...] = ()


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
        _unpad([*context[:rows], *current[:rows]]) for context, current in (files[:2], files[2:])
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
        (_parse(left, problems), _parse(right, problems))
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


def _parse(line: str, problems: set[str]) -> MarkedText:
    """Take the tags out of a line, and add what is wrong with them to `problems`."""
    cut = _is_cut(line)
    if cut:
        problems.add(CUT)
        line = _without_marks(line)
    text = ""
    tags: list[tuple[str, int]] = []
    for piece in _TAG.split(clean_line(line)):
        if _TAG.fullmatch(piece):
            tags.append((piece, len(text)))
        else:
            text += piece.lstrip() if text[-1:] in ("", " ") else piece
    text = text.rstrip()
    tagged = _spans(text, tags, "<p>", problems)
    pronouns = tuple(span for span in tagged if not _inside_word(text, span))
    if pronouns != tagged:
        problems.add(INSIDE_WORD)
    return MarkedText(text, pronouns, _spans(text, tags, "<hon>", problems))


def _spans(
    text: str, tags: list[tuple[str, int]], opening: str, problems: set[str]
) -> tuple[Span, ...]:
    """What lies between each opening tag and its closing one; nothing unless they alternate."""
    pair = [opening, _CLOSING[opening]]
    own = [(tag, place) for tag, place in tags if tag in pair]
    if [tag for tag, _ in own] != pair * (len(own) // 2):
        problems.add(UNBALANCED)
        return ()
    spans = []
    for (_, start), (_, end) in zip(own[::2], own[1::2], strict=True):
        if inner := text[start:end].strip():
            first = text.index(inner, start)
            spans.append((first, first + len(inner)))
    return tuple(spans)


def _inside_word(text: str, span: Span) -> bool:
    """SCAT tags every "it", also in "with". Scripts without case have no spaces to go by."""
    start, end = span
    return any(
        char.lower() != char.upper() for char in text[start - 1 : start] + text[end : end + 1]
    )


def _is_cut(line: str) -> bool:
    return bool(_TAG.search(_PADDED_TAG.sub("", line).replace(" ", "")))


def _without_marks(line: str) -> str:
    """Undo insertions such as `<ho <hon>n>`, innermost first."""
    cut_tag = "|".join(" *".join(tag) for tag in ("<hon>", "<hoff>"))
    count = 1
    while count:
        line, count = re.subn(cut_tag, "", line)
    return line


def _unpad(lines: list[str]) -> list[str]:
    """Take out the spaces that SCAT's tool put before `<hon>` and after `<hoff>`, even in words.

    Lines of one language. Files that were tagged without such padding are left alone.
    """
    if not any("  <hon>" in line for line in lines):
        return lines
    counts = _count_words(lines)

    def close(gap: re.Match[str]) -> str:
        left = gap.string[max(gap.start() - _NEAR, 0) : gap.start()]
        right = gap.string[gap.end() : gap.end() + _NEAR]
        return "" if _belong_together(_TAG.sub("", left), _TAG.sub("", right), counts) else " "

    return [_GAP.sub(close, line) for line in lines]


def _count_words(lines: Iterable[str]) -> Counter[str]:
    """Of the words that no highlight can have cut."""
    touched = re.compile(r"(?<!\S)\S* ?(?:<hon>|<hoff>) ?\S*")
    whole = (_TAG.sub("", touched.sub(" ", line)).lower() for line in lines)
    return Counter(word for line in whole for word in _WORD.findall(line))


def _belong_together(left: str, right: str, counts: Counter[str]) -> bool:
    if re.search(r"\w['’-]$", left) or re.match(r"[.,!?)]|['’-]\w", right):
        return True
    before, after = re.search(r"[^\W\d_]+$", left[-40:]), _WORD.match(right)
    if not before or not after:
        return False
    head, tail = before[0].lower(), after[0].lower()
    parts = sorted([counts[head], counts[tail]])
    return counts[head + tail] > parts[0] or not parts[1]
