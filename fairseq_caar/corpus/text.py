"""Raw text to subwords and back. Preparing data and translating share this one path."""

import dataclasses
import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any

from sacremoses import MosesDetokenizer, MosesPunctNormalizer

from fairseq_caar.corpus.bpe import Segmenter, are_codes, join_subwords
from fairseq_caar.corpus.languages import (
    close_stray_spaces,
    primary_language,
    unify_uzbek_apostrophes,
)
from fairseq_caar.corpus.moses import CachedMosesTokenizer
from fairseq_caar.corpus.typography import StandIns, alphabet_of
from fairseq_caar.errors import InputError
from fairseq_caar.extras import require

TOKENIZERS = ("moses", "none")

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\ufeff]")  # the other controls count as white space


@dataclass(frozen=True)
class TextSettings:
    """All that turns a language pair's raw text into subwords.

    Attributes:
        tokenizer: `moses`, or `none` for text that is tokenised already.
        escape: write `&apos;` for `'` and so on, as Moses does unless told not to.
        split_hyphens: Moses' aggressive mode, which writes `well @-@ known`.
        normalize_punctuation: run Moses' punctuation normaliser first.
        segment_chinese: split Chinese into words before Moses tokenises it.
        source_codes, target_codes: the text of a subword-nmt codes file, the same for joint BPE.
            Empty for whole words.
        alphabets: the characters that the source and the target dictionary know, if there are
            any yet. They follow from the dictionaries, and are not stored.
    """

    source_lang: str
    target_lang: str
    tokenizer: str = "moses"
    lowercase: bool = False
    escape: bool = False
    split_hyphens: bool = False
    normalize_punctuation: bool = False
    segment_chinese: bool = True
    source_codes: str = field(default="", repr=False)
    target_codes: str = field(default="", repr=False)
    alphabets: tuple[str, ...] = field(default=("", ""), repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.tokenizer not in TOKENIZERS:
            raise InputError(f"unknown tokenizer {self.tokenizer!r}; use {' or '.join(TOKENIZERS)}")

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in self._stored_fields()}

    @classmethod
    def _stored_fields(cls) -> list[dataclasses.Field]:
        return [each for each in dataclasses.fields(cls) if each.compare]

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "TextSettings":
        unknown = stored.keys() - {setting.name for setting in cls._stored_fields()}
        if unknown:
            raise InputError(
                f"unknown text settings ({', '.join(sorted(unknown))}); upgrade fairseq_caar"
            )
        settings = cls(**stored)
        kinds = ((getattr(settings, each.name), each.type) for each in cls._stored_fields())
        if any(type(value) is not kind for value, kind in kinds):
            raise TypeError("a text setting has the wrong type")
        if not all(map(are_codes, {settings.source_codes, settings.target_codes})):
            raise ValueError("the BPE codes are not merges")
        return settings

    def for_dictionaries(self, symbols: Sequence[Iterable[str]]) -> "TextSettings":
        """With stand-ins for what the source's and the target's symbols lack."""
        alphabets = tuple(alphabet_of(side, self.escape, self.lowercase) for side in symbols)
        return dataclasses.replace(self, alphabets=alphabets)

    def reversed(self) -> "TextSettings":
        """For translating the other way."""
        return dataclasses.replace(
            self,
            source_lang=self.target_lang,
            target_lang=self.source_lang,
            source_codes=self.target_codes,
            target_codes=self.source_codes,
            alphabets=self.alphabets[::-1],
        )

    def source_codec(self) -> "TextCodec":
        return _shared_codec(self, self.source_lang, self.source_codes, self.alphabets[0])

    def target_codec(self) -> "TextCodec":
        return _shared_codec(self, self.target_lang, self.target_codes, self.alphabets[1])


def clean_line(line: str) -> str:
    """Compose accents, drop control characters, and make all white space single spaces."""
    if not line.isprintable() or "  " in line:
        line = " ".join(_INVISIBLE.sub("", line).split())
    return unicodedata.normalize("NFC", line.strip())


class TextCodec:
    """One language's way from raw text to subwords, and back."""

    def __init__(self, settings: TextSettings, language: str, codes: str, alphabet: str) -> None:
        self._settings = settings
        self._language = primary_language(language)
        self._codes = codes
        self._stand_ins = StandIns(alphabet) if alphabet else None

    def normalize(self, line: str) -> str:
        """The line as the tokeniser sees it."""
        line = clean_line(line)
        if self._language == "uz":
            line = unify_uzbek_apostrophes(line)
        if self._settings.normalize_punctuation:
            line = clean_line(self._punctuation.normalize(line))
        return clean_line(self._stand_ins(line)) if self._stand_ins else line

    def tokenize(self, line: str) -> list[str]:
        """Normalise a raw line and split it into words."""
        line = self.normalize(line)
        if self._settings.tokenizer == "none":
            words = line.split()
        else:
            if self._language == "zh" and self._settings.segment_chinese:
                line = clean_line(" ".join(require("rjieba", "chinese").cut(line)))
            words = self._tokenizer.tokenize(line)
        # Last, because Moses tells an abbreviation from a sentence's end by case.
        return " ".join(words).lower().split() if self._settings.lowercase else words

    @property
    def literal(self) -> "TextCodec":
        """Without stand-ins, so its tokens do not depend on a dictionary."""
        return _shared_codec(self._settings, self._language, self._codes, "")

    def uses_stand_ins(self, line: str) -> bool:
        return self._stand_ins is not None and self.normalize(line) != self.literal.normalize(line)

    def word_spans(self, line: str) -> list[range]:
        """For each word between the line's spaces, its positions in `tokenize(line)`."""
        return self._spans(line, line.split())

    def token_spans(self, line: str, tokens: Sequence[str]) -> list[range]:
        """The same for each `literal` token, as users count them; `tokens` is `tokenize(line)`."""
        if self.uses_stand_ins(line):
            return self._spans(line, map(self.as_written, self.literal.tokenize(line)))
        return [range(place, place + 1) for place in range(len(tokens))]

    def _spans(self, line: str, words: Iterable[str]) -> list[range]:
        # Where a word is cut depends on its neighbours, but its characters do not.
        sizes = (len("".join(self.tokenize(word))) for word in words)
        token_bounds = list(accumulate(map(len, self.tokenize(line)), initial=0))
        return [
            range(bisect_right(token_bounds, start) - 1, bisect_left(token_bounds[:-1], end))
            for start, end in pairwise(accumulate(sizes, initial=0))
        ]

    def segment(self, words: Iterable[str]) -> list[str]:
        """Split words into subwords, of which all but a word's last end in `@@`."""
        return [subword for word in words for subword in self._segmenter.segment(word)]

    def encode(self, line: str) -> list[str]:
        return self.segment(self.tokenize(line))

    def detokenize(self, words: Iterable[str]) -> str:
        if self._settings.tokenizer == "none":
            return " ".join(words)
        text = self._detokenizer.detokenize(list(words), unescape=self._settings.escape)
        return close_stray_spaces(text, self._language)

    def as_written(self, word: str) -> str:
        """One of the tokeniser's words, without its escapes."""
        if self._settings.split_hyphens and word == "@-@":
            return "-"
        return html.unescape(word) if self._settings.escape else word

    def decode(self, subwords: Iterable[str]) -> str:
        return self.detokenize(join_subwords(subwords))

    @cached_property
    def _punctuation(self) -> MosesPunctNormalizer:
        return MosesPunctNormalizer(self._language)

    @cached_property
    def _tokenizer(self) -> CachedMosesTokenizer:
        return CachedMosesTokenizer(
            self._language, escape=self._settings.escape, split_hyphens=self._settings.split_hyphens
        )

    @cached_property
    def _detokenizer(self) -> MosesDetokenizer:
        return MosesDetokenizer(self._language)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._codes)


_shared_codec = lru_cache(maxsize=8)(TextCodec)
