"""The model that a training starts with: new, warm-started or resumed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairseq.models import ARCH_MODEL_REGISTRY
from omegaconf import DictConfig

from fairseq_caar.checkpoints.loading import check_dictionaries, load_checkpoint
from fairseq_caar.checkpoints.warm_start import freeze_base, warm_start
from fairseq_caar.corpus.signals import Signals
from fairseq_caar.data.loading import Split
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.models.signals import SignalModel
from fairseq_caar.tasks.config import command_flags
from fairseq_caar.tasks.resuming import resume
from fairseq_caar.tasks.signals import training_signals
from fairseq_caar.tasks.trainer_flags import check_training_flags


class Start:
    """Finds the checkpoint to start from, if any, and fills in the model's unset options.

    Args:
        cfg: the model's.
    """

    def __init__(self, task: Any, cfg: DictConfig) -> None:
        flags = command_flags(task.cfg)
        check_training_flags(flags)
        self._cfg, self._architecture = cfg, ARCH_MODEL_REGISTRY[cfg._name]
        self._checkpoint = resume(flags)
        self._resuming = self._checkpoint is not None
        if cfg.warm_start and not self._resuming:
            self._checkpoint = load_checkpoint(cfg.warm_start)
        if self._checkpoint:
            data = Path(task.cfg.data)
            check_dictionaries(self._checkpoint, task.vocabulary, data, task.languages)
        if flags.ema.ema_seed_model:
            load_checkpoint(flags.ema.ema_seed_model).require_ours()
        self._architecture.resolve_options(cfg, self._checkpoint, self._resuming)

    def signals(self, splits: Sequence[Split]) -> Signals:
        reads_signals = issubclass(self._architecture, SignalModel)
        kinds = self._architecture.signal_kinds(self._cfg) if reads_signals else []
        return training_signals(kinds, splits, self._checkpoint, self._resuming)

    def initialize(self, model: DocumentModel) -> None:
        """A resumed model's weights are left to fairseq."""
        start = self._checkpoint
        if start and not self._resuming:
            grows = isinstance(model, SignalModel)
            warm_start(model, model.with_new_labels(start) if grows else start)
        if self._cfg.freeze_base:
            if start is None:
                raise InputError("--freeze-base would freeze random weights; add --warm-start")
            freeze_base(model)
