"""The work on one batch of raw pairs: tokens, and users' own links carried over to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from fairseq_caar.corpus.pharaoh import Link, parse_links
from fairseq_caar.corpus.prepare.config import PrepareConfig
from fairseq_caar.corpus.prepare.ragged import Numbering, Ragged
from fairseq_caar.corpus.tagging import given_tags
from fairseq_caar.corpus.text import TextCodec
from fairseq_caar.errors import InputError


@dataclass(frozen=True)
class RawBatch:
    """
    Attributes:
        links: lines of the file `alignments`, from its line `first_line` on.
        tags: for each source, its tags and where they are from; empty if the corpus has none.
    """

    sources: Sequence[str]
    targets: Sequence[str]
    links: Sequence[str]
    alignments: Path | None
    first_line: int
    tags: Sequence[tuple[str, str]] = ()

    def __len__(self) -> int:
        return len(self.sources)


@dataclass(frozen=True)
class TokenizedBatch:
    """The two sides as indices into `words`, and the source's tags as indices into `tag_names`."""

    words: list[str]
    source: Ragged
    target: Ragged
    links: Ragged | None
    tag_names: list[str]
    tags: Ragged | None


def tokenize_batch(config: PrepareConfig, batch: RawBatch) -> TokenizedBatch:
    codecs = config.text.source_codec(), config.text.target_codec()
    sources = list(map(codecs[0].tokenize, batch.sources))
    targets = list(map(codecs[1].tokenize, batch.targets))
    links = []
    for index, line in enumerate(batch.links):
        units = (
            _units(config, codecs[0], batch.sources[index], sources[index]),
            _units(config, codecs[1], batch.targets[index], targets[index]),
        )
        where = f"{batch.alignments}, line {batch.first_line + index}"
        links.append(_token_links(config, line, where, *units))
    words = Numbering()
    source, target = words.rows(sources), words.rows(targets)
    tags, names = [], Numbering()
    for index, (line, where) in enumerate(batch.tags):
        try:
            tags.append(given_tags(codecs[0], batch.sources[index], sources[index], line))
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
    linked, tagged = Ragged.of_links(links) if links else None, names.rows(tags) if tags else None
    return TokenizedBatch(list(words), source, target, linked, list(names), tagged)


def _units(config: PrepareConfig, codec: TextCodec, line: str, tokens: list[str]) -> list[range]:
    """The tokens that each position of a user's alignment stands for."""
    if config.alignment_unit == "tokens":
        return codec.token_spans(line, tokens)
    return codec.word_spans(line)


def _token_links(
    config: PrepareConfig, line: str, where: str, source: list[range], target: list[range]
) -> list[Link]:
    base = config.alignment_base
    gold = parse_links(line, where, base)
    for i, j in sorted(gold.possible):
        if i >= len(source) or j >= len(target):
            raise InputError(
                f"{where}: the link {i + base}-{j + base} does not fit a pair of {len(source)} and "
                f"{len(target)} {config.alignment_unit}; check that the source comes first, "
                "--alignment-base (0 or 1) and --alignment-unit (words or tokens), or leave "
                "the file out with CORPUS,alignments="
            )
    chosen = gold.possible if config.possible_links else gold.sure
    return sorted({link for i, j in chosen for link in product(source[i], target[j])})
