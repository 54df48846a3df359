"""`lstm_caar`: RNNsearch with CAAR on its one attention layer."""

from dataclasses import dataclass
from functools import partial
from typing import Optional

import numpy as np
import torch
from fairseq.data import Dictionary
from fairseq.models import register_model
from omegaconf import DictConfig
from torch import Tensor, nn

from fairseq_caar.compute.attention import attention_scores, weighted_sum
from fairseq_caar.compute.linear import Linear
from fairseq_caar.compute.recurrence import step_attention
from fairseq_caar.compute.shapes import one_block
from fairseq_caar.errors import InputError
from fairseq_caar.models.caar import CAAR_DEFAULTS, CaarConfig, CaarModel, Widths, relevance_kind
from fairseq_caar.models.options import DocumentModelConfig, Role, Same, option
from fairseq_caar.models.passes import ALIGNMENT, ENCODED, DecoderPass, Forced, Pass, Stepwise
from fairseq_caar.modules.attention import AttentionMap, Read
from fairseq_caar.modules.embedding import PAD
from fairseq_caar.modules.layout import Layout
from fairseq_caar.modules.lstm import LstmDecoder, LstmEncoder, LstmShape, LstmSteps, TimeMajor
from fairseq_caar.modules.ragged import Ragged

_FINAL = "final states"
_CONTEXT_HEADS = 4


@dataclass
class LstmCaarConfig(CaarConfig, DocumentModelConfig):
    encoder_hidden_size: Optional[int] = option(
        Same("encoder_embed_dim"), Role.SIZE, "encoder state width", 1
    )
    decoder_hidden_size: Optional[int] = option(
        Same("decoder_embed_dim"), Role.SIZE, "decoder state width", 1
    )
    decoder_out_embed_dim: Optional[int] = option(
        Same("decoder_embed_dim"), Role.SIZE, "output embedding width", 1
    )
    encoder_bidirectional: Optional[bool] = option(False, Role.SIZE, "read the source both ways")
    encoder_dropout_in: Optional[float] = option(Same("dropout"), Role.TRAINING, "on embeddings", 0)
    encoder_dropout_out: Optional[float] = option(Same("dropout"), Role.TRAINING, "on states", 0)
    decoder_dropout_in: Optional[float] = option(Same("dropout"), Role.TRAINING, "on embeddings", 0)
    decoder_dropout_out: Optional[float] = option(Same("dropout"), Role.TRAINING, "on states", 0)


def _shape(cfg: DictConfig, side: str) -> LstmShape:
    names = ("layers", "hidden_size", "dropout_in", "dropout_out")
    return LstmShape(*(cfg[f"{side}_{name}"] for name in names))


@register_model("lstm_caar", dataclass=LstmCaarConfig)
class LstmCaar(CaarModel):
    backbone = "lstm"
    steps_in_training = True
    defaults = CAAR_DEFAULTS | {"encoder_layers": 2, "decoder_layers": Same("encoder_layers")}

    def __init__(self, cfg: DictConfig, source: Dictionary, target: Dictionary) -> None:
        super().__init__(cfg, source, target)
        output_width, tied = cfg.decoder_out_embed_dim, cfg.share_decoder_input_output_embed
        if cfg.encoder_layers != cfg.decoder_layers:
            raise InputError("an LSTM needs equal --encoder-layers and --decoder-layers")
        if tied and output_width != cfg.decoder_embed_dim:
            raise InputError("shared embeddings need --decoder-out-embed-dim = --decoder-embed-dim")
        embeddings = self.embeddings(source, target)
        self.encoder = LstmEncoder(_shape(cfg, "encoder"), embeddings[0], cfg.encoder_bidirectional)
        width = self.encoder.width
        self.decoder = LstmDecoder(_shape(cfg, "decoder"), embeddings[1], width, output_width)
        self.decoder.output_projection = Linear(output_width, len(target), bias=not tied)
        if tied:
            self.output_layer.weight = embeddings[1].weight
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)
        for embedding in embeddings:
            nn.init.zeros_(embedding.weight[PAD])
        heads = (int(np.gcd(size, _CONTEXT_HEADS)) for size in (width, output_width))
        self.add_caar(cfg, Widths(width, self.decoder.hidden, width, output_width, *heads), [0])

    def encode(self, run: Pass) -> None:
        states, final = self.encoder(run.batch.source)
        run.store(_FINAL, Ragged.one_each(final))
        self.store_source(run, states)

    def decode(self, run: DecoderPass) -> Tensor:
        if isinstance(run, Forced):
            outputs = self._all_steps(run)
        else:
            assert isinstance(run, Stepwise)
            outputs = self._one_step(run)
        return self.read_earlier_translations(run, self.decoder.features(outputs))

    def _context(
        self, run: DecoderPass, hidden: Tensor, scores: Tensor, read: Read, terms: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The context vectors, [rows, width], and the logits behind them; all else is in blocks."""
        if terms is None:
            return read(scores.softmax(-1)).flatten(0, 2), scores
        caar = self.refined_layers()[0]
        projection = run.once(caar, lambda: caar.state_projection(hidden.dtype))
        state = projection(hidden).view(*scores.shape[:3], -1)
        context, scores = caar(state, terms, scores, read)
        return context.flatten(0, 2), scores

    def _all_steps(self, run: Forced) -> Tensor:
        time, steps = TimeMajor(run.target, rounded=True), LstmSteps(self.decoder)
        source = run.recall(ENCODED)
        block, tokens = one_block(time.sentences, source.lengths), np.arange(len(source.values))
        layout = Layout(source.lengths, block, "keys", self.device, tokens)  # spare rows share them
        states, mask = layout.split(source.values, 1)[0], layout.masks(source.values.dtype)[0]
        terms = layout.split(run.recall(relevance_kind(0)).values, 1)[0] if self.caar else None
        (score, read), all_scores = step_attention(states), []

        def attend(hidden: Tensor, query: Tensor) -> Tensor:
            count = len(hidden)
            scores = score(query[:, None, None]) + mask[:count]
            active = None if terms is None else terms[:count]
            context, scores = self._context(run, hidden, scores, read, active)
            all_scores.append(scores[:, 0, 0])
            return context

        final = run.memory.recall(_FINAL, run.batch.ids[time.sentences]).values
        state, outputs = self.decoder.initial_state(final), []
        for embedded in steps.embed(time.arrange(run.tokens)).split(time.counts):
            if len(embedded) < len(state[0]):
                state = [part[: len(embedded)] for part in state]
            state = steps(embedded, state, attend)
            outputs.append(state[0])
        if ALIGNMENT in run.sites:
            scores = time.restore(torch.cat(all_scores))
            run.keep(ALIGNMENT, AttentionMap([scores[None, None]], lambda blocks: blocks[0][0, 0]))
        return time.restore(torch.cat(outputs))

    def _one_step(self, run: Stepwise) -> Tensor:
        beams, source = run.beams, run.reading()
        steps = run.once("steps", lambda: LstmSteps(self.decoder))
        if beams.step == 0:
            first = torch.stack(self.decoder.initial_state(run.recall(_FINAL).values), 1)
            beams.own[self] = first[:, None].repeat(1, beams.size, 1, 1)

        def attend(hidden: Tensor, query: Tensor) -> Tensor:
            sight, terms = source.sight, None
            states = sight.keys(self, lambda: source.states, 1)[0]
            if self.caar:
                terms = sight.keys(self.caar, lambda: run.recall(relevance_kind(0)).values, 1)[0]
            scores = attention_scores(sight.queries(query, 1)[0], states, sight.masks[0], scale=1)
            return self._context(run, hidden, scores, partial(weighted_sum, values=states), terms)[
                0
            ]

        state = steps(steps.embed(run.tokens), beams.own[self].flatten(0, 1).unbind(1), attend)
        beams.own[self] = torch.stack(state, 1).view(beams.own[self].shape)
        return state[0]
