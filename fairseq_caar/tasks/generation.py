"""From fairseq's search flags to a generator of documents."""

import math
from collections.abc import Sequence
from typing import Any

from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks import FairseqTask

from fairseq_caar.compute.process import search_batch_tokens
from fairseq_caar.compute.workers import count_workers
from fairseq_caar.decoding.ensemble import StepEnsemble
from fairseq_caar.decoding.generator import DocumentGenerator, DocumentScorer
from fairseq_caar.decoding.schedule import BatchLimits
from fairseq_caar.models.base import DocumentModel


def build_generator(
    task: FairseqTask, models: Sequence[DocumentModel], args: Any, **kwargs: Any
) -> DocumentScorer:
    for model in models:
        model.set_compute_dtype(str(task.cfg.compute_dtype))
    alignment = getattr(args, "print_alignment", None)
    alignment = str(alignment) if alignment else None
    if getattr(args, "score_reference", False):
        return DocumentScorer(models, alignment)
    ensemble = StepEnsemble(models)
    search = FairseqTask.build_generator(task, ensemble, args, SequenceGenerator, **kwargs)
    max_tokens, max_sentences = task.cfg.max_tokens_valid, task.cfg.batch_size_valid
    if not max_tokens:
        max_tokens = math.inf if max_sentences else search_batch_tokens(models[0].device)
    workers = 1 if task.trains else count_workers(task.cfg.search_workers, models[0].device)
    limits = BatchLimits(max_tokens, max_sentences)
    return DocumentGenerator(models, search, limits, alignment, workers)
