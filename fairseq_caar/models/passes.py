"""One pass of a model over a batch.

An architecture writes its decoder once, against `DecoderPass`. It then runs on whole target
sentences (`Forced`) and on the steps of a beam search (`Stepwise`) alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.data.batch import Batch, decoder_input, sentence_lengths
from fairseq_caar.modules.attention import AttentionMap, Places
from fairseq_caar.modules.beams import BeamMemorySight, Beams, BeamSelfSight, Prefix
from fairseq_caar.modules.embedding import EOS
from fairseq_caar.modules.memory import Memory, Window
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.modules.sight import PackedSight, Sight
from fairseq_caar.modules.transformer import Reading

T = TypeVar("T")

ENCODED = "encoded"  # in memory: the source states that the decoder reads

# Attention that can be asked for by name.
ALIGNMENT = "alignment"  # target to source, refined where CAAR is on
SOURCE_CONTEXT = "source_context"  # source to the earlier source sentences
TARGET_CONTEXT = "target_context"  # target to the earlier translations
# Of a model that joins a window into one sequence, whose tokens are the queries and the keys:
ENCODER = "encoder"  # self-attention, top layer
CROSS = "cross"  # top layer
DECODER = "decoder"  # self-attention, bottom layer


class Pass:
    """
    Attributes:
        sites: the attention that the caller wants to find in `maps` afterwards.
    """

    def __init__(self, batch: Batch, memory: Memory, sites: Collection[str] = ()) -> None:
        self.batch, self.memory, self.sites = batch, memory, sites
        self.maps: dict[str, AttentionMap] = {}

    def store(self, kind: str, states: Ragged) -> None:
        self.memory.store(kind, self.batch.ids, states)

    def recall(self, kind: str) -> Ragged:
        return self.memory.recall(kind, self.batch.ids)

    def window(self, kind: str, size: int, like: Tensor) -> Window:
        """The stored states, such as `like`, of up to `size` sentences before each."""
        return self.memory.window(kind, self.batch.earlier(size), like)

    def keep(self, site: str, attention: AttentionMap | None, places: Places | None = None) -> None:
        if attention is not None:
            self.maps[site] = replace(attention, places=places)


class DecoderPass(Pass, ABC):
    """
    Attributes:
        tokens, positions: the decoder's input, and each one's place in its sentence, [rows].
    """

    tokens: Tensor
    positions: Tensor

    def __init__(self, batch: Batch, memory: Memory, sites: Collection[str] = ()) -> None:
        super().__init__(batch, memory, sites)
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What is the same at every step of a search."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def reading(self, kind: str = ENCODED) -> Reading:
        """Each target token sees these states of its own sentence."""

        def read() -> Reading:
            states = self.recall(kind)
            return Reading(states.values, self.sight(states.lengths, states.values))

        return self.once(kind, read)

    @abstractmethod
    def sight(self, lengths: np.ndarray, like: Tensor, tokens: np.ndarray | None = None) -> Sight:
        """Each sentence's target tokens see a list of keys: see `PackedSight`."""

    @abstractmethod
    def own_sight(self, like: Tensor) -> Sight:
        """Each target token sees itself and the tokens before it."""

    @abstractmethod
    def local_sight(self, like: Tensor) -> Sight:
        """As `own_sight`, but where a target holds several sentences, only within each."""

    @abstractmethod
    def spread(self, key: Hashable, compute: Callable[[], Tensor]) -> Tensor:
        """A row for each sentence, repeated for each of its `tokens`."""


class Forced(DecoderPass):
    """All of `batch.target` at once."""

    def __init__(self, batch: Batch, memory: Memory, sites: Collection[str] = ()) -> None:
        super().__init__(batch, memory, sites)
        self.target = batch.reference
        self.tokens = decoder_input(self.target)
        self.positions = self.target.index(self.target.positions)

    def sight(self, lengths: np.ndarray, like: Tensor, tokens: np.ndarray | None = None) -> Sight:
        return PackedSight(self.target.lengths, lengths, like, tokens)

    def own_sight(self, like: Tensor) -> Sight:
        lengths = self.target.lengths
        return self.once("own sight", lambda: PackedSight(lengths, lengths, like, causal=True))

    def local_sight(self, like: Tensor) -> Sight:
        lengths = sentence_lengths(self.target.values)
        return PackedSight(lengths, lengths, like, causal=True)

    def spread(self, key: Hashable, compute: Callable[[], Tensor]) -> Tensor:
        return self.target.spread(compute())

    @classmethod
    def over_source(cls, run: Pass) -> "Forced":
        """For a layer that serves the decoder and, with the source tokens asking, the encoder."""
        return cls(replace(run.batch, target=run.batch.source), run.memory)


class Stepwise(DecoderPass):
    """One token for each beam at a time, in the order of the beams' slots.

    Args:
        prefix: target tokens that have been through the decoder before the search begins.
    """

    def __init__(
        self, batch: Batch, memory: Memory, beam_size: int, prefix: Prefix | None = None
    ) -> None:
        super().__init__(batch, memory)
        self.beams, self._prefix = Beams(len(batch), beam_size), prefix
        self._steps = int(batch.source.lengths.max())  # a guess

    def feed(self, tokens: Tensor) -> None:
        """Take the newest token of each beam, in the search's order."""
        self.tokens = self.beams.to_slots(tokens)
        self.positions = torch.full_like(self.tokens, self.beams.step)
        if (prefix := self._prefix) is not None:
            self.positions += self.spread(Prefix, lambda: self.batch.source.index(prefix.lengths))

    def sight(self, lengths: np.ndarray, like: Tensor, tokens: np.ndarray | None = None) -> Sight:
        return BeamMemorySight(self.beams, lengths, like, tokens)

    def own_sight(self, like: Tensor) -> Sight:
        sight = self.once(
            "own sight", lambda: BeamSelfSight(self.beams, like, self._steps, self._prefix)
        )
        sight.begin_step()
        return sight

    def local_sight(self, like: Tensor) -> Sight:
        sight = self.once("local sight", lambda: BeamSelfSight(self.beams, like, self._steps))
        sight.begin_step(forget=self.tokens == EOS)
        return sight

    def spread(self, key: Hashable, compute: Callable[[], Tensor]) -> Tensor:
        if key not in self.beams.shared:
            self.beams.shared[key] = compute().clone()  # slots are moved in place
        return self.beams.shared[key].repeat_interleave(self.beams.size, 0)

    def close(self) -> None:
        """Free the cache now: sights and beams refer to each other."""
        self.beams.shared.clear()
        self.beams.own.clear()
