"""`transformer_lst`: long-short term masking (Zhang et al. 2020), k sentences to k."""

import numpy as np
from fairseq.data import Dictionary
from fairseq.models import register_model
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.models.joined import JoinedTransformer
from fairseq_caar.models.passes import DecoderPass, Pass
from fairseq_caar.models.transformer import TransformerOptions
from fairseq_caar.modules.sight import PackedSight
from fairseq_caar.modules.streams import StreamMerge


@register_model("transformer_lst", dataclass=TransformerOptions)
class TransformerLst(JoinedTransformer):
    """Each stack runs twice with the same weights: over the window, and within each sentence.

    The streams differ only in their self-attention. Both decoder streams read the whole source.
    """

    method = "lst"
    defaults = {"context_size": 3, "context_side": "both"}
    sides = ("both",)
    translates_windows = True

    def __init__(self, cfg: DictConfig, source: Dictionary, target: Dictionary) -> None:
        super().__init__(cfg, source, target)
        self.encoder_merge = StreamMerge(cfg.encoder_embed_dim)
        self.decoder_merge = StreamMerge(cfg.decoder_embed_dim)

    def encode_windows(self, run: Pass, lengths: np.ndarray) -> Tensor:
        source = run.batch.source
        x = self.encoder.embed(source.values, source.index(source.positions))
        local = self.encoder(x, PackedSight(lengths, lengths, x))[0]
        return self.encoder_merge(super().encode_windows(run, lengths), local)

    def decode(self, run: DecoderPass) -> Tensor:
        x = self.decoder.embed(run.tokens, run.positions)
        local = self.decoder(x, run.local_sight(x), run.reading())[0]
        return self.decoder_merge(self.decode_windows(run, x, run.own_sight(x)), local)
