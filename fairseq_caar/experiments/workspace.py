"""The output folder of an experiment, in which each piece of work is done once."""

import fcntl
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from fairseq_caar.corpus.prose_files import write_text
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.devices import Devices
from fairseq_caar.experiments.scheduling import Job, Steps

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_MANIFEST = "experiment.json"


class Unfinished(Exception):
    """A piece of work has failed, or has not been done. The rest goes on."""


class Workspace:
    """
    Args:
        devices: None to start no job, and only read what is finished.
    """

    def __init__(self, path: Path, devices: Devices | None) -> None:
        self.path, self.devices = path.resolve(), devices
        self._locks: dict[Path, IO[Any]] = {}
        self._awaited: set[Path] = set()
        self._failures: dict[Sequence[str], str] = {}
        manifest = self.path / _MANIFEST
        if not manifest.exists():
            if any(not entry.name.startswith(".") for entry in self.path.glob("*")):
                raise InputError(f"{path} holds other files; give --out a folder of its own")
            write_json(manifest, {"format_version": _FORMAT_VERSION})
        elif (version := read_json(manifest).get("format_version")) != _FORMAT_VERSION:
            raise InputError(
                f"{manifest} has format version {version}, but this fairseq_caar reads "
                f"{_FORMAT_VERSION}; upgrade it, or give another --out"
            )

    def claim(self, folder: Path) -> Steps[IO[Any]]:
        """Wait until nobody else works in a folder. Closing the result gives it up."""
        if self.devices is None:
            raise Unfinished("not finished yet")
        while (lock := try_lock(folder)) is None:
            is_ours = folder in self._locks and not self._locks[folder].closed
            if not is_ours and folder not in self._awaited:
                logger.info(f"Waiting for another process, which works in {folder}")
                self._awaited.add(folder)
            yield None
        self._locks[folder] = lock
        return lock

    def run(self, job: Job) -> Steps[None]:
        """A command that has failed is not run again until the next time."""
        assert self.devices is not None
        command = tuple(job.command)
        if job.gpus > max(self.devices.gpus, 1):
            raise Unfinished(
                f"it asks for {job.gpus} GPUs, but has {self.devices.gpus}; lower "
                "--distributed-world-size, and raise --update-freq to keep the batch size"
            )
        if command not in self._failures and (status := (yield job)):
            ending = f"status {status}" if status > 0 else f"signal {-status}"
            last = job.log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1]
            self._failures[command] = f"ended with {ending}; {job.log} ends: {last[:400]}"
            logger.error(f"{job.label} {self._failures[command]}")
        if command in self._failures:
            raise Unfinished(self._failures[command])


def try_lock(folder: Path) -> IO[Any] | None:
    """The system frees a lock when its holders end, however they do."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = (folder / ".lock").open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged; delete it to have it made again") from error
