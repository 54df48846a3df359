"""Training one system with one seed, in a folder that is named for all that decides the result."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.prose_files import write_text
from fairseq_caar.experiments.commands import train_command
from fairseq_caar.experiments.config import System
from fairseq_caar.experiments.digests import data_digest, digest, file_digest, prefix_digest, stamp
from fairseq_caar.experiments.flags import Flags, limit_of, to_arguments, value_of
from fairseq_caar.experiments.scheduling import Job, Steps
from fairseq_caar.experiments.training_log import TrainingLog
from fairseq_caar.experiments.workspace import Unfinished, Workspace, read_json, write_json

_DEFAULTS: Flags = {
    "--arch": ("transformer_caar",),
    "--distributed-world-size": ("1",),
    "--log-format": ("json",),
}
# Each save brings a validation, so with --patience these would change when training stops.
_SAVING: Flags = {"--save-interval-updates": ("1000",)}
_KEEPING = {"--keep-interval-updates", "--keep-last-epochs"}
_INPUT_FILES = ("--marks", "--finetune-from-model")


@dataclass(frozen=True)
class Model:
    """
    Attributes:
        digest: of the checkpoint's contents.
        training: its `folder`, `command`, `tokens_per_second` and `curves`, if it was trained here.
    """

    checkpoint: Path
    digest: str
    training: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def at(cls, checkpoint: Path) -> "Model":
        return cls(checkpoint.resolve(), file_digest(checkpoint))


def obtain_model(workspace: Workspace, system: System, seed: int) -> Steps[Model]:
    """Train the system, and first those that it starts from, as far as that is still needed."""
    if system.model:
        return Model.at(system.model)
    start = yield from starting_model(workspace, system, seed)
    settings = training_settings(system, seed, start)
    folder = workspace.path / "trainings" / digest(settings)
    record, log = folder / "finished.json", folder / "train.log"
    if not record.exists():
        with (yield from workspace.claim(folder)) as lock:
            # It may have ended while we waited, or after its parent was killed.
            if not TrainingLog(log).is_complete and not record.exists():
                flags = _flags(system, seed, start)
                command = train_command(_data(system), folder, to_arguments(flags))
                write_json(folder / "settings.json", settings)
                write_text(folder / "command.sh", shlex.join(command) + "\n")
                gpus = int(value_of(flags, "--distributed-world-size"))
                label = f"Training {system.name}, seed {seed}"
                yield from workspace.run(Job(label, command, log, lock, gpus))
            if not record.exists():
                write_json(record, _wind_up(system, folder, TrainingLog(log)))
    return _chosen_model(system, folder, read_json(record))


def starting_model(workspace: Workspace, system: System, seed: int) -> Steps[Model | None]:
    start = system.start
    if not isinstance(start, System):
        return Model.at(start) if start else None
    try:
        return (
            yield from obtain_model(workspace, start, seed if system.same_seed else start.seeds[0])
        )
    except Unfinished as error:
        raise Unfinished(f"it starts from {start.name}: {error}") from error


def training_settings(system: System, seed: int, start: Model | None) -> dict[str, Any]:
    """Files count by their contents, so names and places may change."""
    flags: dict[str, Any] = dict(system.flags)
    for name in flags.keys() & _INPUT_FILES:
        flags[name] = prefix_digest(Path(value_of(system.flags, name)))
    splits = [value_of(system.flags, "--train-subset", "train"), *_validation_splits(system)]
    return {
        "data": data_digest(_data(system), splits),
        "flags": flags,
        "seed": seed,
        "start": start and start.digest,
    }


def _data(system: System) -> Path:
    assert system.data is not None
    return system.data.resolve()


def _validation_splits(system: System) -> list[str]:
    return value_of(system.flags, "--valid-subset", "valid").split(",")


def _flags(system: System, seed: int, start: Model | None) -> Flags:
    flags = _DEFAULTS | ({} if limit_of(system.flags, "--patience") else _SAVING) | system.flags
    if not flags.keys() & _KEEPING:
        flags |= {"--no-epoch-checkpoints": (), "--keep-interval-updates": ("1",)}
    decays = value_of(flags, "--lr-scheduler") == "polynomial_decay"
    if decays and "--total-num-update" not in flags:
        flags["--total-num-update"] = (_last_update(system, flags),)
    flags["--seed"] = (str(seed),)
    return flags | ({"--warm-start": (str(start.checkpoint),)} if start else {})


def _last_update(system: System, flags: Flags) -> str:
    if updates := limit_of(flags, "--max-update"):
        return updates
    names = ("--max-tokens", "--max-epoch", "--distributed-world-size", "--update-freq")
    values = [limit_of({"--update-freq": ("1",)} | flags, name) for name in names]
    if not all(map(str.isdecimal, values)) or flags.keys() & {"--batch-size", "--marks"}:
        raise Unfinished("its updates cannot be counted beforehand; give --total-num-update")
    from fairseq_caar.experiments.updates import count_updates  # which needs torch

    tokens, epochs, gpus, frequency = map(int, values)
    split = value_of(flags, "--train-subset", "train")
    return str(count_updates(_data(system), tokens, epochs, gpus * frequency, split))


def _wind_up(system: System, folder: Path, log: TrainingLog) -> dict[str, Any]:
    """The record of a finished training. Checkpoints that served only for resuming go."""
    files = {kind: folder / f"checkpoint_{kind}.pt" for kind in ("best", "last")}
    if not files["last"].exists():
        raise Unfinished(f"{folder} holds no checkpoint; delete the folder to train again")
    if not system.flags.keys() & _KEEPING:
        for spare in folder.glob("checkpoint_[0-9]*_[0-9]*.pt"):
            spare.unlink()
    split = _validation_splits(system)[0]
    return {
        "checkpoints": {
            kind: {"digest": file_digest(path), "stamp": stamp(path)}
            for kind, path in files.items()
            if path.exists()
        },
        "command": (folder / "command.sh").read_text(encoding="utf-8").strip(),
        "tokens_per_second": log.speed(),
        "curves": {
            "train_nll_loss": log.training_curve("nll_loss"),
            "valid_nll_loss": log.curve(split, "nll_loss"),
            "valid_bleu": log.curve(split, "bleu"),
        },
    }


def _chosen_model(system: System, folder: Path, record: dict[str, Any]) -> Model:
    """A checkpoint may be deleted to save room; what was measured on it is still found."""
    known = record.pop("checkpoints")
    kind = system.checkpoint if system.checkpoint in known else "last"  # none is best unvalidated
    path, contents = folder / f"checkpoint_{kind}.pt", known[kind]["digest"]
    if path.exists() and stamp(path) != known[kind]["stamp"]:
        contents = file_digest(path)
    return Model(path, contents, {"folder": str(folder), **record})
