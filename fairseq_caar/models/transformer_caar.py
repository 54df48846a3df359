"""`transformer_caar` and `transformer_caar_small`."""

from dataclasses import dataclass
from typing import Optional

from fairseq.data import Dictionary
from fairseq.models import register_model
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.errors import InputError
from fairseq_caar.models.caar import CAAR_DEFAULTS, CaarConfig, CaarModel, Widths, relevance_kind
from fairseq_caar.models.options import Role, option
from fairseq_caar.models.passes import DecoderPass, Pass
from fairseq_caar.models.transformer import SMALL, Transformer, TransformerOptions
from fairseq_caar.modules.attention import Refine


@dataclass
class TransformerCaarConfig(CaarConfig, TransformerOptions):
    caar_layers: Optional[str] = option(
        "top", Role.METHOD, "decoder layers to refine: top, all, or numbers from 0 such as 4,5"
    )


def chosen_layers(choice: str, count: int) -> list[int]:
    names = {"top": [count - 1], "all": list(range(count))}
    numbers = {str(n): n for n in range(count)}
    try:
        return names.get(choice) or sorted({numbers[part.strip()] for part in choice.split(",")})
    except KeyError:
        raise InputError(
            f"--caar-layers {choice}: give top, all, or numbers from 0 to {count - 1} with commas"
        ) from None


@register_model("transformer_caar", dataclass=TransformerCaarConfig)
class TransformerCaar(CaarModel, Transformer):
    defaults = CAAR_DEFAULTS | {"relevance_rank": 32}

    def __init__(self, cfg: DictConfig, source: Dictionary, target: Dictionary) -> None:
        super().__init__(cfg, source, target)
        width, heads = cfg.decoder_embed_dim, cfg.decoder_attention_heads
        widths = Widths(
            cfg.encoder_embed_dim, width, width, width, cfg.encoder_attention_heads, heads
        )
        layers = chosen_layers(cfg.caar_layers, cfg.decoder_layers)
        self.add_caar(cfg, widths, layers)
        self.alignment_layer = layers[-1]

    def encode(self, run: Pass) -> None:
        self.store_source(run, self.encode_sentences(run.batch.source))

    def decode(self, run: DecoderPass) -> Tensor:
        def bind() -> dict[int, Refine]:
            layers = self.refined_layers().items()
            return {n: caar.bind(run.recall(relevance_kind(n)).values) for n, caar in layers}

        features = self.decode_sentences(run, run.once("refiners", bind))
        return self.read_earlier_translations(run, features)


@register_model("transformer_caar_small", dataclass=TransformerCaarConfig)
class TransformerCaarSmall(TransformerCaar):
    defaults = TransformerCaar.defaults | SMALL
