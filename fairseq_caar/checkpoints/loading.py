"""Reading a checkpoint, ours or stock fairseq's, without running any code in it."""

import argparse
import collections
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.logging import meters
from fairseq.models import ARCH_MODEL_REGISTRY
from torch import Tensor

from fairseq_caar.checkpoints.stock import current_names
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.signals import Signals
from fairseq_caar.corpus.vocabulary import Vocabulary
from fairseq_caar.errors import InputError

FORMAT_VERSION = 1
PROGRESS = "progress"  # in `task_state`: what resuming needs, and fairseq does not store
_STATE_KEY = "fairseq_caar"

Languages = tuple[str | None, str | None]


def allow_fairseq_types() -> None:
    """Let PyTorch's safe loader, here and in fairseq's commands, build the data in checkpoints."""
    rebuild_array, rebuild_scalar = np.zeros(1).__reduce__()[0], np.float64(0).__reduce__()[0]
    old_meters = (meters.AverageMeter, meters.TimeMeter, meters.StopwatchMeter)
    allowed: list[Any] = [argparse.Namespace, collections.defaultdict, dict, np.ndarray, np.dtype]
    allowed += [type(np.dtype(name)) for name in ("int32", "int64", "float32", "float64")]
    allowed += [(meter, f"fairseq.meters.{meter.__name__}") for meter in old_meters]
    for module in ("numpy.core.multiarray", "numpy._core.multiarray"):
        allowed += [(rebuild_array, f"{module}._reconstruct"), (rebuild_scalar, f"{module}.scalar")]
    torch.serialization.add_safe_globals(allowed)


def task_state(vocabulary: Vocabulary, signals: Signals | None = None) -> dict[str, Any]:
    """What makes a checkpoint self-contained, as plain strings and lists."""
    state = {"format_version": FORMAT_VERSION, "vocabulary": vocabulary.to_dict()}
    return {_STATE_KEY: state | ({"signals": signals.to_dict()} if signals else {})}


def stored_signals(state: Mapping[str, Any]) -> Signals:
    """The signals of a `task_state`."""
    return Signals.from_dict(state.get(_STATE_KEY, {}).get("signals", {}))


@dataclass(frozen=True)
class Checkpoint:
    """
    Attributes:
        options: the model's flags, by their names in Python.
        stored_vocabulary: None if stock fairseq wrote the checkpoint.
        data: the data folder that it was trained on, which may be gone.
        state: all of the file, as fairseq wrote it.
    """

    path: Path
    architecture: str
    options: dict[str, Any]
    weights: dict[str, Tensor]
    stored_vocabulary: Vocabulary | None
    languages: Languages
    data: str | None
    state: Mapping[str, Any]

    @property
    def is_stock(self) -> bool:
        return self.stored_vocabulary is None

    @property
    def signals(self) -> Signals:
        return stored_signals(self.state.get("task_state", {}))

    @property
    def extra_state(self) -> Mapping[str, Any]:
        return self.state.get("extra_state", {})

    @property
    def progress(self) -> Mapping[str, Any]:
        return self.state.get("task_state", {}).get(PROGRESS, {})

    @property
    def updates(self) -> int:
        return (self.state.get("optimizer_history") or [{}])[-1].get("num_updates", 0)

    @property
    def recency(self) -> tuple[float, int]:
        """Greater for a later save. The time comes first, as a run may have been wound back."""
        return self.progress.get("saved_at", 0.0), self.updates

    @property
    def selection(self) -> tuple[str, bool]:
        """The metric of `score` and `best_score`, and whether more of it is better."""
        flags = _flat(self.state.get("args") or self.state["cfg"]["checkpoint"])
        metric = flags.get("best_checkpoint_metric", "loss")
        return metric, bool(flags.get("maximize_best_checkpoint_metric"))

    @property
    def score(self) -> float | None:
        """None if it was saved without validation."""
        return self.extra_state.get("val_loss")

    @property
    def best_score(self) -> float | None:
        """Of its run so far."""
        return self.extra_state.get("best")

    def require_ours(self) -> Vocabulary:
        if self.stored_vocabulary is None:
            raise InputError(
                f"{self.path} is a stock fairseq checkpoint ({self.architecture}); run it with "
                "--task translation, or train a document model from it with --warm-start"
            )
        if self.architecture not in ARCH_MODEL_REGISTRY:
            raise InputError(
                f"{self.path} holds a {self.architecture} model, which this fairseq_caar does not "
                "know; upgrade it"
            )
        return self.stored_vocabulary

    def find_vocabulary(self, languages: Languages = (None, None)) -> Vocabulary | None:
        """Its own or, for a stock checkpoint, the one beside it or in its data folder.

        Args:
            languages: stand in for the checkpoint's, which it lacks if training inferred them.
        """
        if not self.is_stock:
            return self.stored_vocabulary
        for folder in (self.path.parent, *([Path(self.data)] if self.data else [])):
            if any(folder.glob("dict.*.txt")):
                return DataFolder(
                    folder, *(self.languages if all(self.languages) else languages)
                ).vocabulary()
        return None

    def require_vocabulary(self, languages: Languages = (None, None)) -> Vocabulary:
        vocabulary = self.find_vocabulary(languages)
        if vocabulary is None:
            raise InputError(
                f"{self.path} is a stock fairseq checkpoint, which holds no dictionaries; "
                "put its dict.LANG.txt files and BPE codes beside it"
            )
        return vocabulary


def load_checkpoint(path: Path | str) -> Checkpoint:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a checkpoint such as checkpoint_best.pt")
    allow_fairseq_types()
    try:
        state = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        return _interpret(path, state)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # a damaged pickle can raise almost anything
        raise InputError(
            f"{path} is not a whole fairseq checkpoint, or holds objects that are unsafe to load "
            f"({type(error).__name__}); copy it again, or use an earlier checkpoint"
        ) from error


def _interpret(path: Path, state: Mapping[str, Any]) -> Checkpoint:
    if state.get("args") is not None:
        options = task = _flat(state["args"])
    else:
        options, task = _flat(state["cfg"]["model"]), _flat(state["cfg"]["task"])
    ours = state.get("task_state", {}).get(_STATE_KEY)
    if not all(isinstance(weight, Tensor) for weight in state["model"].values()):
        raise TypeError("a weight is not a tensor")
    if ours and ours["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {ours['format_version']}, but this fairseq_caar reads up "
            f"to {FORMAT_VERSION}; upgrade it"
        )
    return Checkpoint(
        path,
        options.get("arch") or options["_name"],
        options,
        dict(state["model"]) if ours else current_names(state["model"], options),
        Vocabulary.from_dict(ours["vocabulary"]) if ours else None,
        (task["source_lang"], task["target_lang"]),
        task["data"] if isinstance(task.get("data"), str) else None,
        state,
    )


def _flat(config: argparse.Namespace | Mapping[str, Any]) -> dict[str, Any]:
    """Hydra's configs nest what the flags call `encoder_layers` under `encoder`."""
    options = dict(vars(config) if isinstance(config, argparse.Namespace) else config)
    for side in ("encoder", "decoder"):
        if isinstance(options.get(side), Mapping):
            options |= {f"{side}_{name}": value for name, value in options.pop(side).items()}
    return options


def check_dictionaries(
    checkpoint: Checkpoint, vocabulary: Vocabulary, data: Path, languages: Languages = (None, None)
) -> None:
    """Refuse data whose token ids mean something else to the checkpoint."""
    trained = checkpoint.find_vocabulary(languages)
    if trained is None:  # only the sizes can be compared, which loading the weights does
        return
    for side in ("source", "target"):
        theirs, ours = (getattr(v, f"{side}_symbols") for v in (trained, vocabulary))
        if theirs != ours:
            line = next(n for n, (a, b) in enumerate(zip_longest(theirs, ours), 1) if a != b)
            raise InputError(
                f"the {side} dictionary of {data} ({len(ours)} symbols) differs from that of "
                f"{checkpoint.path} ({len(theirs)}), first at line {line}; "
                f"prepare the data with `caar prepare --like {checkpoint.path}`"
            )
