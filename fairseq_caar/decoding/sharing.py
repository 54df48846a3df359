"""Which part of a translation each worker takes. Without enough for all of them, none is used."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.compute.workers import share_out
from fairseq_caar.data.batch import Batch
from fairseq_caar.decoding.forced import Hypothesis
from fairseq_caar.modules.memory import Memory

Found = list[list[Hypothesis]]  # for each sentence

_FEWEST_BATCHES = 4
_TOKENS_WORTH_A_WORKER = 2000


def searched(
    search: Callable[[np.ndarray], Found], batches: Sequence[np.ndarray], workers: int
) -> Iterator[Found]:
    """Like `map`, for batches that need nothing of each other, the smallest last."""
    if workers == 1 or len(batches) < max(workers + 1, _FEWEST_BATCHES):
        yield from map(search, batches)
        return
    last = search(batches[-1])  # sets up the weights and kernels, which the workers inherit
    for found in share_out(
        lambda rows: _convert(search(rows), Tensor.numpy), batches[:-1], workers
    ):
        yield _convert(found, torch.from_numpy)
    yield last


def by_documents(
    translate: Callable[[Batch], Found], batch: Batch, memories: Sequence[Memory], workers: int
) -> Found:
    """`translate(batch)`, which goes on from `memories` and leaves the last document in them."""
    documents = np.cumsum(np.append(False, batch.positions[1:] == 0))
    sizes = np.bincount(documents, batch.source.lengths)
    # One thread would be slow to finish a document that is more than its share.
    if workers == 1 or sizes.sum() / workers < max(_TOKENS_WORTH_A_WORKER, sizes.max()):
        return translate(batch)
    # One sentence sets up the weights and kernels, which the workers inherit.
    before = [memory.save() for memory in memories]
    translate(batch.select(np.arange(1)))
    _restore(memories, before)
    loads, owners = np.zeros(workers), np.empty(len(sizes), np.int64)
    for document in np.argsort(-sizes):
        owners[document] = loads.argmin()
        loads[owners[document]] += sizes[document]
    # The first document's part goes first, so that its worker has forgotten nothing yet.
    parts = [np.flatnonzero(owners[documents] == (owners[0] + n) % workers) for n in range(workers)]

    def work(rows: np.ndarray) -> tuple[Found, list[bytes]]:
        found = translate(batch.select(rows))
        return _convert(found, Tensor.numpy), [memory.save() for memory in memories]

    results: dict[int, list[Hypothesis]] = {}
    for (found, saved), rows in zip(share_out(work, parts, workers), parts, strict=True):
        results.update(zip(rows.tolist(), _convert(found, torch.from_numpy), strict=True))
        if rows[-1] == len(batch) - 1:
            _restore(memories, saved)
    return [results[row] for row in range(len(batch))]


def _restore(memories: Sequence[Memory], saved: Sequence[bytes]) -> None:
    for memory, state in zip(memories, saved, strict=True):
        memory.restore(state)


def _convert(found: Found, convert: Callable) -> Found:
    """Between processes, each tensor would take a file of shared memory. An array is just sent."""

    def each(value: object) -> object:
        return convert(value) if isinstance(value, Tensor | np.ndarray) else value

    return [[{key: each(value) for key, value in one.items()} for one in own] for own in found]
