"""How CAAR and its context layers join a sentence-level model, Transformer or LSTM."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Optional

import numpy as np
import torch
from omegaconf import DictConfig
from torch import Tensor, nn

from fairseq_caar.checkpoints.loading import Checkpoint
from fairseq_caar.corpus.signals import DOMAIN, NO_LABEL, TAGS, VECTORS, Signals
from fairseq_caar.errors import InputError
from fairseq_caar.models.options import Role, changed_options, flag, option
from fairseq_caar.models.passes import (
    ENCODED,
    SOURCE_CONTEXT,
    TARGET_CONTEXT,
    DecoderPass,
    Forced,
    Pass,
)
from fairseq_caar.models.signals import SignalModel, annotation
from fairseq_caar.modules.caar import Caar, CaarOptions
from fairseq_caar.modules.context import ContextLayer
from fairseq_caar.modules.memory import NO_SENTENCE, Window
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.modules.selection import Selector
from fairseq_caar.modules.sight import PackedSight, Sight
from fairseq_caar.modules.signals import Labels, Signal, Vectors

logger = logging.getLogger(__name__)

CAAR_DEFAULTS = {"context_size": 3, "context_side": "source"}
READ = "read"  # in memory: which sentences of its dynamic window each reads, nearest first

_SUMMARY = "summary"
_LONG_WINDOW = 16
_OF_THE_MODULE = (
    "no_phrase_context",
    "no_gate",
    "caar_kernel_size",
    "refinement_exponent",
    "relevance_rank",
)


@dataclass
class CaarConfig:
    no_caar: Optional[bool] = option(False, Role.TRAINING, "ablation: no CAAR module")
    no_phrase_context: Optional[bool] = option(False, Role.TRAINING, "ablation: no convolution")
    no_refinement: Optional[bool] = option(
        False, Role.TRAINING, "ablation: no re-weighting, which computes what --no-caar does"
    )
    no_gate: Optional[bool] = option(False, Role.TRAINING, "ablation: the refined context only")
    no_context_encoder: Optional[bool] = option(
        False, Role.TRAINING, "ablation: no attention to the earlier source sentences"
    )
    caar_kernel_size: Optional[int] = option(3, Role.METHOD, "width of the phrase convolution", 1)
    refinement_exponent: Optional[float] = option(1.0, Role.METHOD, "exponent on relevance", 0)
    relevance_rank: Optional[int] = option(
        0, Role.METHOD, "rank of a bilinear term in the relevance; 0 is the literal formula", 0
    )
    context_layers: Optional[int] = option(
        1, Role.METHOD, "attention layers over the earlier source sentences", 1
    )
    use_tags: Optional[bool] = option(False, Role.METHOD, "read the data's part-of-speech tags")
    use_domains: Optional[bool] = option(False, Role.METHOD, "read the data's domain labels")
    domain_dropout: Optional[float] = option(
        0.2, Role.TRAINING, "share of training without its domain label, so that none is needed", 0
    )
    use_language_model: Optional[bool] = option(
        False, Role.METHOD, "read the language model's vectors that the data holds"
    )
    dynamic_window: Optional[int] = option(
        0,
        Role.METHOD,
        f"pick so many sentences to read, out of --context-size (then {_LONG_WINDOW} by default)",
        0,
    )


@dataclass(frozen=True)
class Widths:
    """Of the encoder's states, the decoder's, what attention returns, and the features."""

    source: int
    state: int
    value: int
    features: int
    source_heads: int
    target_heads: int


class CaarModel(SignalModel):
    """The CAAR side of an architecture, which puts it before its backbone among its bases."""

    method = "caar"

    def add_caar(self, cfg: DictConfig, widths: Widths, layers: Sequence[int]) -> None:
        """Build the modules that the ablation flags leave, CAAR in the given decoder layers."""
        changed = changed_options(cfg, CaarConfig, self.defaults)
        if cfg.no_refinement and not cfg.no_caar:
            logger.info(
                "--no-refinement: the gate would mix two equal vectors, so this model is the same "
                "as --no-caar"
            )
        if cfg.no_caar or cfg.no_refinement:
            layers = []
            for name in changed.intersection(_OF_THE_MODULE):
                logger.warning(f"{flag(name)} has no effect without the CAAR module")
        if "domain_dropout" in changed and not cfg.use_domains:
            logger.warning("--domain-dropout has no effect without --use-domains")
        options = CaarOptions(
            kernel_size=0 if cfg.no_phrase_context else cfg.caar_kernel_size,
            gate=not cfg.no_gate,
            exponent=cfg.refinement_exponent,
            rank=cfg.relevance_rank,
            discourse=cfg.context_size > 0,
        )
        self.caar = nn.ModuleDict(
            {str(n): Caar(widths.source, widths.state, widths.value, options) for n in layers}
        )
        self.aligned_by_default = bool(layers)
        self.source_context = self.target_context = None
        self.further_context = nn.ModuleList()
        if cfg.context_size and not cfg.no_context_encoder:
            new_layer = partial(ContextLayer, widths.source, widths.source_heads, cfg.dropout)
            self.source_context = new_layer()
            self.further_context.extend(new_layer() for _ in range(cfg.context_layers - 1))
        elif cfg.context_layers > 1:
            logger.warning("--context-layers has no effect without the context encoder")
        if cfg.context_size and cfg.context_side == "both":
            self.target_context = ContextLayer(widths.features, widths.target_heads, cfg.dropout)
        self._sees_source = bool(cfg.context_size and (layers or self.source_context))
        self.selector = _selector(cfg, widths.source)
        self.signals, self._source_width = nn.ModuleDict(), widths.source

    @staticmethod
    def signal_kinds(cfg: DictConfig) -> list[str]:
        flags = {TAGS: "use_tags", DOMAIN: "use_domains", VECTORS: "use_language_model"}
        return [kind for kind, name in flags.items() if cfg[name]]

    def add_signals(self, signals: Signals) -> None:
        width = self._source_width
        added: dict[str, Signal] = {k: Labels(len(v), width) for k, v in signals.labels.items()}
        if signals.language_model:
            added[VECTORS] = Vectors(signals.language_model.width, width, self.cfg.dropout)
        self.signals = nn.ModuleDict(added)
        for caar in self.refined_layers().values():
            for kind, signal in added.items():
                caar.aggregation.add_signal(kind, signal.width)

    @classmethod
    def resolve_options(cls, cfg: DictConfig, start: Checkpoint | None, resuming: bool) -> None:
        newly_dynamic = cfg.get("dynamic_window") and not (
            start and start.options.get("dynamic_window")
        )
        if newly_dynamic and cfg.context_size is None:
            cfg.context_size = _LONG_WINDOW
        super().resolve_options(cfg, start, resuming)

    def run_length(self, sentence_tokens: float) -> int:
        if self.selector is None:
            return super().run_length(sentence_tokens)
        # Four long windows would fill a batch with one document.
        return max(4 * self.selector.count, 2 * self.context_size) + 1

    @property
    def attention_sites(self) -> list[str]:
        layers = {SOURCE_CONTEXT: self.source_context, TARGET_CONTEXT: self.target_context}
        return [*super().attention_sites, *(site for site, layer in layers.items() if layer)]

    def refined_layers(self) -> dict[int, Caar]:
        return {int(n): module for n, module in self.caar.items() if isinstance(module, Caar)}

    def store_source(self, run: Pass, states: Ragged) -> None:
        """Add signals and earlier sentences to the encoder's states; store what is read later."""
        features, discourse = {}, None
        for kind, signal in self.signals.items():
            assert isinstance(signal, Signal)
            features[kind] = signal(self._signal_input(run, kind), states)
            states = signal.add_to(states, features[kind])
        if self._sees_source:
            states, window = self._read_earlier_sources(run, states)
            discourse = window.mean() if self.caar else None
        run.store(ENCODED, states)
        for n, caar in self.refined_layers().items():
            run.store(relevance_kind(n), caar.source_terms(states, discourse, features))

    def _signal_input(self, run: Pass, kind: str) -> Ragged:
        given, batch = annotation(run, kind), run.batch
        if kind != DOMAIN or not self.training:
            return given
        # A whole run loses its label, or the context would give it away.
        hidden = batch.random().random(len(batch) + 1) < self.cfg.domain_dropout
        hidden = given.index(hidden[np.cumsum(batch.positions == 0)])
        return given.like(given.values.masked_fill(hidden, NO_LABEL))

    def _read_earlier_sources(self, run: Pass, states: Ragged) -> tuple[Ragged, Window]:
        layer, x, scores = self.source_context, states.values, None
        run.store(SOURCE_CONTEXT, states.like(layer.norm(x)) if layer else states)
        if self.selector is not None:
            own = self.selector.summaries(states)
            run.store(_SUMMARY, own)
            selection = self.selector(
                own.values, run.window(_SUMMARY, self.context_size, own.values)
            )
            run.store(READ, Ragged.one_each(torch.from_numpy(selection.read)))
            x, scores = x + states.spread(selection.gist).to(x.dtype), selection.scores
        window = self._window(run, SOURCE_CONTEXT, self.context_size, x)
        if layer:
            sight = PackedSight(states.lengths, window.lengths, x, window.tokens)
            x, attention = layer(x, window, sight, SOURCE_CONTEXT in run.sites, scores)
            run.keep(SOURCE_CONTEXT, attention, attention and window.places(states))
            # All read the same states, or each would reach a window further back.
            for further in self.further_context:
                x = further(x, window, sight, scores=scores)[0]
        return states.like(x), window

    def _window(self, run: Pass, kind: str, size: int, like: Tensor) -> Window:
        """A sentence that is not read leaves its slot empty, so a slot stays a distance."""
        ids = run.batch.earlier(size)
        if self.selector is not None:
            ids = np.where(run.recall(READ).values.numpy()[:, :size], ids, NO_SENTENCE)
        return run.memory.window(kind, ids, like)

    def read_earlier_translations(self, run: DecoderPass, features: Tensor) -> Tensor:
        """The target-side context layer, on top of the decoder."""
        layer = self.target_context
        if layer is None:
            return features
        if isinstance(run, Forced):
            states = layer.norm(features) + self.written(run, features)
            run.store(TARGET_CONTEXT, run.target.like(states))

        def look() -> tuple[Window, Sight]:
            window = self._window(run, TARGET_CONTEXT, self.target_context_size, features)
            return window, run.sight(window.lengths, features, window.tokens)

        window, sight = run.once(layer, look)
        features, attention = layer(features, window, sight, TARGET_CONTEXT in run.sites)
        run.keep(TARGET_CONTEXT, attention, attention and window.places(run.batch.reference))
        return features


def _selector(cfg: DictConfig, width: int) -> Selector | None:
    if not cfg.dynamic_window or not cfg.context_size:
        return None
    if cfg.no_context_encoder:
        raise InputError(
            "--dynamic-window picks for the context encoder; drop --no-context-encoder"
        )
    if cfg.dynamic_window >= cfg.context_size:
        raise InputError(
            f"--dynamic-window {cfg.dynamic_window} would read all of --context-size "
            f"{cfg.context_size}; raise that, or leave it out for {_LONG_WINDOW}"
        )
    return Selector(width, cfg.dynamic_window)


def relevance_kind(layer: int) -> str:
    """In memory: `Caar.source_terms` for one decoder layer."""
    return f"relevance {layer}"
