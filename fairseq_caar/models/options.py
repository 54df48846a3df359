"""Model flags, and where the unset ones get their values.

Every flag defaults to None, so that an unset one can be told from one given. It takes the value of
the checkpoint that training starts from, else the architecture's.
"""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Optional

from fairseq.dataclass import FairseqDataclass
from omegaconf import II, DictConfig

from fairseq_caar.checkpoints.loading import Checkpoint
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)


class Role(Enum):
    """What `--warm-start` does about an option."""

    SIZE = "taken from the checkpoint, and must not differ"
    METHOD = "taken from a checkpoint of the same method"
    TRAINING = "not taken"


@dataclass(frozen=True)
class Same:
    """The default of an option that follows an earlier one."""

    name: str


def option(default: Any, role: Role, help: str, least: float | None = None) -> Any:
    """A field of a model's config. Its type must be written `Optional[...]`, for fairseq."""
    if isinstance(default, Same):
        help += f" (default: as {flag(default.name)})"
    metadata = {"help": help, "fallback": default, "role": role, "least": least}
    return field(default=None, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def changed_options(cfg: DictConfig, config_class: type, defaults: Mapping[str, Any]) -> set[str]:
    """Those of a class's options that have neither their own default nor the architecture's."""
    return {
        spec.name
        for spec in dataclasses.fields(config_class)
        if cfg[spec.name] not in (spec.metadata["fallback"], defaults.get(spec.name))
    }


@dataclass
class DocumentModelConfig(FairseqDataclass):
    """The options of every architecture."""

    warm_start: Optional[str] = option(
        None, Role.TRAINING, "start from this checkpoint, stock fairseq's or ours, taking its sizes"
    )
    freeze_base: Optional[bool] = option(
        False, Role.TRAINING, "with --warm-start: train only the added modules"
    )
    dropout: Optional[float] = option(0.1, Role.TRAINING, "dropout probability", 0)
    coword_dropout: Optional[float] = option(
        0.0,
        Role.TRAINING,
        "share of source tokens hidden in training, so that context gets used",
        0,
    )
    encoder_embed_dim: Optional[int] = option(512, Role.SIZE, "source embedding width", 1)
    decoder_embed_dim: Optional[int] = option(
        Same("encoder_embed_dim"), Role.SIZE, "target embedding width", 1
    )
    encoder_layers: Optional[int] = option(6, Role.SIZE, "encoder layers", 1)
    decoder_layers: Optional[int] = option(6, Role.SIZE, "decoder layers", 1)
    share_all_embeddings: Optional[bool] = option(
        False, Role.SIZE, "one embedding for source, target and output; needs a joint dictionary"
    )
    share_decoder_input_output_embed: Optional[bool] = option(
        Same("share_all_embeddings"), Role.SIZE, "one embedding for target and output"
    )
    # The task owns these flags, as fairseq-generate does not parse a model's.
    context_size: Optional[int] = II("task.context_size")
    context_side: Optional[str] = II("task.context_side")
    max_source_positions: int = II("task.max_source_positions")
    max_target_positions: int = II("task.max_target_positions")


def resolve(
    cfg: DictConfig,
    config_class: type,
    defaults: Mapping[str, Any],
    checkpoint: Checkpoint | None,
    inherited: set[Role],
) -> None:
    """Give each unset option its value, in place, so that checkpoints record it.

    Args:
        defaults: the architecture's, where they differ from the options' own.
        inherited: the kinds of option that are taken from `checkpoint`.
    """
    for spec in dataclasses.fields(config_class):
        name, about = spec.name, spec.metadata
        if name not in defaults and "role" not in about:
            continue
        role, default = about.get("role", Role.METHOD), about.get("fallback")
        stored = checkpoint.options.get(name) if checkpoint and role in inherited else None
        if checkpoint and checkpoint.is_stock and role is Role.SIZE and stored is None:
            stored = cfg[default.name] if isinstance(default, Same) else default
        if cfg.get(name) is None:
            if checkpoint and role is Role.TRAINING and stored is True:
                logger.info(
                    f"{flag(name)} is on, as in {checkpoint.path}; to train without it, "
                    "name that file with --warm-start and use a new --save-dir"
                )
            value = defaults.get(name, default) if stored is None else stored
            cfg[name] = cfg[value.name] if isinstance(value, Same) else value
        elif checkpoint and role is Role.SIZE and stored is not None and cfg[name] != stored:
            raise InputError(
                f"{flag(name)} is {cfg[name]}, but {checkpoint.path} has {stored}; "
                "leave the flag out to take the checkpoint's value"
            )
        if about.get("least") is not None and cfg[name] is not None and cfg[name] < about["least"]:
            raise InputError(f"{flag(name)} is {cfg[name]}; it must be at least {about['least']}")
        if "dropout" in name and cfg[name] >= 1:
            raise InputError(f"{flag(name)} is {cfg[name]}; it must be below 1")
