"""Transformers that read a window of sentences as one sequence, and so encode each several times.

The end-of-sentence token is also the separator, so the dictionary stays as it is, and a
sentence-level model knows from the start how to end a sentence.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch
from fairseq.data import Dictionary
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.data.batch import EARLIER, INTACT, UNSCORED, Batch, sentence_lengths
from fairseq_caar.data.windows import Windows
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import Prediction
from fairseq_caar.models.passes import (
    ALIGNMENT,
    CROSS,
    DECODER,
    ENCODED,
    ENCODER,
    DecoderPass,
    Forced,
    Pass,
    Stepwise,
)
from fairseq_caar.models.transformer import Transformer
from fairseq_caar.modules.attention import Places
from fairseq_caar.modules.beams import Prefix
from fairseq_caar.modules.memory import Memory
from fairseq_caar.modules.ragged import Ragged, spans
from fairseq_caar.modules.sight import PackedSight, Sight

SOURCE_TOKENS = "source tokens"  # in memory
_TARGET_TOKENS = "target tokens"


@dataclass(frozen=True)
class _Plan:
    """The `rows` of a batch that are predicted, and which members of the windows they are."""

    rows: np.ndarray
    windows: Windows
    own: np.ndarray

    def tokens(self, members: Ragged) -> np.ndarray:
        """Where the predicted sentences' tokens stand among those of all members."""
        return spans(members.starts[self.own], members.lengths[self.own])


class JoinedTransformer(Transformer):
    """
    Attributes:
        random_context: in training, each window gets from 0 to `context_size` earlier sentences.
        context_discount: in training, the weight of the loss on a window's earlier sentences.
    """

    needs_long_runs = True  # a window's length decides the positions of its tokens
    random_context = False
    context_discount = 0.0

    def __init__(self, cfg: DictConfig, source: Dictionary, target: Dictionary) -> None:
        if cfg.encoder_learned_pos or cfg.decoder_learned_pos:
            raise InputError(f"{cfg._name} needs sinusoidal positions, which reach past a sentence")
        super().__init__(cfg, source, target, sentences=cfg.context_size + 1)

    def set_context(self, size: int | None, side: str | None) -> None:
        if size and size > self.cfg.context_size > 0:
            raise InputError(
                f"this model was trained on windows with {self.cfg.context_size} earlier "
                "sentences, and cannot read longer ones; lower --context-size"
            )
        if self.translates_windows and side == "source":
            raise InputError("this model translates whole windows; leave --context-side out")
        super().set_context(size, side)

    @property
    def attention_sites(self) -> list[str]:
        return [ALIGNMENT, ENCODER, CROSS, DECODER]

    def max_decoder_positions(self) -> int:
        sentences = self.cfg.context_size + 1 if self.translates_windows else 1
        return sentences * super().max_decoder_positions()

    def encode(self, run: Pass) -> None:
        """A window is encoded only when it is decoded, so that few are held at a time."""
        run.store(SOURCE_TOKENS, run.batch.annotations.get(INTACT, run.batch.source))

    def encode_windows(self, run: Pass, lengths: np.ndarray) -> Tensor:
        """The states of `run.batch.source`, whose windows hold sentences of these lengths."""
        source, site = run.batch.source, ("self", self.cfg.encoder_layers - 1)
        x = self.encoder.embed(source.values, source.index(source.positions))
        sight = PackedSight(source.lengths, source.lengths, x)
        x, maps = self.encoder(x, sight, keep_maps=[site] if ENCODER in run.sites else [])
        run.keep(ENCODER, maps.get(site))
        return x

    def decode(self, run: DecoderPass) -> Tensor:
        x = self.decoder.embed(run.tokens, run.positions)
        return self.decode_windows(run, x, run.own_sight(x))

    def decode_windows(self, run: DecoderPass, x: Tensor, sight: Sight) -> Tensor:
        sites = {CROSS: ("cross", self.alignment_layer), DECODER: ("self", 0)}
        wanted = [sites[name] for name in sites if name in run.sites]
        x, maps = self.decoder(x, sight, run.reading(), keep_maps=wanted)
        for name, site in sites.items():
            run.keep(name, maps.get(site))
        return x

    def _plan(self, batch: Batch) -> _Plan:
        rows, earlier = np.arange(len(batch)), np.minimum(batch.positions, self.context_size)
        sizes = batch.random().integers(self.context_size + 1, size=len(batch))
        if UNSCORED in batch.annotations:
            rows = np.flatnonzero(batch.annotations[UNSCORED].values.cpu().numpy() == 0)
        elif self.training and self.translates_windows:
            # All sentences of a window count, so windows need not overlap; their cuts move.
            earlier = batch.positions % (
                1 + (sizes[0] if self.random_context else self.context_size)
            )
            ends = np.append(earlier[1:] == 0, True)
            return _Plan(rows, Windows.ending_at(batch.ids[ends], earlier[ends]), rows)
        elif self.training and self.random_context:
            earlier = np.minimum(earlier, sizes)
        windows = Windows.ending_at(batch.ids[rows], earlier[rows])
        return _Plan(rows, windows, windows.last)

    def _encode(
        self, batch: Batch, memory: Memory, plan: _Plan, sites: Collection[str] = ()
    ) -> tuple[Pass, Ragged]:
        """A pass whose sentences are the windows, encoded, and the windows' members."""
        windows, members = plan.windows, memory.recall(SOURCE_TOKENS, plan.windows.ids)
        if INTACT in batch.annotations:  # CoWord dropout hides words of the current sentence only
            members.values[members.index(plan.tokens(members))] = batch.source.select(
                plan.rows
            ).values
        ids = windows.ids[windows.last]
        joined = Batch(ids, np.zeros_like(ids), windows.join(members))
        # Candidates for one sentence share its window, which is encoded once.
        first = np.arange(len(ids)) if sites else np.sort(np.unique(ids, return_index=True)[1])
        run = Pass(joined.select(first), Memory(), sites)
        states = self.encode_windows(run, members.lengths[np.isin(windows.owners, first)])
        run.store(ENCODED, run.batch.source.like(states))
        run.batch = joined
        return run, members

    def _targets(self, batch: Batch, memory: Memory, plan: _Plan) -> tuple[_Plan, Ragged]:
        """The target side's plan, and its windows' members."""
        current = batch.reference.select(plan.rows)
        self.remember(batch, memory)
        if not self.target_context_size:
            alone = Windows.ending_at(batch.ids[plan.rows], np.zeros_like(plan.rows))
            return _Plan(plan.rows, alone, alone.last), current
        if EARLIER in batch.annotations:
            pairs = zip(batch.annotations[EARLIER].split(), current.split(), strict=True)
            tokens = torch.cat([part for pair in pairs for part in pair])
            return plan, Ragged(tokens, sentence_lengths(tokens))
        members = list(memory.recall(_TARGET_TOKENS, plan.windows.ids).split())
        for member, sentence in zip(plan.own, current.split(), strict=True):
            members[member] = sentence  # candidates share an id, but not a target
        return plan, Ragged.join(members)

    def predict(self, batch: Batch, memory: Memory, sites: Collection[str] = ()) -> Prediction:
        plan = self._plan(batch)
        encoding, sources = self._encode(batch, memory, plan, sites)
        target_plan, targets = self._targets(batch, memory, plan)
        joined = replace(encoding.batch, target=target_plan.windows.join(targets))
        run = Forced(joined, encoding.memory, {*sites, CROSS} if ALIGNMENT in sites else sites)
        features, current = self.decode(run), target_plan.tokens(targets)

        maps, source_side, target_side = {}, (plan, sources), (target_plan, targets)
        for site, attention in (encoding.maps | run.maps).items():
            queries = source_side if site == ENCODER else target_side
            keys = target_side if site == DECODER else source_side
            maps[site] = replace(attention, places=self._places(len(batch), queries, keys))
        if ALIGNMENT in sites:
            repeats = targets.lengths[target_plan.own]
            first = plan.windows.offsets(sources)[plan.own].repeat(repeats)
            counts = sources.lengths[plan.own].repeat(repeats)
            maps[ALIGNMENT] = maps[CROSS].cropped(current, first, counts)

        index = targets.index(current)
        if self.training and self.context_discount:
            weights = features.new_full((len(features),), self.context_discount)
            weights = weights.index_fill(0, index, 1)
            return Prediction(run.target.like(features), targets.values, maps, weights)
        own = Ragged(features.index_select(0, index), targets.lengths[target_plan.own])
        return Prediction(own, targets.values[index], maps)

    def _places(
        self, rows: int, queries: tuple[_Plan, Ragged], keys: tuple[_Plan, Ragged]
    ) -> Places:
        plan, members = keys
        first_query, counts = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        first_key = np.full((rows, 1 + self.context_size), -1)
        first_query[plan.rows] = queries[1].starts[queries[0].own]
        first_key[plan.rows] = plan.windows.first_keys(members, plan.own, self.context_size)
        counts[plan.rows] = plan.windows.join(members).lengths[plan.windows.owners[plan.own]]
        return Places(first_query, first_key, counts)

    def start(self, batch: Batch, memory: Memory, beam_size: int) -> Stepwise:
        """Encode the windows and, with target context, run the decoder over the earlier part."""
        plan = self._plan(batch)
        encoding, _ = self._encode(batch, memory, plan)
        rows = np.flatnonzero(plan.windows.counts > 1)
        if self.translates_windows or not self.target_context_size or not len(rows):
            return Stepwise(encoding.batch, encoding.memory, beam_size)
        earlier = Windows.ending_at(batch.ids[rows] - 1, plan.windows.counts[rows] - 2)
        target = earlier.join(memory.recall(_TARGET_TOKENS, earlier.ids))
        run = Forced(replace(encoding.batch.select(rows), target=target), encoding.memory)
        lengths = np.zeros(len(batch), np.int64)
        lengths[rows] = target.lengths
        x = self.decoder.embed(run.tokens, run.positions)
        prefix = Prefix(lengths, x)
        self.decode_windows(run, x, prefix)
        return Stepwise(encoding.batch, encoding.memory, beam_size, prefix)

    def remember(self, batch: Batch, memory: Memory) -> None:
        memory.store(_TARGET_TOKENS, batch.ids, batch.reference)
