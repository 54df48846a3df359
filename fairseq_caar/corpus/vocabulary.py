"""A model's dictionaries and text settings, and how to tell them from a stock fairseq folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.bpe import SPECIAL_SYMBOLS, read_codes
from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.errors import InputError

JOINT_CODES_FILE = "bpecodes"

_CODES_FILE = re.compile(r"(.*[._-])?(bpe)?codes?([._-].*)?", re.IGNORECASE)
_ESCAPES = {"&apos;", "&quot;", "&amp;", "&apos;s", "&#91;"}


@dataclass(frozen=True)
class Vocabulary:
    """Symbols are in the order of dict.LANG.txt, so without fairseq's four special ones."""

    source_symbols: list[str]
    target_symbols: list[str]
    text: TextSettings | None

    def __post_init__(self) -> None:
        if self.text is not None:
            object.__setattr__(self, "text", self.text.for_dictionaries(self.symbols))

    @property
    def symbols(self) -> tuple[list[str], list[str]]:
        return self.source_symbols, self.target_symbols

    def to_dict(self) -> dict[str, Any]:
        stored: dict[str, Any] = {
            "source_symbols": list(self.source_symbols),
            "target_symbols": list(self.target_symbols),
        }
        if self.text is not None:
            stored["text"] = self.text.to_dict()
        return stored

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Vocabulary":
        text = TextSettings.from_dict(stored["text"]) if stored.get("text") else None
        return cls(list(stored["source_symbols"]), list(stored["target_symbols"]), text)


def read_symbols(path: Path) -> list[str]:
    """The symbols of a fairseq dictionary file."""
    symbols = []
    for number, line in enumerate(read_lines(path), 1):
        symbol, _, count = line.rstrip().rpartition(" ")
        if not symbol or not count.isdigit() or symbol in SPECIAL_SYMBOLS:
            raise InputError(
                f"{path}, line {number}: expected a symbol and its count, found {line[:40]!r}; "
                "give a dictionary written by fairseq-preprocess"
            )
        symbols.append(symbol)
    return symbols


def read_model_folder(
    folder: Path, source_lang: str | None = None, target_lang: str | None = None
) -> Vocabulary:
    """Read dict.LANG.txt and the BPE codes of a stock fairseq model folder or data folder.

    Such a folder does not record how its text was tokenised, but its dictionaries show escaping,
    hyphen splitting and lower-casing. Without a codes file, `text` is None.
    """
    if source_lang is None or target_lang is None:
        source_lang, target_lang = find_languages(folder)
    source = read_symbols(folder / f"dict.{source_lang}.txt")
    target = read_symbols(folder / f"dict.{target_lang}.txt")
    codes = [_find_codes(folder, language) for language in (source_lang, target_lang)]
    if codes[0] is None or codes[1] is None:
        return Vocabulary(source, target, None)
    text = infer_text_settings(
        source + target, source_lang, target_lang, read_codes(codes[0]), read_codes(codes[1])
    )
    return Vocabulary(source, target, text)


def infer_text_settings(
    symbols: list[str], source_lang: str, target_lang: str, source_codes: str, target_codes: str
) -> TextSettings:
    """The Moses settings that would have produced these symbols."""
    return TextSettings(
        source_lang,
        target_lang,
        lowercase=all(symbol == symbol.lower() for symbol in symbols),
        escape=not _ESCAPES.isdisjoint(symbols),
        split_hyphens="@-@" in symbols,
        source_codes=source_codes,
        target_codes=target_codes,
    )


def find_languages(folder: Path) -> tuple[str, str]:
    """The direction, from names such as `train.en-de.en.bin` or the folder's `wmt19.en-de`."""
    languages = [path.name[len("dict.") : -len(".txt")] for path in folder.glob("dict.*.txt")]
    names = [folder.resolve().name, *(path.name for path in folder.glob("*.idx"))]
    parts = {part for name in names for part in name.split(".")}
    pairs = [(a, b) for a in languages for b in languages if f"{a}-{b}" in parts]
    if len(pairs) != 1:
        raise InputError(
            f"cannot tell the source and target language of {folder}; "
            "it needs dict.LANG.txt for both, and the languages given with -s and -t"
        )
    return pairs[0]


def _find_codes(folder: Path, language: str) -> Path | None:
    """The one codes file, or the one named for the language, as `codes.en` or `en24k.code`."""
    if (folder / JOINT_CODES_FILE).is_file():
        return folder / JOINT_CODES_FILE
    files = [p for p in sorted(folder.iterdir()) if p.is_file() and _CODES_FILE.fullmatch(p.name)]
    if len(files) <= 1:
        return files[0] if files else None
    named = [p for p in files if re.search(rf"(?<![a-z]){re.escape(language)}(?![a-z])", p.name)]
    if len(named) != 1:
        raise InputError(
            f"{folder} holds several codes files ({', '.join(path.name for path in files)}); "
            f"name the right one {JOINT_CODES_FILE}, or codes.{language} if each side has its own"
        )
    return named[0]
