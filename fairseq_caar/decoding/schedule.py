"""The order in which sentences are translated."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairseq_caar.data.batch import Batch, cut_by_budget
from fairseq_caar.data.batching import CHUNK_TOKENS

PIECE_TOKENS = 4096  # of whole sentences, encoded or scored at once

_FEW_DOCUMENTS = 32
_URGENCY = 4
_ROUND_COST = 4  # in steps


@dataclass(frozen=True)
class BatchLimits:
    """How much is searched at once. Tokens are source tokens, padded to the longest."""

    max_tokens: float
    max_sentences: int | None = None


def rounds(batch: Batch, target_context: bool) -> Iterator[np.ndarray]:
    """Rows that need nothing from later rounds, so that they can be searched in any order.

    With source context that is any stretch of the text. With target context a sentence must wait
    for the one before it, so a round holds the next sentence of several documents.
    """
    if target_context:
        yield from _side_by_side(batch)
    else:
        bounds = cut_by_budget(batch.source.lengths, 2 * CHUNK_TOKENS, may_begin=batch.may_begin)
        yield from map(np.arange, bounds, bounds[1:])


def _side_by_side(batch: Batch) -> Iterator[np.ndarray]:
    """A round takes as many steps as its longest sentence, and few documents cannot fill a batch.

    So a long sentence waits for other long ones, unless its document has the most text left.
    """
    lengths = batch.source.lengths
    heads = np.union1d(0, np.flatnonzero(batch.positions == 0))
    ends, before = np.append(heads[1:], len(batch)), np.append(0, lengths.cumsum(dtype=float))
    while len(heads):
        sizes, longest = lengths[heads], np.inf
        if len(heads) <= _FEW_DOCUMENTS:
            worth = sizes * (before[ends] - before[heads]) ** _URGENCY
            worth_by_limit = (sizes <= sizes[:, None]) @ worth
            longest = sizes[np.argmax(worth_by_limit / (sizes + _ROUND_COST))]
        yield heads[sizes <= longest]
        heads = heads + (sizes <= longest)
        heads, ends = heads[heads < ends], ends[heads < ends]


def by_length(rows: np.ndarray, lengths: np.ndarray, limits: BatchLimits) -> Iterator[np.ndarray]:
    """Batches of `rows` of like length, longest first. Each row is in exactly one."""
    rows = rows[np.argsort(-lengths[rows], kind="stable")]
    start = 0
    while start < len(rows):
        count = min(limits.max_tokens / lengths[rows[start]], limits.max_sentences or len(rows))
        stop = start + max(1, int(count))
        yield rows[start:stop]
        start = stop
