"""Tokenised pairs, kept on disk between the passes so that memory does not grow with the corpus."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_caar.corpus.prepare.config import TRAIN
from fairseq_caar.corpus.prepare.ragged import Numbering, Ragged


@dataclass(frozen=True)
class Block:
    """Consecutive pairs of one split as word ids, with links and source tags if they have any."""

    split: str
    source: Ragged
    target: Ragged
    links: Ragged | None = None
    tags: Ragged | None = None

    @property
    def sides(self) -> tuple[Ragged, Ragged]:
        return self.source, self.target


class BlockStore:
    """The blocks of all splits, and the words that their ids stand for in both languages."""

    def __init__(self, folder: Path) -> None:
        self.words = Numbering()
        self.tags = Numbering()
        self.aligned_splits: set[str] = set()
        self._folder = folder
        self.splits: list[str] = []  # of each block

    def __iter__(self) -> Iterator[Block]:
        return map(self.load, range(len(self.splits)))

    def append(self, block: Block) -> None:
        self.splits.append(block.split)
        self.replace(len(self.splits) - 1, block)

    def replace(self, index: int, block: Block) -> None:
        if block.links is not None:
            self.aligned_splits.add(block.split)
        arrays: dict[str, Any] = {}
        for name, part in vars(block).items():
            if isinstance(part, Ragged):
                arrays |= {name: part.values, f"{name}_lengths": part.lengths}
        np.savez(content := io.BytesIO(), **arrays)  # on a full disk, older NumPy leaves it open
        (self._folder / f"{index}.npz").write_bytes(content.getvalue())

    def of_split(self, split: str) -> Iterator[Block]:
        return (self.load(index) for index, name in enumerate(self.splits) if name == split)

    def count_words(self) -> tuple[np.ndarray, np.ndarray]:
        """How often each word occurs in training, and whether it occurs at all, [side, word]."""
        counts = np.zeros((2, len(self.words)), np.int64)
        occurs = np.zeros(counts.shape, bool)
        for block in self:
            for side, rows in enumerate(block.sides):
                occurs[side][rows.values] = True
                if block.split == TRAIN:
                    np.add.at(counts[side], rows.values, 1)
        return counts, occurs

    def load(self, index: int) -> Block:
        with np.load(self._folder / f"{index}.npz") as file:
            parts = {name: Ragged(file[name], file[f"{name}_lengths"]) for name in file.files[::2]}
        return Block(self.splits[index], **parts)
