"""A task and its models from checkpoints alone, with no data folder."""

from collections.abc import Sequence
from typing import Any

import torch
from fairseq.dataclass.configs import FairseqConfig
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fairseq_caar.checkpoints.loading import Checkpoint
from fairseq_caar.compute.precision import COMPUTE_DTYPES
from fairseq_caar.compute.process import choose_device
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.tasks.config import DocumentTranslationConfig
from fairseq_caar.tasks.document_translation import DocumentTranslationTask


def restore(
    checkpoints: Sequence[Checkpoint], device: str | None = None, **flags: Any
) -> tuple[DocumentTranslationTask, list[DocumentModel]]:
    """Models ready for inference.

    Args:
        device: by default, the GPU if there is one.
        flags: the task's, by their names in Python; nothing is taken from those of training.
    """
    if flags.get("compute_dtype", "auto") not in COMPUTE_DTYPES:
        raise InputError(f"--compute-dtype must be one of {', '.join(COMPUTE_DTYPES)}")
    vocabulary = checkpoints[0].require_ours()
    source_lang, target_lang = checkpoints[0].languages
    if vocabulary.text is not None:
        source_lang, target_lang = vocabulary.text.source_lang, vocabulary.text.target_lang
    groups = ("common", "common_eval", "dataset", "checkpoint")
    defaults = FairseqConfig()
    root = OmegaConf.create({group: getattr(defaults, group) for group in groups})
    root.task = DocumentTranslationConfig(source_lang=source_lang, target_lang=target_lang, **flags)
    task = DocumentTranslationTask(root.task, vocabulary)
    return task, [_model(task, checkpoint, choose_device(device)) for checkpoint in checkpoints]


# Weights made in a caller's inference mode would lack the version that `Linear` watches.
@torch.inference_mode(False)
def _model(
    task: DocumentTranslationTask, checkpoint: Checkpoint, device: torch.device
) -> DocumentModel:
    checkpoint.require_ours()
    task.load_state_dict(checkpoint.state["task_state"])
    try:
        model = task.build_model(OmegaConf.create(checkpoint.options), from_checkpoint=True)
        model.load_state_dict(checkpoint.weights)
    except InputError as error:
        raise InputError(f"{checkpoint.path}: {error}") from error
    except (RuntimeError, TypeError, ValueError, OmegaConfBaseException) as error:
        raise InputError(
            f"the options and weights in {checkpoint.path} make no model "
            f"({type(error).__name__}); copy it again, or use an earlier checkpoint"
        ) from error
    model.to(device).eval().set_compute_dtype(str(task.cfg.compute_dtype))
    return model
