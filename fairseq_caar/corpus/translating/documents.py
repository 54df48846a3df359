"""Prose mode: a translated file for each file of running text."""

import logging
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain, islice, tee
from pathlib import Path

from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.prose import Layout
from fairseq_caar.corpus.prose_files import (
    find_documents,
    read_text,
    refuse_to_overwrite,
    write_text,
)
from fairseq_caar.corpus.readers.files import plain_name
from fairseq_caar.corpus.translating import SENTENCES_AT_ONCE, Line, Translate, unfinished
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)


def plan(source: Path, out: Path, encoding: str, overwrite: bool) -> dict[Path, Path]:
    """The input of each output that is still to be written. All those inputs can be read."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out takes a folder")
    nested = source.resolve() in out.resolve().parents
    jobs: dict[Path, Path] = {}
    for name, path in find_documents(source).items():
        if nested and out.resolve() in path.resolve().parents:  # an earlier run's output
            continue
        output = out / name.parent / plain_name(name)
        if jobs.setdefault(output, path) != path:
            raise InputError(f"{jobs[output]} and {path} would both become {output}; rename one")
    refuse_to_overwrite(jobs.values(), jobs)
    done = [] if overwrite else [output for output in jobs if output.is_file()]
    if done:
        logger.info("%d of %d files are done; --overwrite redoes them", len(done), len(jobs))
    for output in done:
        path = jobs.pop(output)
        if path.is_file() and path.stat().st_mtime > output.stat().st_mtime:
            logger.warning("%s is newer than %s; delete that to translate it again", path, output)
    for path in jobs.values():
        read_text(path, encoding)
    return jobs


def translate_documents(
    jobs: Mapping[Path, Path],
    encoding: str,
    langs: tuple[str, str],
    translate: Translate,
    paragraph_size: int = 1,
) -> None:
    """Write each file as soon as it is done. Short files share their batches."""
    layouts, ahead = tee(
        (output, Layout.parse(read_text(path, encoding), langs[0])) for output, path in jobs.items()
    )
    lines = (line for output, layout in ahead for line in prose_lines(output, layout))
    translated = chain.from_iterable(map(translate, _chunks(lines, paragraph_size)))
    with progress("translating", "sentences") as bar:
        for number, (output, layout) in enumerate(layouts, 1):
            bar.set_description(f"file {number} of {len(jobs)}", refresh=False)
            translations = []
            for translation in islice(translated, len(layout.sentences)):
                translations.append(translation)
                bar.update()
            write_text(output, layout.fill(translations, langs[1]))


def prose_lines(document: Hashable, layout: Layout) -> list[Line]:
    paragraphs = enumerate(layout.paragraphs)
    return [Line(document, text, number) for number, each in paragraphs for text in each.sentences]


def _chunks(lines: Iterator[Line], paragraph_size: int) -> Iterator[list[Line]]:
    chunk: list[Line] = []
    while len(more := list(islice(lines, SENTENCES_AT_ONCE))) == SENTENCES_AT_ONCE:
        chunk += more
        ready = len(chunk) - unfinished(chunk, paragraph_size)
        yield chunk[:ready]
        chunk = chunk[ready:]
    yield chunk + more
