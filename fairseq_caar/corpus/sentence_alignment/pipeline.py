"""All of `caar align`: translated documents in, a line-aligned corpus out."""

import logging
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from fairseq_caar.corpus import sentences
from fairseq_caar.corpus.language_model import LanguageModel
from fairseq_caar.corpus.prose_files import refuse_to_overwrite
from fairseq_caar.corpus.sentence_alignment.aligner import Aligner
from fairseq_caar.corpus.sentence_alignment.inputs import match_files, read_paragraphs
from fairseq_caar.corpus.sentence_alignment.outputs import (
    LINKS,
    Aligned,
    output_files,
    paired_share,
    summary,
    write_corpus,
)
from fairseq_caar.corpus.sentence_alignment.pairs import (
    MIN_CONFIDENCE,
    UNRELATED,
    pair_clauses,
    pair_sentences,
)
from fairseq_caar.errors import InputError
from fairseq_caar.extras import require

logger = logging.getLogger(__name__)

_USUAL_SHARE = 0.8
_FEWEST_TO_LINK = 1000  # pairs; with fewer, eflomal's links mostly follow the diagonal


@dataclass(frozen=True)
class AlignConfig:
    """The settings of `caar align`.

    Attributes:
        source, target: two files or two folders.
        out: the common start of the names of the files to write.
        embeddings: a multilingual language model, by name or folder.
        word_links: None aligns words if eflomal is installed and the text allows it.
    """

    source: Path
    target: Path
    langs: tuple[str, str]
    out: Path
    encoding: str = "utf-8"
    length_only: bool = False
    embeddings: str | None = None
    clauses: bool = False
    min_confidence: float = MIN_CONFIDENCE
    word_links: bool | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.langs[0] == self.langs[1]:
            raise InputError(f"both sides are called {self.langs[0]}; give -s and -t two names")
        if not 0.5 <= self.min_confidence < 1:
            raise InputError("--min-confidence is a probability: give at least 0.5, and under 1")
        if self.clauses and self.length_only:
            raise InputError("lengths alone cannot pair clauses; drop --length-only or --clauses")
        if self.word_links and not _is_spaced(self):
            raise InputError("--word-align needs spaces between words; use `caar prepare --align`")


def align_files(config: AlignConfig) -> str:
    """Write the corpus, and return a summary of it."""
    langs = config.langs
    files = match_files(config.source, config.target, langs)
    outputs = output_files(config.out, langs).values()
    refuse_to_overwrite((path for pair in files.values() for path in pair), outputs)
    if not config.overwrite and (taken := next(filter(Path.exists, outputs), None)):
        raise InputError(f"{taken} exists; choose another --out, or add --overwrite")
    if config.word_links:
        require("eflomal", "align")
    documents = [
        (
            read_paragraphs(s, langs[0], config.encoding),
            read_paragraphs(t, langs[1], config.encoding),
        )
        for s, t in files.values()
    ]

    embed = LanguageModel(config.embeddings).sentence_vectors if config.embeddings else None
    aligner = Aligner(words=not config.length_only, embed=embed)
    pairs = pair_sentences(documents, langs, aligner, config.min_confidence)
    _check_match(dict(zip(files, pairs, strict=True)), files, config)
    if config.clauses:
        pairs = pair_clauses(pairs, langs, aligner, config.min_confidence)
    aligned = dict(zip(files, pairs, strict=True))
    links = _wants_links(config, aligned)
    write_corpus(aligned, config.out, langs, links)

    corpus = f"{config.out},alignments={config.out}.{LINKS}" if links else config.out
    prepare = f"caar prepare -s {langs[0]} -t {langs[1]} --train {corpus} --out DATA"
    return f"{summary(aligned, config.out)}\nnext: {prepare}"


def _is_spaced(config: AlignConfig) -> bool:
    return all(map(sentences.separator, config.langs))


def _wants_links(config: AlignConfig, aligned: Aligned) -> bool:
    if config.word_links is not None:
        return config.word_links
    if not _is_spaced(config):
        reason = "use `caar prepare --align`, which segments them first"
    elif sum(map(len, aligned.values())) < _FEWEST_TO_LINK:
        reason = f"under {_FEWEST_TO_LINK:,} pairs are too few to learn from; --word-align insists"
    elif find_spec("eflomal") is None:
        reason = "that needs eflomal; run `pip install eflomal`"
    else:
        return True
    logger.info("words are not aligned: %s", reason)
    return False


def _check_match(
    aligned: Aligned, files: dict[str, tuple[Path, Path]], config: AlignConfig
) -> None:
    unrelated = [
        " and ".join(map(str, files[name]))
        for name, pairs in aligned.items()
        if any(pair.doubt == UNRELATED for pair in pairs)
    ]
    for names in unrelated:
        logger.warning("%s do not look like translations of each other", names)
    # With so many, the files were probably paired wrongly, and the others passed by luck.
    if 3 * len(unrelated) > len(files):
        raise InputError(
            f"{len(unrelated)} of {len(files)} documents in {config.source} do not match their "
            f"translations in {config.target}; check the names, or take those files out"
        )
    if all(pair.doubt for pairs in aligned.values() for pair in pairs):
        raise InputError(
            f"no sentence of {config.source} has a sure partner in {config.target}; check that "
            "they are translations of each other, or lower --min-confidence"
        )
    if paired_share(aligned) < _USUAL_SHARE:
        logger.warning("much of the text found no partner: read some pairs before training on them")
