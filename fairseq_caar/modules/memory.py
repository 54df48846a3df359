"""The states of sentences, kept for the later sentences that may see them."""

import pickle
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from fairseq_caar.modules.attention import Places
from fairseq_caar.modules.ragged import Ragged, spans

NO_SENTENCE = -1


@dataclass(frozen=True)
class Window:
    """What each sentence of a batch may see of other sentences.

    Attributes:
        sentences: every sentence that is seen, once, after an empty one of one zero state. Each
            window begins with that state, so attention always has somewhere to look.
        rows: each window's sentences, as rows of `sentences`, [batch, slots]; 0 in an empty slot.
    """

    sentences: Ragged
    rows: np.ndarray

    @property
    def _spans(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.pad(self.rows, ((0, 0), (1, 0)))
        lengths = np.where(rows > 0, self.sentences.lengths[rows], 0)
        lengths[:, 0] = 1
        return self.sentences.starts[rows], lengths

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each window."""
        return self._spans[1].sum(1)

    @property
    def tokens(self) -> np.ndarray:
        """The tokens of all windows in turn, as rows of `sentences.values`."""
        first, lengths = self._spans
        return spans(first.ravel(), lengths.ravel())

    @property
    def slots(self) -> np.ndarray:
        """For each of `tokens`, its sentence's slot counted from 1; 0 for the zero state."""
        lengths = self._spans[1]
        return np.repeat(np.tile(np.arange(lengths.shape[1]), len(lengths)), lengths.ravel())

    def places(self, queries: Ragged) -> Places:
        """For attention from `queries` to these windows, whose slots run from the nearest."""
        lengths = self._spans[1]
        first = np.where(lengths > 0, lengths.cumsum(1) - lengths, -1)
        first[:, 0] = -1  # the zero state stands where the sentence itself would
        return Places(queries.starts, first, lengths.sum(1))

    def mean(self) -> Tensor:
        """The mean of the mean states of each window's sentences, [batch, width]; 0 if empty."""
        means = self.sentences.means()[self.sentences.index(self.rows)]
        counts = self.sentences.index(np.maximum((self.rows > 0).sum(1, keepdims=True), 1))
        return means.sum(1) / counts


class Memory:
    """States by kind and sentence id.

    A training batch has a memory of its own. In validation and translation one memory lasts from
    batch to batch, which is why no sentence is encoded twice.
    """

    def __init__(self) -> None:
        self._states: defaultdict[str, dict[int, Tensor]] = defaultdict(dict)

    def store(self, kind: str, ids: np.ndarray, states: Ragged) -> None:
        self._states[kind].update(zip(ids.tolist(), states.split(), strict=True))

    def recall(self, kind: str, ids: np.ndarray) -> Ragged:
        states = self._states[kind]
        return Ragged.join([states[id] for id in ids.tolist()])

    def window(self, kind: str, ids: np.ndarray, like: Tensor) -> Window:
        """The windows `ids`, [batch, slots], where `NO_SENTENCE` marks an empty slot.

        Args:
            like: states of the same width, type and device, since none may be stored yet.
        """
        seen = np.unique(ids[ids != NO_SENTENCE])
        states = self._states[kind]
        zero = like.new_zeros(1, like.size(1))
        sentences = Ragged.join([zero, *(states[id] for id in seen.tolist())])
        return Window(sentences, np.where(ids == NO_SENTENCE, 0, np.searchsorted(seen, ids) + 1))

    def save(self) -> bytes:
        """For `restore`, in this process or a copy of it."""
        kinds = self._states.items()
        return pickle.dumps({kind: {id: x.clone() for id, x in own.items()} for kind, own in kinds})

    def restore(self, saved: bytes) -> None:
        self._states = defaultdict(dict, pickle.loads(saved))

    def keep_only(self, ids: np.ndarray) -> None:
        """Forget every other sentence."""
        kept = set(ids.tolist())
        for kind, states in self._states.items():
            self._states[kind] = {id: states[id] for id in kept & states.keys()}
