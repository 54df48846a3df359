"""What systems are measured on, read before any training so that a fault shows at once."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.contrastive import read_sets
from fairseq_caar.corpus.contrastive.documents import read_documents
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.readers import Pair, Segment, read_lines
from fairseq_caar.corpus.readers.beside import TagFile
from fairseq_caar.corpus.text import clean_line
from fairseq_caar.corpus.vocabulary import find_languages
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.config import Experiment, System
from fairseq_caar.experiments.digests import data_digest, digest
from fairseq_caar.experiments.schema import SetEntry
from fairseq_caar.metrics.base import document_spans
from fairseq_caar.metrics.texts import Text, line_up, read_text


@dataclass(frozen=True)
class Input:
    """Where a measurement finds its text, and a digest of that text."""

    location: dict[str, Any]
    digest: str


@dataclass(frozen=True)
class ParallelSet:
    """
    Attributes:
        inputs: by system, as each may read its own data folder.
        sources: None for a split, which holds them only as token ids.
    """

    name: str
    language: str
    references: Sequence[str]
    document_ids: Sequence[str]
    inputs: dict[str, Input]
    sources: Sequence[str] | None = None

    def read_output(self, name: str) -> Sequence[str]:
        """Another toolkit's translation, in any format of `caar score`."""
        rows = enumerate(zip(self.references, self.document_ids, strict=True), 1)
        segments = [Segment(text, line, document) for line, (text, document) in rows]
        reference = Text(f"the set {self.name}", segments, plain=False)
        return line_up(reference, [read_text(name, "system", language=self.language)]).texts[1]


def load_parallel_set(experiment: Experiment, name: str, systems: Sequence[System]) -> ParallelSet:
    section = "tests" if name in experiment.config.tests else "validation"
    entry: SetEntry = getattr(experiment.config, section)[name]
    with experiment.file.blaming(section, name):
        if entry.corpus:
            return _load_corpus(name, entry.corpus, _languages(systems), systems)
        return _load_split(name, entry, systems)


def load_contrastive_set(experiment: Experiment, name: str) -> Input:
    path = experiment.config.contrastive[name].expanduser()
    with experiment.file.blaming("contrastive", name):
        examples = [list(map(astuple, test.examples)) for test in read_sets(path)]
    return Input({"path": str(path.absolute())}, digest(examples))


def read_corpus(spec: str, languages: tuple[str, str]) -> list[Pair]:
    corpus, pairs = read_documents(spec, languages)
    if corpus.tags:
        pairs = list(TagFile(corpus.tags, corpus.encoding, corpus.source).attach_all(iter(pairs)))
    return [p._replace(source=clean_line(p.source), target=clean_line(p.target)) for p in pairs]


def read_references(data: Path, split: str) -> tuple[list[str], list[str]]:
    """A split's references and document ids."""
    folder = DataFolder(data)
    if (references := folder.references(split)) is None:
        known = ", ".join(sorted(path.stem for path in data.glob("*.references")))
        raise InputError(
            f"{data} has no references for a split {split} (it has: {known or 'none'}); "
            "name another under tests:, or the raw text as corpus:"
        )
    if folder.document_starts(split, len(references)) is None:
        return references, list(map(str, range(len(references))))
    return references, list(map(str.strip, read_lines(data / f"{split}.docids")))[: len(references)]


def _languages(systems: Sequence[System]) -> tuple[str, str]:
    folders = {system.data for system in systems if system.data}
    found = {find_languages(DataFolder(folder).path) for folder in folders}
    if len(found) != 1:
        raise InputError("the systems' data folders must give one pair of languages; check data:")
    return found.pop()


def _load_corpus(
    name: str, spec: str, languages: tuple[str, str], systems: Sequence[System]
) -> ParallelSet:
    pairs = read_corpus(spec, languages)
    text = Input({"corpus": spec}, digest([pair._replace(line=0) for pair in pairs]))
    return ParallelSet(
        name,
        languages[1],
        [pair.target for pair in pairs],
        [pair.document or "" for pair in pairs],
        {system.name: text for system in systems},
        [pair.source for pair in pairs],
    )


def _load_split(name: str, entry: SetEntry, systems: Sequence[System]) -> ParallelSet:
    assert entry.split is not None
    inputs, texts = {}, {}
    for system in systems:
        if (data := entry.data.expanduser() if entry.data else system.data) is None:
            raise InputError(f"{system.name} has no data folder to take it from; add data:")
        if data not in texts:
            texts[data] = read_references(data, entry.split), data_digest(data, [entry.split])
        location = {"data": str(data.resolve()), "split": entry.split}
        inputs[system.name] = Input(location, texts[data][1])
    first, ((references, ids), _) = next(iter(texts.items()))
    for data, ((theirs, their_ids), _) in texts.items():
        if theirs != references or document_spans(their_ids) != document_spans(ids):
            raise InputError(
                f"{entry.split} of {data} is not the text that it is in {first}, so scores could "
                "not be compared; give this set one folder with data:, or the raw text as corpus:"
            )
    return ParallelSet(name, find_languages(first)[1], references, ids, inputs)
