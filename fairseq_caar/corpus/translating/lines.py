"""Line mode: one line out for each line in, as soon as the input pauses."""

import io
import select
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.readers import (
    Columns,
    Corpus,
    Segment,
    detect_format,
    read_lines,
    read_segments,
    stream_lines,
    stream_segments,
)
from fairseq_caar.corpus.readers.beside import LabelFile, TagFile
from fairseq_caar.corpus.readers.files import MAX_LINE_CHARACTERS
from fairseq_caar.corpus.readers.plain import DOCUMENT_MARK, PLAIN_FORMATS, plain_segments
from fairseq_caar.corpus.translating import SENTENCES_AT_ONCE, Line, Translate, unfinished
from fairseq_caar.errors import InputError

_PAUSE_SECONDS = 0.02

# Takes the sentences of one output line, or else the text that it has in their stead.
Add = Callable[[list[Segment], str], object]


@dataclass(frozen=True)
class LineSource:
    """A file in any of the readers' formats, or a stream of plain text.

    Attributes:
        docids, paragraphs, domains, tags: files with a line for each sentence.
        domain: overrides the domains in the files.
        check: raises an `InputError` for a line that the model cannot take.
    """

    origin: Path | IO[bytes]
    lang: str | None = None
    format: str = "auto"
    encoding: str = "utf-8"
    docids: Path | None = None
    columns: Columns | None = None
    paragraphs: Path | None = None
    domains: Path | None = None
    tags: Path | None = None
    domain: str | None = None
    check: Callable[[Line], None] = lambda line: None

    @property
    def name(self) -> str:
        return str(self.origin) if isinstance(self.origin, Path) else "standard input"

    @property
    def can_be_read_twice(self) -> bool:
        paths = self.origin, self.docids, self.paragraphs, self.domains, self.tags
        pipes = (path.exists() and not path.is_file() for path in paths if isinstance(path, Path))
        return isinstance(self.origin, Path) and not any(pipes)

    def read(self, add: Add, on_pause: Callable[[], None] = lambda: None) -> None:
        """Call `add` for each line, and `on_pause` before waiting for more."""
        given = {"paragraph": self.paragraphs, "domain": self.domains}
        files: list[LabelFile] = [
            LabelFile(path, field, self.encoding, self.name)
            for field, path in given.items()
            if path
        ]
        if self.tags:
            files.append(TagFile(self.tags, self.encoding, self.name))

        def complete(segment: Segment) -> Segment:
            for file in files:
                segment = file.attach(segment)
            if self.domain is not None:
                segment = segment._replace(domain=self.domain)
            try:
                self.check(_line(segment))
            except InputError as error:
                raise InputError(f"{self.name}, line {segment.line}: {error}") from error
            return segment

        self._read(lambda segments, text: add(list(map(complete, segments)), text), on_pause)
        for file in files:
            file.finish()

    def _read(self, add: Add, on_pause: Callable[[], None]) -> None:
        origin, format = self.origin, self.format
        if self.docids and format in set(PLAIN_FORMATS) - {"lines"}:
            raise InputError(f"--docids and --format {format} both give the documents; drop one")
        if isinstance(origin, Path):
            format = detect_format(origin, format)
            lines = read_lines(origin, self.encoding)
            options: dict[str, Any] = {"language": self.lang, "columns": self.columns}
            segments = read_segments(origin, format, self.encoding, docids=self.docids, **options)
        else:
            stream = io.BufferedReader(_Watched(origin, on_pause))
            lines = stream_lines(stream, self.name, self.encoding)
            segments = stream_segments(stream, self.name, format, self.encoding, docids=self.docids)
        if format in ("auto", *PLAIN_FORMATS) and not self.docids:
            _read_marked(lines, format, add)
        else:
            for segment in segments:
                add([segment], "")


def translate_lines(
    source: LineSource, translate: Translate, out: IO[bytes], paragraph_size: int = 1
) -> None:
    """Write UTF-8. Lines that mark documents are copied, and blank lines stay blank.

    Args:
        paragraph_size: a line waits for the end of its paragraph, or of so many sentences of it.
    """
    total = None
    if source.can_be_read_twice:
        # Reading the file once beforehand finds its faults before anything is written.
        counter = count()
        source.read(lambda *_: next(counter))
        total = next(counter)
    with progress("translating", "lines", total=total, hidden=out.isatty()) as bar:
        writer = _Writer(translate, out, bar, paragraph_size)
        source.read(writer.add, writer.flush)
        writer.finish()


class _Writer:
    def __init__(
        self, translate: Translate, out: IO[bytes], bar: tqdm, paragraph_size: int
    ) -> None:
        self._translate, self._out, self._bar = translate, out, bar
        self._paragraph_size = paragraph_size
        self._waiting: list[tuple[list[Segment], str]] = []
        self._characters = 0  # since the last flush

    def add(self, segments: list[Segment], text: str) -> None:
        self._waiting.append((segments, text))
        self._characters += len(text) or sum(len(segment.text) for segment in segments)
        if len(self._waiting) >= SENTENCES_AT_ONCE or self._characters >= MAX_LINE_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        """Write all but a paragraph that may go on."""
        ready, self._characters = len(self._waiting), 0
        if ready and not _is_closed(self._waiting[-1][0]):
            held = unfinished(list(map(_line, _sentences(self._waiting))), self._paragraph_size)
            while held > 0:
                ready -= 1
                held -= len(_sentences([self._waiting[ready]]))
        self._write(ready)

    def finish(self) -> None:
        self._write(len(self._waiting))

    def _write(self, count: int) -> None:
        waiting, self._waiting = self._waiting[:count], self._waiting[count:]
        todo = _sentences(waiting)
        done = iter(self._translate(list(map(_line, todo))))
        for segments, text in waiting:
            parts = [next(done) if segment.text.strip() else "" for segment in segments]
            line = f" {Corpus.separator} ".join(parts) if parts else text
            self._out.write(f"{line}\n".encode())
        self._out.flush()
        self._bar.update(len(waiting))


class _Watched(io.RawIOBase):
    """A stream that tells when it has nothing to give yet."""

    def __init__(self, stream: Any, on_pause: Callable[[], None]) -> None:
        self._stream, self._on_pause = stream, on_pause

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        ready = True
        with suppress(io.UnsupportedOperation):  # text in memory never has to be waited for
            ready = bool(select.select([self._stream], [], [], _PAUSE_SECONDS)[0])
        if not ready:
            self._on_pause()
        return self._stream.readinto1(buffer)


def _read_marked(lines: Iterator[str], format: str, add: Add) -> None:
    """The reader skips the lines that mark documents, so watch which lines give it segments."""
    first = list(islice(lines, 1))
    if format == "auto":
        format = "d" if "".join(first).strip() == DOCUMENT_MARK else "blank"
    segments: list[Segment] = []

    def watched() -> Iterable[str]:
        for line in chain(first, lines):
            yield line
            add(segments.copy(), line.strip())
            segments.clear()

    for segment in plain_segments(watched(), format, Corpus.separator):
        segments.append(segment)


def _sentences(lines: Iterable[tuple[list[Segment], str]]) -> list[Segment]:
    return [segment for segments, _ in lines for segment in segments if segment.text.strip()]


def _line(segment: Segment) -> Line:
    document = object() if segment.document is None else segment.document
    return Line(document, segment.text, segment.paragraph, segment.domain, segment.tags)


def _is_closed(segments: list[Segment]) -> bool:
    """Whether the line of these is a mark, or a whole document."""
    return len(segments) != 1 or segments[0].document is None
