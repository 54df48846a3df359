"""Picking up a training where it stopped."""

import logging
from pathlib import Path

import torch.distributed
from omegaconf import DictConfig

from fairseq_caar.checkpoints.loading import Checkpoint, load_checkpoint
from fairseq_caar.checkpoints.saving import (
    LAST,
    restore_torn_copies,
    saved_files,
    whole_checkpoints,
)
from fairseq_caar.errors import InputError
from fairseq_caar.tasks.patience import set_patience

logger = logging.getLogger(__name__)

_DEFAULT_RESTORE_FILE = f"{LAST}.pt"


def resume(flags: DictConfig) -> Checkpoint | None:
    """The checkpoint whose weights fairseq-train is about to load, if any.

    Args:
        flags: all groups of the command's.
    """
    saving = flags.checkpoint
    folder, several_ranks = Path(saving.save_dir), torch.distributed.is_initialized()
    if not several_ranks or torch.distributed.get_rank() == 0:
        restore_torn_copies(folder, saving.checkpoint_suffix)
    if several_ranks:
        torch.distributed.barrier()
    set_patience({})
    path, fine_tuning = _file_to_load(saving)
    if path is None:
        return None
    checkpoint = load_checkpoint(path)
    checkpoint.require_ours()
    # Otherwise the first rank would send it to the others, in a form that the safe loader refuses.
    saving.load_checkpoint_on_all_dp_ranks = True
    if flags.ema.store_ema and "ema" not in checkpoint.extra_state:
        raise InputError(
            f"fairseq cannot go on with --store-ema from {path}, which was trained without it; "
            "start from it with --warm-start, in a new --save-dir"
        )
    if not (fine_tuning or saving.reset_optimizer):
        _go_on(checkpoint, flags)
    return checkpoint


def _file_to_load(saving: DictConfig) -> tuple[Path | None, bool]:
    """fairseq's choice, and whether it takes the weights alone.

    Where fairseq would start afresh in silence, and overwrite what is there, this refuses.
    """
    folder, suffix = Path(saving.save_dir), saving.checkpoint_suffix
    last = folder / f"{LAST}{suffix}.pt"
    if saving.restore_file != _DEFAULT_RESTORE_FILE:
        path = Path(saving.restore_file.replace(".pt", f"{suffix}.pt"))
        if path.parent.resolve() != folder.resolve():
            if last.exists() and not saving.no_save:
                logger.warning(
                    f"starting from {path}, so {last} will be overwritten; to resume that, stop "
                    "now and leave out --restore-file and any --reset flags"
                )
        elif not saved_files(folder, suffix=suffix) and not path.exists():
            return None, False  # the first start of a command that is written to be run again
        return path, False
    if last.exists():
        return last, False
    if saving.no_last_checkpoints and (whole := whole_checkpoints(folder, suffix)):
        name = whole[0].path.name.removesuffix(f"{suffix}.pt")  # fairseq adds the suffix
        raise InputError(
            f"{folder} holds checkpoints, which a new start would overwrite, but none is resumed "
            f"with --no-last-checkpoints; add --restore-file {folder / name}.pt, or choose another "
            "--save-dir"
        )
    first = saving.continue_once or saving.finetune_from_model
    return (Path(first) if first else None), not saving.continue_once


def _go_on(checkpoint: Checkpoint, flags: DictConfig) -> None:
    saving, path = flags.checkpoint, checkpoint.path
    stalled = 0
    if checkpoint.best_score is not None and not saving.reset_meters:
        metric = saving.best_checkpoint_metric
        if checkpoint.selection[0] != metric and not flags.dataset.disable_validation:
            raise InputError(
                f"{path} holds the best {checkpoint.selection[0]} so far, which cannot be compared "
                f"with --best-checkpoint-metric {metric}; keep its metric, or add --reset-meters"
            )
        count = checkpoint.progress.get("patience") or {"best": checkpoint.best_score}
        stalled = count.get("num_runs", 0)
        set_patience({"best": count["best"], "num_runs": stalled})
    has_optimizer = checkpoint.state.get("last_optimizer_state") is not None
    limits = {
        "--max-update": has_optimizer and 0 < flags.optimization.max_update <= checkpoint.updates,
        "--patience": 0 < saving.patience <= stalled,
    }
    if reached := next(filter(limits.get, limits), None):
        logger.info(f"{path} has reached {reached} already; raise that to train on")
        flags.optimization.max_epoch = -1  # fairseq looks at the other limits only after an update
    elif not has_optimizer:
        logger.warning(
            f"{path} holds no optimizer state, so the update count and the learning-rate schedule "
            "start again"
        )
    elif getattr(flags.lr_scheduler, "_name", None) == "reduce_lr_on_plateau":
        logger.warning("fairseq does not save how long reduce_lr_on_plateau has waited")
