"""Which sentences go into which batch."""

import logging
import math

import numpy as np

from fairseq_caar.data.batch import cut_by_budget, positions_in_runs
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.errors import InputError
from fairseq_caar.modules.ragged import spans

logger = logging.getLogger(__name__)

CHUNK_TOKENS = 1 << 17  # enough to sort by length and to decode many documents side by side
_BATCHES_SORTED = 10  # at a time; sorting more would make each batch of one kind of text


def fitting_sentences(
    dataset: DocumentDataset, max_positions: tuple[int, int], skip: bool
) -> np.ndarray:
    """The indices of the sentences that the model can take. A gap in them cuts the context."""
    fits = (dataset.source_sizes <= max_positions[0]) & (dataset.target_sizes <= max_positions[1])
    if not fits.all():
        first = int(np.argmin(fits))
        problem = (
            f"{dataset.name}, line {first + 1}: {dataset.source_sizes[first]} source and "
            f"{dataset.target_sizes[first]} target tokens, but the limits are "
            f"{max_positions[0]} and {max_positions[1]}"
        )
        if not skip:
            raise InputError(
                f"{problem}; split the line (`caar translate` does), "
                "or leave it out with --skip-invalid-size-inputs-valid-test"
            )
        logger.warning(f"skipping {(~fits).sum():,} long sentences, the first at {problem}")
    return np.flatnonzero(fits)


def training_batches(
    dataset: DocumentDataset,
    indices: np.ndarray,
    run_length: int,
    max_tokens: int | None,
    max_sentences: int | None,
    seed: tuple[int, int],
    like_lengths: bool = False,
) -> list[np.ndarray]:
    """Cut documents into runs at places that depend on `seed`, shuffle the runs, fill batches.

    There is no padding, so `max_tokens` counts real tokens, on each pair's longer side.
    Where paragraphs are kept, each is a run, and no batch cuts one.

    Args:
        like_lengths: put runs whose longest sentences are alike together, for a recurrent model.
    """
    random = np.random.default_rng(seed)
    begins = dataset.run_begins(indices)
    if dataset.begins_paragraph is None:
        documents = np.cumsum(begins) - 1
        offsets = random.integers(run_length, size=begins.sum())
        offsets[np.bincount(documents) <= run_length] = 0  # a short document stays whole
        begins |= (positions_in_runs(begins) + offsets[documents]) % run_length == 0
    else:
        begins |= dataset.begins_paragraph[indices]
    first = np.flatnonzero(begins)
    order = random.permutation(len(first))
    if like_lengths and len(first):
        sizes = dataset.sizes[indices]
        longest, tokens = (f.reduceat(sizes, first)[order] for f in (np.maximum, np.add))
        budget = min(max_tokens or math.inf, (max_sentences or len(sizes)) * sizes.mean())
        order = order[np.lexsort((longest, tokens.cumsum() // (_BATCHES_SORTED * budget)))]
    order = spans(first[order], np.diff(first, append=len(indices))[order])
    shuffled, whole = indices[order], None if dataset.begins_paragraph is None else begins[order]
    bounds = cut_by_budget(dataset.sizes[shuffled], max_tokens or math.inf, max_sentences, whole)
    batches = np.split(shuffled, bounds[1:-1]) if len(indices) else []
    return [batches[n] for n in random.permutation(len(batches))] if like_lengths else batches


def split_by_documents(
    dataset: DocumentDataset, indices: np.ndarray, parts: int
) -> list[np.ndarray]:
    """Consecutive parts of about equal size, each of whole documents.

    A part is empty only if there are fewer documents than parts.
    """
    first = np.flatnonzero(dataset.run_begins(indices))
    sizes = dataset.source_sizes[indices]
    before = (np.cumsum(sizes) - sizes)[first]
    cuts: list[int] = []
    for part in range(1, parts):
        balanced = int(before.searchsorted(sizes.sum() * part / parts))
        leaving_enough = min(balanced, len(first) - (parts - part))
        cuts.append(min(max(leaving_enough, cuts[-1] + 1 if cuts else 1), len(first)))
    return np.split(indices, np.append(first, len(indices))[cuts])


def document_chunks(dataset: DocumentDataset, indices: np.ndarray, ranks: int) -> list[np.ndarray]:
    """Whole documents in order, in chunks that `ranks` processes can share evenly."""
    rounds = math.ceil(dataset.source_sizes[indices].sum() / (CHUNK_TOKENS * ranks))
    return [part for part in split_by_documents(dataset, indices, rounds * ranks) if len(part)]
