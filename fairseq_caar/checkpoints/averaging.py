"""One checkpoint from the mean of the weights of several."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from fairseq_caar.checkpoints.loading import Checkpoint, load_checkpoint
from fairseq_caar.checkpoints.saving import saved_files
from fairseq_caar.corpus.staging import staged_file
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)

_ONLY_FOR_RESUMING = ("last_optimizer_state", "ema", "ema_fp32_params")


def choose_checkpoints(folder: Path, count: int, best: bool) -> list[Checkpoint]:
    """The last or the best of a save folder. An update that has several files counts once."""
    saved = sorted(map(load_checkpoint, saved_files(folder)), key=lambda one: one.recency)
    found = list({checkpoint.updates: checkpoint for checkpoint in saved}.values())[::-1]
    if best:
        found = [checkpoint for checkpoint in found if checkpoint.score is not None]
        sign = -1 if found and found[0].selection[1] else 1
        found.sort(key=lambda checkpoint: sign * (checkpoint.score or 0))
    if len(found) < count:
        raise InputError(
            f"{folder} holds {len(found)} different{' validated' if best else ''} checkpoints, "
            f"not {count}; ask for fewer, or train with "
            + ("--keep-best-checkpoints" if best else "--keep-last-epochs")
        )
    return found[:count]


def write_average(checkpoints: Sequence[Checkpoint], out: Path, ema: bool = False) -> None:
    """All but the weights is the newest checkpoint's, without the optimizer's state.

    Args:
        ema: take the moving averages of `--store-ema` in place of the weights.
    """
    newest = max(checkpoints, key=lambda checkpoint: checkpoint.recency)
    each = [_weights(checkpoint, ema) for checkpoint in checkpoints]
    for checkpoint, weights in zip(checkpoints, each, strict=True):
        if _kind(checkpoint, weights) != _kind(newest, newest.state["model"]):
            raise InputError(
                f"{checkpoint.path} and {newest.path} differ in architecture or vocabulary; "
                "average checkpoints of one run, or translate with both as an ensemble"
            )
    means: dict[tuple, Tensor] = {}  # by place in memory, so that shared weights stay shared
    model = {}
    for name, own in newest.state["model"].items():
        place = own.data_ptr(), own.shape
        if place not in means and own.is_floating_point():
            total = sum((weights[name].double() for weights in each), torch.zeros(()).double())
            means[place] = (total / len(each)).float()
        model[name] = means.get(place, own)
    extra = {"extra_state": _for_translating(newest.state.get("extra_state", {}))}
    with staged_file(out) as file:
        try:
            torch.save(_for_translating(newest.state) | extra | {"model": model}, file)
        except RuntimeError as error:  # which is how PyTorch reports a failed write
            raise InputError(f"cannot write {out}; if the disk is full, make room") from error
    logger.info("wrote %s from %s", out, ", ".join(one.path.name for one in checkpoints))


def _for_translating(state: Mapping) -> dict:
    return {key: value for key, value in state.items() if key not in _ONLY_FOR_RESUMING}


def _weights(checkpoint: Checkpoint, ema: bool) -> Mapping[str, Tensor]:
    if not ema:
        return checkpoint.state["model"]
    if "ema" not in checkpoint.extra_state:
        raise InputError(f"{checkpoint.path} was trained without --store-ema; leave out --ema")
    return {**checkpoint.extra_state["ema"], **checkpoint.extra_state.get("ema_fp32_params", {})}


def _kind(checkpoint: Checkpoint, weights: Mapping[str, Tensor]) -> tuple:
    shapes = {name: tensor.shape for name, tensor in weights.items()}
    return checkpoint.architecture, checkpoint.stored_vocabulary, checkpoint.signals.labels, shapes
