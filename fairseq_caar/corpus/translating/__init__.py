"""The files and pipes of `caar translate`. The model comes in as a function."""

from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile
from typing import NamedTuple

SENTENCES_AT_ONCE = 2000  # enough to fill batches of like length, and few enough to show progress


class Line(NamedTuple):
    """A sentence to translate. A document, like a paragraph, is a run of equal values.

    Attributes:
        tags: one for each word, with spaces between.
    """

    document: Hashable
    text: str
    paragraph: Hashable = None
    domain: str | None = None
    tags: str | None = None


# One translation for each line. Context carries over from call to call, but paragraphs do not.
Translate = Callable[[Sequence[Line]], list[str]]


def unfinished(lines: Sequence[Line], paragraph_size: int) -> int:
    """How many of the last lines must wait for the rest of their paragraph.

    Args:
        paragraph_size: the model reads a paragraph so many sentences at a time.
    """

    def in_last_paragraph(line: Line) -> bool:
        return (line.document, line.paragraph) == (lines[-1].document, lines[-1].paragraph)

    return sum(1 for _ in takewhile(in_last_paragraph, reversed(lines))) % paragraph_size
