"""Who rates what, in which order and under which code."""

import json
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from fairseq_caar.corpus.readers.json_text import read_json
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.base import document_spans, require_equal_lengths

CRITERIA = ("fluency", "adequacy", "coherence")
SCALE = range(1, 6)

_FORMAT_VERSION = 1
# Without vowels and digits, no spreadsheet takes a code for a date or a number.
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_CODE_LENGTH = 6
_MOST_ROWS = 1 << 20  # of a worksheet


@dataclass(frozen=True)
class Passage:
    """One system's translation of one document, as one rater gets it."""

    code: str
    rater: str
    system: str
    document: str
    first_segment: int
    """Counted from 1, in the test set."""
    length: int

    def rows(self) -> dict[str, int]:
        """The segment behind each id on the sheet."""
        return {f"{self.code}-{n + 1}": self.first_segment + n for n in range(self.length)}


@dataclass(frozen=True)
class Key:
    """What the sheets hide. Each rater's passages are in the order of that rater's sheet."""

    systems: Sequence[str]
    raters: Sequence[str]
    passages: Sequence[Passage]

    @property
    def sentences_a_rater(self) -> int:
        return sum(passage.length for passage in self.passages) // len(self.raters)

    def save(self, path: Path) -> None:
        text = json.dumps({"version": _FORMAT_VERSION, **asdict(self)}, indent=1)
        path.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Key":
        try:
            stored = read_json(path)
            if stored["version"] != _FORMAT_VERSION:
                raise ValueError(f"format version {stored['version']}")
            key = TypeAdapter(cls).validate_python(stored)
            if not key.raters or not all(0 < p.length <= _MOST_ROWS for p in key.passages):
                raise ValueError("no rater, or a passage of an impossible length")
            return key
        except (InputError, OSError, ValueError, KeyError, TypeError) as error:
            reason = str(error).partition("\n")[0].partition("; ")[0]
            raise InputError(
                f"cannot read the key {path} ({reason}); give the folder that `caar rate create` "
                "wrote, with its key unchanged"
            ) from error


def design_study(
    systems: Mapping[str, Sequence[str]],
    document_ids: Sequence[str],
    raters: Sequence[str],
    *,
    documents: int | None = None,
    sentences: int | None = None,
    seed: int = 1,
) -> Key:
    """Give every rater every system's translation of the same documents, each in their own order.

    Args:
        documents: how many to draw at random; by default all are rated.
        sentences: how many to keep from the start of each document; by default all.
    """
    lengths = [(name, len(segments)) for name, segments in systems.items()]
    require_equal_lengths([("the source", len(document_ids)), *lengths])
    _check_raters(raters)
    spans = document_spans(document_ids)
    if documents is not None:
        if not 1 <= documents <= len(spans):
            raise InputError(
                f"--documents must be from 1 to {len(spans)}, the number in the source"
            )
        spans = random.Random(seed).sample(spans, documents)
    if sentences is not None and sentences < 1:
        raise InputError("--sentences must be 1 or more")
    spans = [span[:sentences] for span in spans]

    # The codes depend on the whole design, so that no other study's sheet fits this key.
    rng = random.Random(repr((seed, spans, list(raters), [list(s) for s in systems.values()])))
    tasks = [(system, span) for system in systems for span in spans]
    passages: dict[str, Passage] = {}
    for rater in raters:
        for system, span in rng.sample(tasks, len(tasks)):
            while (code := "".join(rng.choices(_CODE_LETTERS, k=_CODE_LENGTH))) in passages:
                pass
            document = document_ids[span.start]
            passages[code] = Passage(code, rater, system, document, span.start + 1, len(span))
    return Key(list(systems), list(raters), list(passages.values()))


def _check_raters(raters: Sequence[str]) -> None:
    if not raters or len({rater.casefold() for rater in raters}) < len(raters):
        raise InputError("--raters needs one rater or more, each with a different name")
    for rater in raters:
        if not re.fullmatch(r"\w[\w .-]*", rater):
            raise InputError(
                f"the rater {rater!r} cannot be the name of a file; use letters, digits and hyphens"
            )
