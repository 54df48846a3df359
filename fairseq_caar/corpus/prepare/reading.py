"""The one pass over the raw text: read, tokenise, filter, and write the labels."""

import dataclasses
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.prepare.blocks import Block, BlockStore
from fairseq_caar.corpus.prepare.config import TRAIN, PrepareConfig
from fairseq_caar.corpus.prepare.labels import LabelWriter
from fairseq_caar.corpus.prepare.parallel import batched, ordered_map
from fairseq_caar.corpus.prepare.summary import SplitSummary
from fairseq_caar.corpus.prepare.tokenizing import RawBatch, TokenizedBatch, tokenize_batch
from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.readers import Corpus, Pair, read_lines, read_pairs
from fairseq_caar.corpus.readers.beside import TagFile
from fairseq_caar.corpus.readers.plain import zip_lines
from fairseq_caar.errors import InputError


def read_corpora(
    config: PrepareConfig, store: BlockStore, folder: Path
) -> tuple[dict[str, SplitSummary], list[RawBatch]]:
    """Fill the store, and write each split's label files into the folder.

    Returns:
        The counts, and the text of the store's first blocks, which are all those outside training.
    """
    held_out = []
    summaries = {split: SplitSummary() for split in config.splits}
    writers = {split: LabelWriter(folder, split) for split in config.splits}
    pending: deque[tuple[str, bool, Sequence[Pair]]] = deque()

    def jobs() -> Iterator[RawBatch]:
        # The small splits go first, so that a fault in them shows at once.
        for split in sorted(config.splits, key=lambda name: name == TRAIN):
            for corpus in config.splits[split]:
                for pairs, batch in _batches(config, corpus):
                    pending.append((split, batch.first_line == 1, pairs))
                    if split != TRAIN:
                        held_out.append(batch)
                    yield batch

    text = dataclasses.replace(config.text, source_codes="", target_codes="")
    light = dataclasses.replace(config, text=text, symbols=None)  # it travels with every batch
    with progress("tokenising", "pairs") as bar:
        for batch in ordered_map(partial(tokenize_batch, light), jobs(), config.workers):
            split, opens_corpus, pairs = pending.popleft()
            keep = _filter(config, split, batch, summaries[split])
            if opens_corpus:
                writers[split].break_document()
            writers[split].write(pairs, keep.tolist())
            store.append(_block(store, split, batch, keep))
            bar.update(len(pairs))
    for split, summary in summaries.items():
        writers[split].finish()
        summary.documents = writers[split].documents
        if not summary.pairs:
            raise InputError(
                f"no pair of {config.splits[split][0].source} passes the filter "
                f"({summary.describe_dropped()}); check the files, --max-length and --max-ratio"
            )
    return summaries, held_out


def apply_stand_ins(config: PrepareConfig, store: BlockStore, held_out: Sequence[RawBatch]) -> bool:
    """Read these as a model with the config's dictionaries would. Returns whether any changed."""
    source, target, changed = config.text.source_codec(), config.text.target_codec(), False
    for index, raw in enumerate(held_out):
        if any(map(source.uses_stand_ins, raw.sources)) or any(
            map(target.uses_stand_ins, raw.targets)
        ):
            batch, keep = tokenize_batch(config, raw), np.ones(len(raw), bool)
            store.replace(index, _block(store, store.splits[index], batch, keep))
            changed = True
    return changed


def _block(store: BlockStore, split: str, batch: TokenizedBatch, keep: np.ndarray) -> Block:
    numbers = store.words.numbers(batch.words)
    source, target = (s.select(keep).lookup(numbers) for s in (batch.source, batch.target))
    links = None if batch.links is None else batch.links.select(keep)
    tag_numbers = store.tags.numbers(batch.tag_names)
    tags = None if batch.tags is None else batch.tags.select(keep).lookup(tag_numbers)
    return Block(split, source, target, links, tags)


def _batches(config: PrepareConfig, corpus: Corpus) -> Iterator[tuple[Sequence[Pair], RawBatch]]:
    stream = read_pairs(corpus, config.text.source_lang, config.text.target_lang)
    if corpus.tags is not None:
        stream = TagFile(corpus.tags, corpus.encoding, corpus.source).attach_all(stream)
    rows: Iterator[tuple[Pair, str]] = zip(stream, repeat(""))
    if corpus.alignments is not None:
        lines = read_lines(corpus.alignments, corpus.encoding)
        rows = zip_lines(stream, lines, corpus.source, corpus.alignments)
    done = 0
    for batch in batched(rows):
        pairs, links = zip(*batch, strict=True)
        sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
        links = () if corpus.alignments is None else links
        tags = [
            (pair.tags, f"{corpus.tags}, for line {pair.line} of {corpus.source}")
            for pair in pairs
            if pair.tags is not None
        ]
        yield pairs, RawBatch(sources, targets, links, corpus.alignments, done + 1, tags)
        done += len(pairs)
    if not done:
        raise InputError(f"{corpus.source} holds no pairs; check the file and its --format")


def _filter(
    config: PrepareConfig, split: str, batch: TokenizedBatch, summary: SplitSummary
) -> np.ndarray:
    """Which pairs to keep. A dropped pair is counted under the first reason that applies."""
    shorter = np.minimum(batch.source.lengths, batch.target.lengths)
    longer = np.maximum(batch.source.lengths, batch.target.lengths)
    keep = np.ones(len(shorter), bool)
    if split == TRAIN:
        faults = {"with an empty side": shorter == 0}
        if config.max_length:
            faults[f"over {config.max_length} tokens"] = longer > config.max_length
        if config.max_ratio:
            faults[f"with a length ratio over {config.max_ratio:g}"] = (
                longer / np.maximum(shorter, 1) > config.max_ratio
            )
        for reason, faulty in faults.items():
            if dropped := int((faulty & keep).sum()):
                summary.dropped[reason] = summary.dropped.get(reason, 0) + dropped
            keep &= ~faulty
    summary.pairs += int(keep.sum())
    summary.empty += int((keep & (shorter == 0)).sum())
    return keep
