"""Output files and folders that appear whole or not at all."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fairseq_caar.errors import InputError


@contextmanager
def staged_file(path: Path, writer: str = "") -> Iterator[IO[bytes]]:
    """Yield a hidden file beside `path`, which replaces `path` if the block succeeds.

    Args:
        writer: tells apart processes that may write `path` at the same time.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{writer}.partial")  # a killed run leaves it to the next
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def staged_folder(out: Path) -> Iterator[Path]:
    """Yield an empty hidden folder beside `out`, which replaces `out` if the block succeeds.

    What a killed run left there is cleared by the next.
    """
    out = out.resolve()
    workspace = out.with_name(f".{out.name}.partial")
    staged, replaced = workspace / "new", workspace / "old"

    def clear() -> None:
        if replaced.exists() and not out.exists():  # stopped between the two renamings
            replaced.rename(out)
        for leftover in (staged, replaced):
            shutil.rmtree(leftover, ignore_errors=True)

    workspace.mkdir(parents=True, exist_ok=True)
    lock = os.open(workspace, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        os.close(lock)
        raise InputError(f"another run is writing {out}; wait, or choose another --out") from error
    try:
        clear()
        staged.mkdir()
        yield staged
        if out.exists():
            out.rename(replaced)
        staged.rename(out)
    finally:
        clear()
        shutil.rmtree(workspace, ignore_errors=True)
        os.close(lock)
