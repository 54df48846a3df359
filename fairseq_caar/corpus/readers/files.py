"""Bytes and lines from files that may be compressed or inside archives. Nothing is unpacked."""

import bz2
import gzip
import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

from fairseq_caar.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
MAX_WHOLE_BYTES = 200_000_000  # of a file that must be held in memory at once

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (EOFError, OSError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


def file_exists(path: Path) -> bool:
    """Whether `open_binary` would find the file."""
    return _stored_as(path) is not None


def locate(path: Path) -> Path:
    """The path under which the file is stored, which may have a suffix for compression."""
    stored = _stored_as(path)
    if stored is None:
        raise InputError(_describe_missing(path))
    if stored.name.endswith(_ARCHIVES):
        raise InputError(f"{path} is an archive; name a file in it, as in {_examples(stored)}")
    return stored


def plain_name(path: Path) -> str:
    """The file's name without a suffix for compression."""
    return path.stem if path.suffix in _DECOMPRESSORS else path.name


@contextmanager
def open_binary(path: Path) -> Iterator[IO[bytes]]:
    """Open `path`, or else `path.gz`, `.bz2` or `.xz`, for its uncompressed bytes."""
    stored = locate(path)
    with _reading(stored) as stack:
        stream = _open_stored(stored, stack)
        if stored.suffix in _DECOMPRESSORS:
            stream = stack.enter_context(_DECOMPRESSORS[stored.suffix](stream))
        yield stream


def read_lines(path: Path | str, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file, as `stream_lines` gives them."""
    with open_binary(Path(path)) as stream:
        yield from stream_lines(stream, str(path), encoding)


def read_bytes(path: Path) -> bytes:
    """All of a file, uncompressed."""
    data = io.BytesIO()
    with open_binary(path) as stream:
        while data.write(stream.read(1 << 20)):
            if data.tell() > MAX_WHOLE_BYTES:
                raise InputError(
                    f"{path} is over the limit of {MAX_WHOLE_BYTES // 10**6} MB for a file of its "
                    "kind; divide it"
                )
    return data.getvalue()


def read_whole(path: Path, encoding: str = "utf-8") -> str:
    """The text of a file whose lines may have any length, with a line feed between them."""
    data = io.BytesIO(read_bytes(path))
    return "\n".join(stream_lines(data, str(path), encoding, MAX_WHOLE_BYTES))


def stream_lines(
    stream: IO[bytes],
    name: str = "standard input",
    encoding: str = "utf-8",
    longest: int = MAX_LINE_CHARACTERS,
) -> Iterator[str]:
    """Each line as soon as it arrives, without its ending or a byte-order mark.

    Only a line feed ends a line: a lone CR, U+0085 or U+2028 stays inside it.
    """
    try:
        text = io.TextIOWrapper(stream, encoding, newline="\n")
    except LookupError as error:
        raise InputError(f"unknown --encoding {encoding}; try utf-8, cp1252 or utf-16") from error
    number = 0
    try:
        for number, line in enumerate(iter(partial(text.readline, longest + 3), ""), 1):
            if number == 1:
                _check_first_line(line, name)
            if len(line) > longest and len(line.removesuffix("\n").removesuffix("\r")) > longest:
                raise InputError(
                    f"{name}, line {number}: over the limit of {longest:,} characters; "
                    "break it into sentences or paragraphs"
                )
            yield line.rstrip("\r\n").removeprefix("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # it decodes many lines at a time
            number += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}, line {number + 1}: not valid {encoding}; save the file as UTF-8, "
            "or name its encoding with --encoding (such as cp1252 or utf-16)"
        ) from error
    finally:
        if not stream.closed:
            text.detach()  # or the wrapper would close the caller's stream


def _check_first_line(line: str, name: str) -> None:
    if line.count("\0") > len(line) // 4:
        raise InputError(
            f"{name}, line 1: full of null bytes; if this is text, "
            "name its encoding with --encoding (such as utf-16-le)"
        )
    if not line.endswith("\n") and "\r" in line.strip() and line.count("\r") > 1:
        raise InputError(f"{name} ends its lines with CR alone; save it with LF or CRLF endings")


@contextmanager
def _reading(path: Path) -> Iterator[ExitStack]:
    try:
        with ExitStack() as stack:
            yield stack
    except PermissionError:
        raise
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged or cut short ({reason}); get it again") from error


def _stored_as(path: Path) -> Path | None:
    archive = _enclosing_archive(path)
    for suffix in ("", *_DECOMPRESSORS):
        candidate = Path(f"{path}{suffix}")
        if archive is None:
            if candidate.exists() and not candidate.is_dir():
                return candidate
        elif candidate.relative_to(archive).as_posix() in _members(archive):
            return candidate
    return None


def _enclosing_archive(path: Path) -> Path | None:
    return next(
        (p for p in path.parents if p.name.endswith(_ARCHIVES) and _stored_as(p) == p), None
    )


def _open_stored(path: Path, stack: ExitStack) -> IO[bytes]:
    archive = _enclosing_archive(path)
    if archive is None:
        return stack.enter_context(path.open("rb"))
    member = _members(archive)[path.relative_to(archive).as_posix()]
    opened = _open_archive(archive, stack)
    if archive.suffix != ".zip":
        return stack.enter_context(opened.extractfile(member))
    with _zip_features(archive):
        return stack.enter_context(opened.open(member))


def _open_archive(archive: Path, stack: ExitStack) -> Any:
    stream = _open_stored(archive, stack)
    if archive.suffix == ".zip":
        with _zip_features(archive):
            return stack.enter_context(zipfile.ZipFile(stream))
    return stack.enter_context(tarfile.open(fileobj=stream))


@contextmanager
def _zip_features(archive: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"{archive} has a password, an unusual compression, or damage; unpack it yourself"
        ) from error


def _members(archive: Path) -> dict[str, Any]:
    status = next(path for path in (archive, *archive.parents) if path.is_file()).stat()
    return _list_members(archive.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=32)
def _list_members(archive: Path, _modified: int, _size: int) -> dict[str, Any]:
    """Regular files only. Cached, because listing a compressed tar means reading all of it."""
    with _reading(archive) as stack:
        opened = _open_archive(archive, stack)
        if archive.suffix == ".zip":
            files = (member for member in opened.infolist() if not member.filename.endswith("/"))
            return {posixpath.normpath(member.filename): member for member in files}
        return {posixpath.normpath(member.name): member for member in opened if member.isfile()}


def _examples(archive: Path) -> str:
    return ", ".join(f"{archive}/{name}" for name in list(_members(archive))[:4])


def _describe_missing(path: Path) -> str:
    if path.is_dir():
        return f"{path} is a folder; name a file in it"
    archive = _enclosing_archive(path)
    if archive is None:
        return f"{path} does not exist, compressed or not; check the path"
    return f"{path} is not in the archive; name one of its files, such as {_examples(archive)}"
