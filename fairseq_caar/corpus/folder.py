"""The read side of a data folder: what it holds beyond fairseq's own files."""

import glob
from itertools import groupby, permutations
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.corpus.readers.json_text import read_json
from fairseq_caar.corpus.signals import DOMAIN, Signals
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.corpus.vocabulary import Vocabulary, read_model_folder, read_symbols
from fairseq_caar.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "caar.json"


def tags_name(split: str, language: str) -> str:
    return f"{split}.tags.{language}"


def vectors_name(split: str, language: str) -> str:
    return f"{split}.vectors.{language}.npy"


class DataFolder:
    """A folder written by `caar prepare`, or by `fairseq-preprocess` with SPLIT.docids added.

    The languages are needed only to read it the other way round, or for a stock folder that holds
    more than one direction.
    """

    def __init__(
        self, path: Path | str, source_lang: str | None = None, target_lang: str | None = None
    ) -> None:
        self.path = Path(path)
        self._languages = source_lang, target_lang
        if not self.path.is_dir():
            raise InputError(f"{self.path} is not a folder; make one with `caar prepare --out`")
        manifest = self.path / MANIFEST
        self._text: TextSettings | None
        self._text, self._signals = _read_manifest(manifest) if manifest.exists() else (None, {})
        self._reversed = False
        if self._text and self._languages == (self._text.target_lang, self._text.source_lang):
            # The tags, vectors and references are of the other side.
            self._text, self._signals, self._reversed = self._text.reversed(), {}, True

    def text_settings(self) -> TextSettings | None:
        """None for a stock folder without a codes file."""
        return self._text or self.vocabulary().text

    def vocabulary(self) -> Vocabulary:
        if self._text is None:
            return read_model_folder(self.path, *self._languages)
        return Vocabulary(
            read_symbols(self.path / f"dict.{self._text.source_lang}.txt"),
            read_symbols(self.path / f"dict.{self._text.target_lang}.txt"),
            self._text,
        )

    def signals(self, split: str, domains: bool = True) -> Signals:
        """What the split has beside its text.

        Args:
            domains: look for these too, which means reading a line for each sentence.
        """
        signals = self._signals.get(split, Signals())
        found = self.domains(split) if domains else None
        return signals.extended(Signals({DOMAIN: found[0]})) if found and found[0] else signals

    def document_starts(self, split: str, size: int) -> np.ndarray | None:
        """The index of each document's first sentence; None without SPLIT.docids."""
        path = self.path / f"{split}.docids"
        if not path.exists():  # contextual-mt puts the direction into the name
            found = sorted(self.path.glob(f"{glob.escape(split)}.*-*.docids"))
            ours = {"-".join(map(str, pair)) for pair in permutations(self._languages)}
            path = next((each for each in found if each.suffixes[-2][1:] in ours), path)
        runs = self._runs(path.name, size)
        return None if runs is None else np.cumsum(runs[1]) - runs[1]

    def paragraph_starts(self, split: str, size: int) -> np.ndarray | None:
        """The index of each paragraph's first sentence. Every document starts a paragraph."""
        runs = self._runs(f"{split}.paragraphs", size)
        if runs is None:
            return None
        starts = np.cumsum(runs[1]) - runs[1]
        documents = self.document_starts(split, size)
        return starts if documents is None else np.union1d(starts, documents)

    def domains(self, split: str, size: int | None = None) -> tuple[list[str], np.ndarray] | None:
        """The split's domain names, sorted, and each sentence's index in them, or -1 for none."""
        runs = self._runs(f"{split}.domains", size)
        if runs is None:
            return None
        labels, lengths = runs
        names = sorted(set(labels) - {""})
        index = {"": -1} | {name: number for number, name in enumerate(names)}
        return names, np.repeat(np.array([index[label] for label in labels], np.int64), lengths)

    def references(self, split: str, size: int | None = None) -> list[str] | None:
        """The untokenised target text of a validation or test split."""
        path = self.path / f"{split}.references"
        if self._reversed or not path.exists():
            return None
        lines = list(read_lines(path))
        _check_size(path, len(lines), size)
        return lines

    def _runs(self, name: str, size: int | None) -> tuple[list[str], np.ndarray] | None:
        """The label and the length of each run of equal lines."""
        path = self.path / name
        if not path.exists():
            return None
        labels, lengths = [], []
        for label, run in groupby(map(str.strip, read_lines(path))):
            labels.append(label)
            lengths.append(len(list(run)))
        if size is not None and labels[-1:] == [""] and (spare := sum(lengths) - size) > 0:
            lengths[-1] -= min(spare, lengths[-1])  # blank lines after the end
            if not lengths[-1]:
                del labels[-1], lengths[-1]
        _check_size(path, sum(lengths), size)
        return labels, np.array(lengths, np.int64)


def _check_size(path: Path, lines: int, size: int | None) -> None:
    if size not in (None, lines):
        raise InputError(
            f"{path} has {lines} lines but the split has {size} sentences; "
            "it needs one line for each sentence"
        )


def _read_manifest(path: Path) -> tuple[TextSettings, dict[str, Signals]]:
    try:
        manifest = read_json(path)
    except InputError as error:
        raise InputError(f"{path} is damaged; run `caar prepare` again") from error
    try:
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {manifest['format_version']}, but this fairseq_caar "
                f"reads up to {FORMAT_VERSION}; upgrade it, or run `caar prepare` again"
            )
        signals = {name: Signals.from_dict(s) for name, s in manifest.get("signals", {}).items()}
        return TextSettings.from_dict(manifest["text"]), signals
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged ({error}); run `caar prepare` again") from error
