"""Results of the slow steps, which outlive a stopped run."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.staging import staged_file


class FinishedWork:
    """A hidden folder beside `out`, with each result under a digest of all that it came from."""

    def __init__(self, out: Path) -> None:
        out = out.resolve()
        self._folder = out.with_name(f".{out.name}.finished")

    def lines(self, inputs: Iterable[str], compute: Callable[[], Iterable[str]]) -> Iterator[str]:
        path = self._path(inputs)
        if not path.exists():
            with staged_file(path, str(os.getpid())) as file:
                file.writelines(f"{line}\n".encode() for line in compute())
        with path.open("rb") as file:
            yield from (line[:-1].decode() for line in file)

    def array(self, inputs: Iterable[str], compute: Callable[[], np.ndarray]) -> np.ndarray:
        path = self._path(inputs)
        if not path.exists():
            with staged_file(path, str(os.getpid())) as file:
                np.save(file, compute())
        return np.load(path)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, inputs: Iterable[str]) -> Path:
        digest = hashlib.sha256()
        for line in inputs:
            digest.update(f"{line}\n".encode())
        return self._folder / digest.hexdigest()
