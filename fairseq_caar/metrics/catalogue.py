"""The metrics by name, and their options."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import regex
from sacrebleu.metrics import BLEU, CHRF

from fairseq_caar.corpus.languages import primary_language
from fairseq_caar.errors import InputError
from fairseq_caar.extras import require
from fairseq_caar.metrics.base import Metric
from fairseq_caar.metrics.surface import LengthRatio, SurfaceMetric
from fairseq_caar.metrics.ter import FastTER
from fairseq_caar.metrics.terms import PRONOUNS, TermFMeasure

logger = logging.getLogger(__name__)

DEFAULT_METRICS = ("bleu", "chrf", "ter")
# sacreBLEU's other tokenisers download a model.
TOKENIZERS = ("13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none")

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")


@dataclass(frozen=True)
class Settings:
    """Which metrics to compute, and how.

    Attributes:
        metrics: keys of `METRICS`.
        language: of the translations. It picks tokenisers, the stemmer and the pronouns.
        tokenize, lowercase: sacreBLEU's options, for `bleu`, `doc_bleu` and `length`.
        pronouns: replace the language's own for `pronoun_f`.
        terms: the words or phrases that `term_f` looks for.
        wordnet: the folder of a WordNet database, if it is not in a usual place.
    """

    metrics: Sequence[str] = DEFAULT_METRICS
    language: str | None = None
    tokenize: str | None = None
    lowercase: bool = False
    pronouns: Sequence[str] = ()
    terms: Sequence[str] = ()
    wordnet: Path | None = None

    @property
    def primary_language(self) -> str:
        """`pt` for `pt-BR`; empty if no language is given."""
        return primary_language(self.language or "")


def bleu_scorer(settings: Settings) -> BLEU:
    """sacreBLEU's BLEU, with its own choice of tokeniser for the language unless one is set."""
    if settings.tokenize not in (None, *TOKENIZERS):
        raise InputError(f"unknown tokeniser {settings.tokenize}; use {', '.join(TOKENIZERS)}")
    try:
        return BLEU(
            lowercase=settings.lowercase,
            force=True,
            tokenize=settings.tokenize,
            trg_lang=settings.primary_language,
        )
    except RuntimeError as error:  # MeCab is missing, and the message says how to install it.
        raise InputError(f"{' '.join(str(error).split())} (or use --tokenize char)") from error


@dataclass(frozen=True)
class _Builder:
    """Makes each metric for one test set."""

    settings: Settings
    texts: Sequence[str]
    references: int

    def bleu(self) -> Metric:
        return SurfaceMetric("bleu", "BLEU", bleu_scorer(self.settings), self.references)

    def chrf(self) -> Metric:
        return SurfaceMetric("chrf", "chrF", CHRF(), self.references)

    def ter(self) -> Metric:
        unspaced = self.settings.primary_language in ("zh", "ja")
        scorer = FastTER(normalized=unspaced, asian_support=unspaced)
        return SurfaceMetric("ter", "TER", scorer, self.references, lower_is_better=True)

    def length(self) -> Metric:
        return LengthRatio("length", "Length", bleu_scorer(self.settings), self.references)

    def doc_bleu(self) -> Metric:
        return SurfaceMetric(
            "doc_bleu",
            "d-BLEU",
            bleu_scorer(self.settings),
            self.references,
            whole_documents=True,
            details={"unit": "document"},
        )

    def moses_bleu(self) -> Metric:
        tokenize, name = self._moses("moses_bleu")
        return SurfaceMetric(
            "moses_bleu",
            "Moses BLEU",
            BLEU(lowercase=True, force=True, tokenize="none", smooth_method="none"),
            self.references,
            tokenize=tokenize,
            details={"tok": name, "lang": self.settings.primary_language},
        )

    def meteor(self) -> Metric:
        tokenize, name = self._moses("meteor")
        require("nltk", "meteor")
        from fairseq_caar.metrics.meteor import Meteor

        language = self.settings.primary_language
        return Meteor(language, tokenize, name, self.references, self.settings.wordnet)

    def pronoun_f(self) -> Metric:
        pronouns = self.settings.pronouns or PRONOUNS.get(self.settings.primary_language)
        if not pronouns:
            raise InputError(
                f"pronoun_f needs --target-lang (one of {', '.join(PRONOUNS)}), or the pronouns "
                "themselves, as in --pronouns il,elle"
            )
        return TermFMeasure("pronoun_f", "Pronoun F", pronouns, self.texts, self.references)

    def term_f(self) -> Metric:
        if not self.settings.terms:
            raise InputError("term_f needs --terms FILE, with one term on each line")
        return TermFMeasure("term_f", "Term F", self.settings.terms, self.texts, self.references)

    def _moses(self, metric: str) -> tuple[Callable[[str], str], str]:
        """The tokeniser of `caar prepare`, and its name in a signature."""
        language = self.settings.language
        if not language:
            raise InputError(f"{metric} needs the language of the translations; give --target-lang")
        from fairseq_caar.corpus.text import TextSettings  # sacremoses is slow to import

        codec = TextSettings(language, language).target_codec()
        name = f"sacremoses-{version('sacremoses')}"
        if self.settings.primary_language == "zh":
            name += "+jieba"
        return lambda text: " ".join(codec.tokenize(text)), name


METRICS: dict[str, Callable[[_Builder], Metric]] = {
    "bleu": _Builder.bleu,
    "chrf": _Builder.chrf,
    "ter": _Builder.ter,
    "length": _Builder.length,
    "meteor": _Builder.meteor,
    "doc_bleu": _Builder.doc_bleu,
    "moses_bleu": _Builder.moses_bleu,
    "pronoun_f": _Builder.pronoun_f,
    "term_f": _Builder.term_f,
}


def build_metrics(settings: Settings, texts: Sequence[str], references: int) -> list[Metric]:
    """The metrics that the settings name, for these references' and systems' segments."""
    for name in settings.metrics:
        if name not in METRICS:
            raise InputError(f"unknown metric {name!r}; choose from {', '.join(METRICS)}")
    sample = "".join(texts[:100])
    if not (settings.language or settings.tokenize) and (
        len(_UNSPACED.findall(sample)) > len(sample) / 3
    ):
        logger.warning(
            "The text looks Chinese or Japanese, and BLEU and TER will not find its words; "
            "give --target-lang zh or ja"
        )
    builder = _Builder(settings, texts, references)
    return [METRICS[name](builder) for name in dict.fromkeys(settings.metrics)]
