"""Rounding sizes so that few distinct shapes occur.

oneDNN compiles a kernel for each shape of product that it meets, which costs as much as several
attention products and holds most of a megabyte. Tensor cores like the round sizes too.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_ROWS = 32


def _ladder(smallest: int) -> np.ndarray:
    """smallest × 1, 2, 3, 4, 6, 8, 12, ..."""
    return smallest * np.unique([factor << power for power in range(24) for factor in (1, 3)])


_COUNTS = np.union1d(_ladder(1), 5 << np.arange(1, 24))
_LENGTHS = _ladder(16)
_WINDOW_QUERIES = 32 << np.arange(16)
_WINDOW_KEYS = _ladder(64)
_GPU_LENGTHS = 64 << np.arange(0, 24, 2)


def _round_up(sizes: np.ndarray | int, ladder: np.ndarray) -> np.ndarray:
    return ladder[ladder.searchsorted(sizes)]


def round_count(sentences: int) -> int:
    return int(_round_up(sentences, _COUNTS))


def round_slots(sentences: int) -> int:
    """Up by at most an eighth. A search step has few kinds of product, so it can be fine."""
    unit = 1 << max(0, sentences.bit_length() - 4)
    return -(-sentences // unit) * unit


def round_length(tokens: int) -> int:
    return int(_round_up(tokens, _LENGTHS))


def with_spare_rows(x: Tensor) -> Tensor:
    """Packed states with rows of zeros added, up to a round number."""
    spare = -len(x) % _ROWS
    return F.pad(x, (0, 0, 0, spare)) if spare else x


@dataclass(frozen=True)
class Block:
    """Sentences that share one padded product: `count` of them, with room for so many tokens."""

    sentences: np.ndarray
    count: int
    queries: int
    keys: int


def plan_blocks(queries: np.ndarray, keys: np.ndarray, device: torch.device) -> list[Block]:
    """Group sentences, given how many queries and keys each has.

    Padding costs most on a CPU, so it gets many blocks. Launches cost most on a GPU.
    """
    if device.type != "cpu":
        classes = _round_up(np.maximum(queries, keys), _GPU_LENGTHS)
        groups = [np.flatnonzero(classes == size) for size in np.unique(classes)]
        return [
            Block(g, len(g), round_length(queries[g].max()), round_length(keys[g].max()))
            for g in groups
        ]
    if keys.sum() < 1.5 * queries.sum():  # sentences and their translations: square blocks
        rows = columns = _round_up(np.maximum(queries, keys), _LENGTHS)
    else:  # windows of several sentences
        rows, columns = _round_up(queries, _WINDOW_QUERIES), _round_up(keys, _WINDOW_KEYS)
    blocks = []
    for shape in sorted(set(zip(rows.tolist(), columns.tolist(), strict=True))):
        group = np.flatnonzero((rows == shape[0]) & (columns == shape[1]))
        blocks.append(Block(group, round_count(len(group)), *shape))
    return blocks


def one_block(sentences: np.ndarray, keys: np.ndarray) -> list[Block]:
    """These sentences in this order, for queries that come a step at a time."""
    return [Block(sentences, len(sentences), 1, round_length(keys.max()))]
