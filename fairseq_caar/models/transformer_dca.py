"""`transformer_dca`: cross-attention adjusted from local context windows. This is our reading."""

from dataclasses import dataclass
from typing import Optional

import numpy as np
from fairseq.data import Dictionary
from fairseq.models import register_model
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.data.windows import Windows
from fairseq_caar.models.options import Role, option
from fairseq_caar.models.passes import ENCODED, DecoderPass, Pass
from fairseq_caar.models.transformer import Transformer, TransformerOptions
from fairseq_caar.modules.attention import Refine
from fairseq_caar.modules.local_context import LocalContext
from fairseq_caar.modules.ragged import spans

_KEYS, _SURROUNDINGS = "local keys", "surroundings"  # in memory


@dataclass
class DcaConfig(TransformerOptions):
    dca_reach: Optional[int] = option(4, Role.METHOD, "tokens on each side of a local window", 1)


@register_model("transformer_dca", dataclass=DcaConfig)
class TransformerDca(Transformer):
    """A window runs back into the earlier sentences, but never on into later ones."""

    method = "dca"
    defaults = {"context_size": 1, "context_side": "source"}
    sides = ("source",)

    def __init__(self, cfg: DictConfig, source: Dictionary, target: Dictionary) -> None:
        super().__init__(cfg, source, target)
        shape = self.decoder.shape
        self.local_context = LocalContext(
            cfg.encoder_embed_dim, shape.width, shape.heads, shape.layers, cfg.dca_reach
        )

    def encode(self, run: Pass) -> None:
        batch, states = run.batch, self.encode_sentences(run.batch.source)
        run.store(ENCODED, states)
        run.store(_KEYS, self.local_context.keys(states))
        windows = Windows.ending_at(batch.ids, np.minimum(batch.positions, self.context_size))
        members = run.memory.recall(_KEYS, windows.ids)
        own = spans(members.starts[windows.last], states.lengths)
        around = self.local_context.surroundings(windows.join(members), own)
        run.store(_SURROUNDINGS, states.like(around))

    def decode(self, run: DecoderPass) -> Tensor:
        def bind() -> dict[int, Refine]:
            around, layers = run.recall(_SURROUNDINGS).values, self.decoder.shape.layers
            return {layer: self.local_context.bind(layer, around) for layer in range(layers)}

        return self.decode_sentences(run, run.once("refiners", bind))
