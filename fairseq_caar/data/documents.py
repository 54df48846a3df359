"""A split's sentences with their document boundaries."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from fairseq.data import FairseqDataset
from torch import Tensor

from fairseq_caar.data.batch import Batch, paragraph_places, positions_in_runs
from fairseq_caar.modules.embedding import UNK
from fairseq_caar.modules.ragged import Ragged


class Sentences(Protocol):
    """One tensor for each sentence, as fairseq's indexed datasets give."""

    def __getitem__(self, index: int) -> Tensor: ...


class DocumentDataset(FairseqDataset):
    """An item is only its index: `collater` reads the sentences and finds the runs among them.

    Args:
        name: what to call the data in a message.
        source_sizes, target_sizes: the number of tokens of each sentence.
        document_starts: the index of each document's first sentence.
        annotations: see `Batch`.
    """

    for_training = False  # short shuffled runs, rather than whole documents in order
    begins_paragraph: np.ndarray | None = None  # see `keep_paragraphs`
    references: list[str] | None = None  # the target side as it was written
    constraints: Tensor | None = None  # fairseq-interactive's, a row for each sentence

    def __init__(
        self,
        name: str,
        source: Sentences,
        source_sizes: np.ndarray,
        document_starts: np.ndarray,
        target: Sentences | None = None,
        target_sizes: np.ndarray | None = None,
        annotations: Mapping[str, Sentences] | None = None,
    ) -> None:
        self.name = name
        self.src, self.tgt = source, target  # fairseq-generate knows them by these names
        self.source_sizes = np.asarray(source_sizes, np.int64)
        self.target_sizes = np.zeros_like(self.source_sizes)
        if target_sizes is not None:
            self.target_sizes[:] = target_sizes
        self.sizes = np.maximum(self.source_sizes, self.target_sizes)
        self.begins_document = np.zeros(len(self), bool)
        self.begins_document[document_starts] = True
        self.annotations = dict(annotations or {})

    def __len__(self) -> int:
        return len(self.source_sizes)

    def __getitem__(self, index: int) -> int:
        return index

    def keep_paragraphs(self, starts: np.ndarray | None) -> None:
        """Put whole paragraphs into batches. Without `starts`, a document is one paragraph."""
        begins = self.begins_document.copy()
        if starts is not None:
            begins[starts] = True
        self.begins_paragraph = paragraph_places(begins)[:, 0] == 0

    def run_begins(self, indices: np.ndarray) -> np.ndarray:
        """Which of these sentences do not directly follow the one before, in one document."""
        return self.begins_document[indices] | (np.diff(indices, prepend=-2) != 1)

    def batch(self, indices: Sequence[int] | np.ndarray) -> Batch:
        ids = np.asarray(indices, np.int64)
        rows, begins, paragraphs = ids.tolist(), self.run_begins(ids), None
        if self.begins_paragraph is not None:
            paragraphs = paragraph_places(begins | self.begins_paragraph[ids])

        def read(sentences: Sentences) -> Ragged:
            return Ragged.join([sentences[index] for index in rows])

        return Batch(
            ids,
            positions_in_runs(begins),
            _as_text(read(self.src)),
            None if self.tgt is None else _as_text(read(self.tgt)),
            {name: read(values) for name, values in self.annotations.items()},
            paragraphs,
        )

    def collater(self, samples: list[int]) -> dict[str, Any]:
        if not samples:  # a rank with nothing left to do
            return {}
        sample = self.batch(samples).sample()
        if self.references is not None:
            sample["references"] = [self.references[index] for index in samples]
        if self.constraints is not None:
            sample["constraints"] = self.constraints[sample["id"]]
        return sample


def _as_text(sentences: Ragged) -> Ragged:
    """fairseq's own tools take a written `</s>` or `<pad>` for the symbol. It becomes `<unk>`."""
    tokens, ends = sentences.values.clamp(min=UNK), sentences.lengths.cumsum() - 1
    tokens[ends] = sentences.values[ends]
    return sentences.like(tokens)
