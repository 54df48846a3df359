"""The tags in a line of marked text.

`<p>..</p>` surrounds the ambiguous word and `<hon>..<hoff>` a supporting passage, as in SCAT
(Yin et al. 2021). This is the one parser of those tags.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from fairseq_caar.corpus.text import clean_line

CUT = "tag cut by another tag"
UNBALANCED = "unbalanced or nested tags"
INSIDE_WORD = "<p> inside a word"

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


def parse_tags(line: str, problems: set[str]) -> MarkedText:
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


def unpad(lines: list[str]) -> list[str]:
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
