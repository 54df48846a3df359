"""The batches that fairseq's commands iterate over."""

import logging
import math
from functools import partial
from typing import Any

import numpy as np
from fairseq.data.iterators import EpochBatchIterator
from omegaconf import DictConfig

from fairseq_caar.data import batching
from fairseq_caar.data.batch import cut_by_budget
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.data.marked_mixture import MarkedMixture
from fairseq_caar.errors import InputError
from fairseq_caar.tasks.config import command_flags

logger = logging.getLogger(__name__)


def batch_iterator(
    task: Any,
    dataset: DocumentDataset,
    max_tokens: int | None = None,
    max_sentences: int | None = None,
    max_positions: tuple[int, int] | None = None,
    ignore_invalid_inputs: bool = False,
    seed: int = 1,
    num_shards: int = 1,
    shard_id: int = 0,
    num_workers: int = 0,
    data_buffer_size: int = 0,
    epoch: int = 1,
    skip_remainder_batch: bool = False,
    **unneeded: Any,
) -> EpochBatchIterator:
    """Shuffled runs and any marked examples for training, else chunks of whole documents.

    The arguments are those of fairseq's `get_batch_iterator`, whose shards are the ranks.
    Collating is a few concatenations, which cost less than a batch's way from another process.
    So fairseq's default of one worker starts none.
    """
    limits = max_positions or task.max_positions()
    indices = batching.fitting_sentences(dataset, limits, ignore_invalid_inputs)
    if task.trains and not len(indices):
        raise InputError(
            f"{dataset.name} has no sentence within the limits; raise --max-tokens, "
            "--max-source-positions or --max-target-positions"
        )
    steps = command_flags(task.cfg).dataset.max_valid_steps
    if task.trains and steps is not None and not dataset.for_training:
        bounds = cut_by_budget(dataset.sizes[indices], max_tokens or math.inf, max_sentences)
        indices = indices[: bounds[: max(steps, 1) + 1][-1]]
    if task.cfg.num_shards > 1 and not dataset.for_training:
        indices = _shard(task.cfg, dataset, indices)
    mixture: MarkedMixture | None = task.mixture if dataset.for_training else None
    if mixture and num_workers > 1 and epoch == 1:
        logger.warning("--num-workers has no effect, as marked examples stay in this process")
    workers = num_workers if num_workers > 1 and dataset.for_training and not mixture else 0

    def batches(_: DocumentDataset, epoch: int) -> list[np.ndarray]:
        if not dataset.for_training:
            return batching.document_chunks(dataset, indices, num_shards)
        run_length = task.cfg.run_length or task.model.run_length(dataset.sizes[indices].mean())
        plan = max_tokens, max_sentences, (seed, epoch)
        runs = batching.training_batches(
            dataset, indices, run_length, *plan, task.model.steps_in_training
        )
        return mixture.mix(dataset, runs, *plan) if mixture else runs

    return EpochBatchIterator(
        dataset,
        partial(mixture.collater, dataset) if mixture else dataset.collater,
        batches,
        seed=seed,
        num_shards=num_shards,
        shard_id=shard_id,
        num_workers=workers,
        buffer_size=data_buffer_size if workers else 0,
        epoch=epoch,
        skip_remainder_batch=skip_remainder_batch,
    )


def _shard(cfg: DictConfig, dataset: DocumentDataset, indices: np.ndarray) -> np.ndarray:
    """The documents of `--shard-id`, out of `--num-shards`."""
    shard = batching.split_by_documents(dataset, indices, cfg.num_shards)[cfg.shard_id]
    if not len(shard):
        raise InputError(
            f"shard {cfg.shard_id} is empty: shards hold whole documents, and "
            f"{dataset.name} has only {dataset.begins_document.sum()}; lower --num-shards"
        )
    return shard
