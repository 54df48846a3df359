"""Raw source sentences to batches, for a task that has built its models."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from fairseq.data import Dictionary

from fairseq_caar.corpus import sentences
from fairseq_caar.corpus.bpe import CONTINUATION
from fairseq_caar.corpus.readers.files import MAX_LINE_CHARACTERS
from fairseq_caar.corpus.signals import TAGS
from fairseq_caar.corpus.tagging import carry_tags, given_tags
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.corpus.translating import Line
from fairseq_caar.data.batch import Batch
from fairseq_caar.decoding.stream import Stream
from fairseq_caar.errors import InputError
from fairseq_caar.modules.embedding import EOS, UNK
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.tasks.document_translation import DocumentTranslationTask

logger = logging.getLogger(__name__)


class Piece(NamedTuple):
    """A line or a part of one, with the tags of its words if they were given."""

    line: Line
    subwords: list[str]
    tags: list[str] | None


class SourceReader:
    """A batch may continue the last document of the batch before it."""

    def __init__(self, task: DocumentTranslationTask, text: TextSettings) -> None:
        self._task, self._lang, self._codec = task, text.source_lang, text.source_codec()
        self._stream = Stream(task.reads_paragraphs)
        self._document: Hashable = object()
        self._met_unknown = False

    def check(self, line: Line) -> None:
        """Raise what reading the line would."""
        if len(line.text) > MAX_LINE_CHARACTERS or line.tags is not None:
            self.whole(line)

    def whole(self, line: Line) -> Piece:
        if len(line.text) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"a line has {len(line.text):,} characters, over the limit of "
                f"{MAX_LINE_CHARACTERS:,}; break it into sentences or paragraphs"
            )
        words, tags = self._codec.tokenize(line.text), None
        if line.tags is not None and TAGS in self._task.signals.labels:
            tags = given_tags(self._codec, line.text, words, line.tags)
        return Piece(line, self._codec.segment(words), tags)

    def pieces(self, line: Line, limit: int) -> list[Piece]:
        """The line in parts of fewer than `limit` subwords."""
        whole, codec = self.whole(line), self._codec
        if len(whole.subwords) < limit:
            return [whole]
        parts = sentences.split_to_fit(
            line.text, self._lang, lambda p: len(codec.encode(p)) < limit
        )
        words = list(map(codec.tokenize, parts))
        if whole.tags is None:
            return [Piece(line, codec.segment(part), None) for part in words]
        joined = [word for part in words for word in part]
        tags = iter(carry_tags(whole.tags, codec.tokenize(line.text), joined))
        return [Piece(line, codec.segment(part), [next(tags) for _ in part]) for part in words]

    def batch(self, pieces: Sequence[Piece]) -> Batch:
        lines, subwords, tags = zip(*pieces, strict=True)
        annotations = self._task.annotator(subwords, tags, [line.domain for line in lines])
        documents = _changes([self._document, *(line.document for line in lines)])
        paragraphs = _changes([None, *(line.paragraph for line in lines)])
        self._document = lines[-1].document
        source = token_ids(subwords, self._task.source_dictionary)
        if not self._met_unknown and (source.values == UNK).any():
            self._report_unknown(subwords)
        return replace(self._stream.batch(source, documents, paragraphs), annotations=annotations)

    def _report_unknown(self, encoded: Sequence[Sequence[str]]) -> None:
        self._met_unknown, known = True, self._task.source_dictionary
        first = next(subword for line in encoded for subword in line if subword not in known)
        logger.warning(
            f"the model does not know {first.removesuffix(CONTINUATION)[:40]!r}; it reads this, "
            "and all else that it does not know, as <unk>"
        )


def token_ids(encoded: Sequence[Sequence[str]], dictionary: Dictionary) -> Ragged:
    ids = [index for subwords in encoded for index in (*map(dictionary.index, subwords), EOS)]
    return Ragged(torch.tensor(ids), np.array([len(subwords) + 1 for subwords in encoded]))


def _changes(values: Sequence[Hashable]) -> np.ndarray:
    return np.array([before != value for before, value in pairwise(values)])
