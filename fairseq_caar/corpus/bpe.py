"""Reading and applying byte-pair codes. Codes are held as the text of a subword-nmt codes file."""

import io
import logging
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from subword_nmt.apply_bpe import BPE

from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)

CODES_HEADER = "#version: 0.2\n"
CONTINUATION = "@@"
SPECIAL_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")  # fairseq's, in the order of their ids

_MERGE = re.compile(r"(?!#version:)[^ \r\n]+ [^ \r\n]+")
_HEADERS = ("#version: 0.1", CODES_HEADER.strip())
_LONGEST_WORD = 1000  # characters; the time that BPE takes grows with the square of a word's length
_CACHED_WORDS = 200_000


def read_codes(path: Path) -> str:
    """Read the codes of subword-nmt (`a b`) or of fastBPE (`a b count`)."""
    header, merges = "", []
    for number, line in enumerate(read_lines(path), 1):
        fields = line.strip(" ").split(" ")
        if number == 1 and line.strip() in _HEADERS:
            header = line.strip() + "\n"
        elif _MERGE.fullmatch(" ".join(fields[:2])) and re.fullmatch(r"\d*", " ".join(fields[2:])):
            merges.append(f"{fields[0]} {fields[1]}\n")
            if len(fields) == 3:
                header = CODES_HEADER
        elif line.strip():
            raise InputError(
                f"{path}, line {number}: {line[:40]!r} is not a merge; "
                "give a codes file written by subword-nmt or fastBPE"
            )
    if not header and not merges:
        raise InputError(f"{path} is empty; give a codes file written by subword-nmt or fastBPE")
    return header + "".join(merges)


def are_codes(text: str) -> bool:
    """Whether subword-nmt would take them. It ends the process if it does not."""
    lines = text.removesuffix("\n").split("\n") if text else []
    return all(map(_MERGE.fullmatch, lines[1:] if lines and lines[0] in _HEADERS else lines))


class Segmenter:
    """Splits words into subwords. Without codes, words stay whole."""

    def __init__(self, codes: str) -> None:
        # subword-nmt takes a header with nothing after it for a broken merge, unless it reads none.
        merges = 0 if codes.strip() in _HEADERS else -1
        self._bpe = BPE(io.StringIO(codes), merges) if codes else None

    def segment(self, word: str) -> list[str]:
        if self._bpe is None:
            return _disarm([word])
        if len(word) > _LONGEST_WORD:
            return _in_parts(word, self.segment)
        if len(self._bpe.cache) > _CACHED_WORDS:
            self._bpe.cache.clear()
        return _disarm(self._bpe.segment_tokens([word]))


def load_fastbpe(codes: str) -> Callable[[Sequence[str]], list[list[str]]] | None:
    """A function that segments each word as `Segmenter` does; None if fastBPE cannot."""
    try:
        import fastBPE
    except ModuleNotFoundError:
        logger.warning(
            "fastBPE is not installed, so subword-nmt applies the codes, with the same result. "
            "To install it: pip install Cython && pip install --no-build-isolation fastBPE"
        )
        return None
    merges = codes.split("\n")[1:-1]
    # fastBPE aborts the process when two merges make the same symbol.
    distinct = len({merge.replace(" ", "") for merge in merges}) == len(merges)
    if not codes.startswith(CODES_HEADER) or not distinct:
        logger.warning("fastBPE cannot load these codes, so subword-nmt applies them")
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "codes")
        path.write_text("".join(f"{merge} 1\n" for merge in merges), encoding="utf-8")
        bpe = fastBPE.fastBPE(str(path))

    def segment(word: str) -> list[str]:
        if len(word) > _LONGEST_WORD:
            return _in_parts(word, segment)
        return _disarm(bpe.apply([word])[0].split())

    return lambda words: list(map(segment, words))


def join_subwords(subwords: Iterable[str]) -> list[str]:
    """Undo segmentation. A last word that was left unfinished is kept."""
    return "".join(
        subword.removesuffix(CONTINUATION) if subword.endswith(CONTINUATION) else subword + " "
        for subword in subwords
    ).split()


def _in_parts(word: str, segment: Callable[[str], list[str]]) -> list[str]:
    subwords: list[str] = []
    for start in range(0, len(word), _LONGEST_WORD):
        if subwords:
            subwords[-1] += CONTINUATION
        subwords += segment(word[start : start + _LONGEST_WORD])
    return subwords


def _disarm(subwords: list[str]) -> list[str]:
    """Split a last subword that would pass for one of fairseq's symbols or for a continuation."""
    last = subwords[-1]
    if last in SPECIAL_SYMBOLS or last.endswith(CONTINUATION):
        return [*subwords[:-1], last[:-1] + CONTINUATION, last[-1]]
    return subwords
