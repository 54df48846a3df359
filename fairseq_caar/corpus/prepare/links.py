"""Word alignments for the stored blocks, and their mapping to subwords."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from fairseq_caar.corpus.prepare.blocks import Block, BlockStore
from fairseq_caar.corpus.prepare.config import TRAIN, PrepareConfig
from fairseq_caar.corpus.prepare.finished import FinishedWork
from fairseq_caar.corpus.prepare.parallel import ordered_map
from fairseq_caar.corpus.prepare.ragged import Ragged, counting, offsets
from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.word_alignment import align_both_ways, symmetrize

_HELPING_BLOCKS = 5  # of training pairs, which eflomal learns from when it aligns the other splits


def align_blocks(config: PrepareConfig, store: BlockStore, finished: FinishedWork) -> None:
    """Give links to the blocks that have none. Those for training owe nothing to other splits."""
    training = [index for index, split in enumerate(store.splits) if split == TRAIN]
    held_out = [index for index, split in enumerate(store.splits) if split != TRAIN]
    for own, helping in ((training, []), (held_out, training[:_HELPING_BLOCKS])):
        if any(store.load(index).links is None for index in own):
            _align(config, store, own, _eflomal(store, own + helping, finished))


def _eflomal(store: BlockStore, blocks: Sequence[int], finished: FinishedWork) -> Iterator[str]:
    """Each pair's links in the two directions, with a tab between."""

    def sentences(side: int) -> Iterator[str]:
        for block in map(store.load, blocks):
            yield from map(" ".join, store.words.strings(block.sides[side]))

    def align() -> Iterator[str]:
        for forward, reverse in align_both_ways(sentences(0), sentences(1)):
            yield f"{forward.strip()}\t{reverse.strip()}"

    return finished.lines(chain(["eflomal"], sentences(0), sentences(1)), align)


def _align(
    config: PrepareConfig, store: BlockStore, blocks: Sequence[int], lines: Iterator[str]
) -> None:
    sizes = [len(store.load(index).source) for index in blocks]
    jobs = (list(islice(lines, size)) for size in sizes)
    combined = ordered_map(partial(_symmetrize, config.symmetrization), jobs, config.workers)
    combined = progress("combining links", "blocks", combined, len(sizes))
    for links, index in zip(combined, blocks, strict=True):
        if (block := store.load(index)).links is None:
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


def _symmetrize(method: str, lines: Sequence[str]) -> Ragged:
    sides = (line.split("\t") for line in lines)
    return Ragged.of_links([symmetrize(forward, reverse, method) for forward, reverse in sides])
