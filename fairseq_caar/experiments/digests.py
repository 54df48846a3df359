"""Digests of settings and of files' contents, under which results are stored."""

import glob
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.folder import MANIFEST, DataFolder

_BLOCK = 1 << 20


def digest(value: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def stamp(path: Path) -> list[int]:
    """What changes whenever the file does."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def file_digest(path: Path) -> str:
    return _read_digest(path.resolve(), *stamp(path))


@cache
def _read_digest(path: Path, *_stamp: int) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            hashed.update(block)
    return hashed.hexdigest()[:16]


def prefix_digest(prefix: Path) -> str:
    """Of a file, and of those whose names go on from it after a dot."""
    files = [prefix, *prefix.parent.glob(f"{glob.escape(prefix.name)}.*")]
    return digest(
        {file.name.removeprefix(prefix.name): file_digest(file) for file in files if file.is_file()}
    )


def data_digest(path: Path, splits: Iterable[str]) -> str:
    """Of a data folder's vocabulary and of these splits. Other splits may come and go."""
    vocabulary = DataFolder(path).vocabulary()
    if (path / MANIFEST).exists():  # as it is stored, which a later version does not change
        manifest = json.loads((path / MANIFEST).read_bytes())
    else:
        manifest = {"text": vocabulary.text and vocabulary.text.to_dict()}
    signals = manifest.get("signals", {})
    contents = {split: (prefix_digest(path / split), signals.get(split)) for split in splits}
    symbols = list(vocabulary.source_symbols), list(vocabulary.target_symbols)
    return digest([symbols, manifest["text"], contents])
