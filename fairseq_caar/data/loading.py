"""Opening one split of a data folder."""

import struct
from collections.abc import Sized
from pathlib import Path

import numpy as np
import torch
from fairseq.data import Dictionary, data_utils, indexed_dataset
from torch import Tensor

from fairseq_caar.corpus.folder import DataFolder, tags_name, vectors_name
from fairseq_caar.corpus.signals import DOMAIN, TAGS, VECTORS
from fairseq_caar.data.annotating import Annotator
from fairseq_caar.data.batch import LINKS
from fairseq_caar.data.documents import DocumentDataset, Sentences
from fairseq_caar.errors import InputError


class Split:
    """The files of a split, which fairseq also finds under the reverse direction's name."""

    def __init__(
        self, folder: DataFolder, name: str, languages: tuple[str, str], impl: str | None
    ) -> None:
        self.folder, self.name, self.languages, self.impl = folder, name, languages, impl
        source, target = languages
        forward, backward = (f"{name}.{a}-{b}.{source}" for a, b in (languages, (target, source)))
        self.reversed = not self._exists(forward) and self._exists(backward)
        self.direction = f"{target}-{source}" if self.reversed else f"{source}-{target}"

    def _exists(self, name: str) -> bool:
        return indexed_dataset.dataset_exists(str(self.folder.path / name), self.impl or "mmap")

    def _side(self, language: str) -> Path:
        return self.folder.path / f"{self.name}.{self.direction}.{language}"

    @property
    def _links(self) -> Path:
        return self.folder.path / f"{self.name}.align.{self.direction}"

    @property
    def exists(self) -> bool:
        return self._exists(self._side(self.languages[0]).name)

    @property
    def has_alignments(self) -> bool:
        return self._exists(self._links.name)

    def _open(self, path: Path, dictionary: Dictionary | None) -> indexed_dataset.IndexedDataset:
        """None if neither of its two files is there."""
        damaged = InputError(
            f"{path}.idx or .bin is damaged, cut short or missing; copy or prepare the data again"
        )
        if self.impl != "raw" and Path(f"{path}.idx").exists() != Path(f"{path}.bin").exists():
            raise damaged
        try:
            impl = self.impl or indexed_dataset.infer_dataset_impl(str(path)) or "mmap"
            # The cached kind holds only what was announced to it, and has the same files.
            impl = "lazy" if impl == "cached" else impl
            sentences = data_utils.load_indexed_dataset(str(path), dictionary, impl)
            if sentences is not None and len(sentences):
                sentences[len(sentences) - 1]
        except (AssertionError, KeyError, OverflowError, ValueError, struct.error) as error:
            raise damaged from error
        if dictionary and isinstance(sentences, indexed_dataset.MMapIndexedDataset):
            size, stored = sentences.sizes.sum(dtype=np.int64), sentences._index.dtype
            if sentences.sizes.min() < 1 or size * stored().itemsize > len(sentences._bin_buffer):
                raise damaged
            if (largest := np.frombuffer(sentences._bin_buffer, stored, size).max()) >= len(
                dictionary
            ):
                raise InputError(
                    f"{path}.bin holds the id {largest}, but dict{path.suffix}.txt ends at "
                    f"{len(dictionary) - 1}; copy or prepare the data again"
                )
        return sentences

    def load(self, dictionaries: tuple[Dictionary, Dictionary], links: bool) -> DocumentDataset:
        """
        Args:
            links: read the word alignments too, if the split has them.
        """
        source_path, target_path = map(self._side, self.languages)
        source = self._open(source_path, dictionaries[0])
        if source is None:
            raise InputError(
                f"{self.folder.path} has no {self.name} split for {'-'.join(self.languages)}; "
                "give `caar prepare` one, or name another subset"
            )
        target = self._open(target_path, dictionaries[1])
        annotations: dict[str, Sentences] = {}
        if target is not None:
            _check_lengths(source_path, source, target_path, target)
            if links and self.has_alignments:
                pairs = self._open(self._links, None)
                _check_lengths(source_path, source, self._links, pairs)
                sizes = np.stack([source.sizes, target.sizes], 1)
                annotations[LINKS] = Links(self._links, pairs, sizes, self.reversed)
        return DocumentDataset(
            str(source_path),
            source,
            source.sizes,
            self._document_starts(len(source)),
            target,
            None if target is None else target.sizes,
            annotations,
        )

    def signals(self, dataset: DocumentDataset, annotator: Annotator) -> dict[str, Sentences]:
        """The stored signals that a model reads, under its own ids."""
        wanted, language = annotator.signals, self.languages[0]
        stored = self.folder.signals(self.name, domains=False).only(wanted.kinds)
        for kind in set(wanted.kinds) - {DOMAIN, *stored.kinds}:
            raise InputError(
                f"the model reads {kind}, but {self.name} of {self.folder.path} has none; prepare "
                "it with `caar prepare --like CHECKPOINT`"
                + (", and a PREFIX.tags file" if kind == TAGS and not wanted.tagger else "")
            )
        wanted.extended(stored)  # which refuses another language model
        found: dict[str, Sentences] = {}
        if TAGS in wanted.labels:
            path = self.folder.path / tags_name(self.name, language)
            tags = self._open(path, None)
            if tags is None or not np.array_equal(tags.sizes, dataset.source_sizes):
                raise InputError(f"{path}.idx does not fit the text; prepare the data again")
            found[TAGS] = Renumbered(tags, annotator.label_ids(TAGS, ["", *stored.labels[TAGS]]))
        if DOMAIN in wanted.labels:
            found[DOMAIN] = self._domains(len(dataset), annotator)[:, None]
        if model := wanted.language_model:
            path = self.folder.path / vectors_name(self.name, language)
            found[VECTORS] = StoredVectors(path, (len(dataset), model.width))
        return found

    def _domains(self, size: int, annotator: Annotator) -> Tensor:
        stored = self.folder.domains(self.name, size) if annotator.domain is None else None
        names, indices = stored or ([], np.full(size, -1))
        return annotator.label_ids(DOMAIN, [*names, annotator.domain or ""])[indices]

    def _document_starts(self, size: int) -> np.ndarray:
        starts = self.folder.document_starts(self.name, size)
        return np.arange(size) if starts is None else starts


def _check_lengths(path: Path, sentences: Sized, other_path: Path, other: Sized) -> None:
    if len(other) != len(sentences):
        raise InputError(
            f"{other_path} has {len(other)} lines but {path} has {len(sentences)}; "
            "the two must match line for line, so prepare the data again"
        )


class Renumbered:
    """Sentences of ids, each replaced by its entry in a table."""

    def __init__(self, sentences: Sentences, table: Tensor) -> None:
        self.sentences, self.table = sentences, table

    def __getitem__(self, index: int) -> Tensor:
        return self.table[self.sentences[index]]


class StoredVectors:
    """A memory-mapped row for each sentence."""

    def __init__(self, path: Path, shape: tuple[int, int]) -> None:
        damaged = InputError(f"{path} is missing or does not fit the text; prepare the data again")
        try:
            self.rows = np.load(path, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise damaged from error
        if self.rows.shape != shape:
            raise damaged
        self.path = path

    def __reduce__(self) -> tuple:
        """A data-loader worker maps the file too, rather than be sent its content."""
        return StoredVectors, (self.path, self.rows.shape)

    def __getitem__(self, index: int) -> Tensor:
        return torch.from_numpy(np.array(self.rows[index : index + 1]))


class Links:
    """Each sentence's word alignment as (source place, target place) pairs, [links, 2]."""

    def __init__(self, path: Path, pairs: Sentences, sizes: np.ndarray, swap: bool) -> None:
        self.path, self.pairs, self.sizes, self.swap = path, pairs, sizes, swap

    def __getitem__(self, index: int) -> Tensor:
        links = self.pairs[index].view(-1, 2)
        if self.swap:
            links = links.flip(1)
        words = self.sizes[index] - 1  # the end of the sentence is not aligned
        outside = (links.numpy() >= words).any(1)
        if outside.any():
            source, target = links[int(outside.argmax())].tolist()
            raise InputError(
                f"{self.path}, line {index + 1}: link {source}-{target} does not fit a pair of "
                f"{words[0]} and {words[1]} subwords; links count subwords from 0, "
                "as `caar prepare --align` writes them"
            )
        return links
