"""`transformer_han`: hierarchical attention over earlier sentences, or over a paragraph."""

from dataclasses import dataclass
from typing import Optional

import numpy as np
from fairseq.data import Dictionary
from fairseq.models import register_model
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.data.batch import LONGEST_PARAGRAPH, paragraph_places
from fairseq_caar.errors import InputError
from fairseq_caar.models.options import Role, option
from fairseq_caar.models.passes import ENCODED, DecoderPass, Forced, Pass
from fairseq_caar.models.transformer import Transformer, TransformerOptions
from fairseq_caar.modules.hierarchy import (
    HierarchicalAttention,
    ParagraphAttention,
    ParagraphEncoder,
)
from fairseq_caar.modules.ragged import spans
from fairseq_caar.modules.sight import Sight

_SIDES = {"encoder": "source", "decoder": "both", "both": "both", "paragraph": "source"}
_SOURCE, _TARGET, _SEGMENTS = "source words", "target words", "segment vectors"  # in memory


@dataclass
class HanConfig(TransformerOptions):
    han_site: Optional[str] = option(
        None,
        Role.METHOD,
        "encoder, decoder, both, or paragraph for the variant that reads a whole paragraph "
        "(default: encoder, or both with --context-side both)",
    )


@register_model("transformer_han", dataclass=HanConfig)
class TransformerHan(Transformer):
    method = "han"
    defaults = {"context_size": 3, "context_side": None}

    def __init__(self, cfg: DictConfig, source: Dictionary, target: Dictionary) -> None:
        cfg.han_site = site = cfg.han_site or ("both" if cfg.context_side == "both" else "encoder")
        if site not in _SIDES:
            raise InputError(f"--han-site {site}: use one of {', '.join(_SIDES)}")
        if cfg.context_side not in (None, _SIDES[site]):
            raise InputError(f"--han-site {site} goes with --context-side {_SIDES[site]}")
        cfg.context_side = _SIDES[site]
        super().__init__(cfg, source, target)
        encoder, decoder = self.encoder.shape, self.decoder.shape
        self.source_hierarchy = self.target_hierarchy = None
        if not cfg.context_size:
            return
        if site in ("encoder", "both"):
            self.source_hierarchy = HierarchicalAttention(encoder.width, encoder.heads, cfg.dropout)
        if site in ("decoder", "both"):
            self.target_hierarchy = HierarchicalAttention(decoder.width, decoder.heads, cfg.dropout)
        if site == "paragraph":
            self.reads_paragraphs = True
            self.paragraph_encoder = ParagraphEncoder(encoder, LONGEST_PARAGRAPH)
            self.paragraph_attention = ParagraphAttention(
                decoder.width, decoder.heads, encoder.width, cfg.dropout
            )

    def encode(self, run: Pass) -> None:
        batch, states = run.batch, self.encode_sentences(run.batch.source)
        if self.source_hierarchy:
            run.store(_SOURCE, states)
            asking = Forced.over_source(run)
            states = states.like(
                _read(self.source_hierarchy, asking, _SOURCE, self.context_size, states.values)
            )
        if self.reads_paragraphs:
            begins = (batch.positions == 0) | (self.context_size == 0)
            if batch.may_begin is not None:
                begins |= batch.may_begin
            run.store(_SEGMENTS, self.paragraph_encoder(states, paragraph_places(begins)))
        run.store(ENCODED, states)

    def decode(self, run: DecoderPass) -> Tensor:
        x = self.decode_sentences(run)
        if self.reads_paragraphs:
            return self.paragraph_attention(x, run.reading(_SEGMENTS))
        if self.target_hierarchy is None:
            return x
        if isinstance(run, Forced):
            run.store(_TARGET, run.target.like(x + self.written(run, x)))
        return _read(self.target_hierarchy, run, _TARGET, self.target_context_size, x)


def _read(
    layer: HierarchicalAttention, run: DecoderPass, kind: str, size: int, x: Tensor
) -> Tensor:
    """Run the layer over the stored states of up to `size` earlier sentences."""
    if not size:
        return x

    def look() -> tuple[Tensor, list[Sight], np.ndarray]:
        window = run.window(kind, size, x)
        first, lengths = window.sentences.starts[window.rows], window.sentences.lengths[window.rows]
        slots = zip(first.T, lengths.T, strict=True)
        sights = [run.sight(count, x, spans(start, count)) for start, count in slots]
        return window.sentences.values, sights, window.rows > 0

    words, sights, present = run.once(layer, look)
    return layer(x, words, sights, run.spread(layer, lambda: run.batch.source.index(present)))
