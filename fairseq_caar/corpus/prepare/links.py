"""Word alignments for the stored blocks, and their mapping to subwords."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from fairseq_caar.corpus.prepare.blocks import Block, BlockStore
from fairseq_caar.corpus.prepare.config import PrepareConfig
from fairseq_caar.corpus.prepare.parallel import ordered_map
from fairseq_caar.corpus.prepare.ragged import Ragged, counting, offsets
from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.word_alignment import align_both_ways, symmetrize


def align_blocks(config: PrepareConfig, store: BlockStore) -> None:
    """Give links to the blocks that have none. All the text helps eflomal to learn."""

    def sentences(side: int) -> Iterator[str]:
        for block in store:
            yield from map(" ".join, store.words.strings(block.sides[side]))

    sizes = [len(block.source) for block in store]
    lines = align_both_ways(sentences(0), sentences(1))
    jobs = (list(islice(lines, size)) for size in sizes)
    combined = ordered_map(partial(_symmetrize, config.symmetrization), jobs, config.workers)
    combined = progress("combining links", "blocks", combined, len(sizes))
    for index, (links, block) in enumerate(zip(combined, store, strict=True)):
        if block.links is None:
            store.replace(index, dataclasses.replace(block, links=links))


def subword_links(block: Block, word_sizes: Sequence[np.ndarray]) -> Ragged:
    """Link every subword of a word to every subword of the words that it is linked to.

    Args:
        word_sizes: for each side, the number of subwords of each word id.
    """
    links = Ragged.of_links([[]] * len(block.source)) if block.links is None else block.links
    firsts, sizes = [], []
    for side, rows in enumerate(block.sides):
        token_sizes = word_sizes[side][rows.values]
        subwords_before = offsets(token_sizes)
        sentence_start = np.repeat(rows.bounds[:-1], links.lengths)
        token = sentence_start + links.values[:, side]
        firsts.append(subwords_before[token] - subwords_before[sentence_start])
        sizes.append(token_sizes[token])
    cells = sizes[0] * sizes[1]
    steps = np.divmod(counting(cells), np.repeat(sizes[1], cells))
    positions = [np.repeat(first, cells) + step for first, step in zip(firsts, steps, strict=True)]
    return links.regroup(np.stack(positions, axis=1), cells)


def _symmetrize(method: str, lines: Sequence[tuple[str, str]]) -> Ragged:
    return Ragged.of_links([symmetrize(forward, reverse, method) for forward, reverse in lines])
