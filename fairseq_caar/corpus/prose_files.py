"""Files of running text, each of them a document."""

from collections import deque
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from fairseq_caar.corpus.readers.files import read_bytes, stream_lines
from fairseq_caar.corpus.staging import staged_file
from fairseq_caar.errors import InputError


def find_documents(path: Path) -> dict[Path, Path]:
    """One file, or all the visible files below a folder, by their names relative to it."""
    if not path.is_dir():
        return {Path(path.name): path}
    names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not visible:
        raise InputError(f"{path} holds no files; give a text file, or a folder of them")
    return {name: path / name for name in visible}


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """The whole text, with its own line endings and no byte-order mark."""
    data = read_bytes(path)
    deque(stream_lines(BytesIO(data), str(path), encoding, len(data)), 0)  # names a faulty line
    return data.decode(encoding).removeprefix("\ufeff")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, line endings as they are, so that the file appears whole or not at all."""
    with staged_file(path) as file:
        file.write(text.encode())


def refuse_to_overwrite(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Raise if an output is one of the inputs, under whatever name."""
    originals = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in originals:
            raise InputError(f"{path} is an input and would be overwritten; choose another --out")
