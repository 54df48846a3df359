"""Keeping a save folder whole, whenever training is killed or the disk fills.

Of the files of one save, fairseq writes the first under a temporary name and renames it. The
others, `checkpoint_best.pt` and `checkpoint_last.pt` among them, are copies of it, made in place.
So a save can tear a copy, but only while its original stands whole beside it.
"""

import logging
import re
import shutil
import time
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairseq_caar.checkpoints.loading import PROGRESS, Checkpoint, load_checkpoint
from fairseq_caar.corpus.staging import staged_file
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)

EPOCH = r"checkpoint\d+"
INTERVAL = r"checkpoint_\d+_\d+"
SCORED = r"checkpoint\.best_\w+_(?P<score>-?\d+\.\d{3})\d+"
LAST, BEST = "checkpoint_last", "checkpoint_best"

_ZIP_START = b"PK\x03\x04"


def saved_files(folder: Path, *kinds: str, suffix: str = "") -> list[Path]:
    """The checkpoints that fairseq wrote under these kinds of name; by default, under any."""
    names = "|".join(kinds or (EPOCH, INTERVAL, SCORED, LAST, BEST))
    pattern = re.compile(rf"(?:{names}){re.escape(suffix)}\.pt")
    return sorted(path for path in folder.glob("*.pt") if pattern.fullmatch(path.name))


def whole_checkpoints(folder: Path, suffix: str = "") -> list[Checkpoint]:
    """Those that can be loaded, the one saved last first."""

    def loaded() -> Iterator[Checkpoint]:
        for path in saved_files(folder, suffix=suffix):
            with suppress(InputError):
                yield load_checkpoint(path)

    return sorted(loaded(), key=lambda checkpoint: checkpoint.recency, reverse=True)


def progress_record(values: Mapping[str, Any]) -> dict[str, Any]:
    """An entry for `task_state`, which is read back as `Checkpoint.progress`."""
    return {PROGRESS: _WrittenOnce({**values, "saved_at": time.time()})}


class _WrittenOnce:
    """Is pickled as a plain mapping, but only once.

    After a failed write, fairseq tries again without rewinding the file. Were there space by then,
    the unreadable result would replace every good checkpoint.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values, self._written = values, False

    def __reduce__(self) -> tuple:
        if self._written:
            raise InputError(
                "the checkpoint could not be written, and the earlier ones are untouched; if the "
                "disk is full, make room and run the same command again"
            )
        self._written = True
        return OrderedDict, (), None, None, iter(self._values.items())


def restore_torn_copies(folder: Path, suffix: str = "") -> None:
    """Write again what a save left cut short. Files with any other fault are left alone."""
    torn = list(filter(_is_torn, saved_files(folder, LAST, BEST, SCORED, suffix=suffix)))
    whole = whole_checkpoints(folder, suffix) if torn else []
    for path in torn:
        original = next((one.path for one in whole if _belongs(one, path, whole[0])), None)
        if original is None:
            logger.warning(f"{path} is cut short, and no whole checkpoint can stand in for it")
            continue
        try:
            with original.open("rb") as source, staged_file(path) as copy:
                shutil.copyfileobj(source, copy)
        except OSError as error:
            raise InputError(
                f"{path} is cut short, and cannot be restored from {original}, which is whole "
                f"({error.strerror}); make room and run the same command again"
            ) from error
        logger.warning(f"{path} was cut short; restored it from {original.name}")


def _is_torn(path: Path) -> bool:
    with path.open("rb") as file:
        return _ZIP_START.startswith(file.read(len(_ZIP_START))) and not zipfile.is_zipfile(file)


def _belongs(checkpoint: Checkpoint, path: Path, newest: Checkpoint) -> bool:
    """Whether fairseq would have copied the checkpoint to this name."""
    if path.name.startswith(LAST):
        return True
    if checkpoint.score is None:
        return False
    if named := re.match(SCORED, path.name):
        return f"{checkpoint.score:.3f}" == named["score"]
    return checkpoint.score == newest.best_score
