"""`transformer_ct`: a Transformer given the sentence vectors of a frozen language model.

Our reading: on top of the encoder, each token attends to the vectors of its own sentence and of the
earlier ones. The words of earlier sentences reach it in no other way.
"""

from fairseq.models import register_model
from omegaconf import DictConfig
from torch import Tensor, nn

from fairseq_caar.compute.elementwise import Dropout
from fairseq_caar.corpus.signals import VECTORS, Signals
from fairseq_caar.models.passes import ENCODED, Pass
from fairseq_caar.models.signals import SignalModel, annotation
from fairseq_caar.models.transformer import Transformer, TransformerOptions
from fairseq_caar.modules.context import ContextLayer
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.modules.sight import PackedSight
from fairseq_caar.modules.signals import unit_scale


class VectorContext(ContextLayer):
    """A context layer whose window holds one state for each sentence."""

    def __init__(self, vector_width: int, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, heads, dropout)
        self.vector_dropout = Dropout(dropout)
        self.projection = nn.Linear(vector_width, width)

    def states(self, vectors: Tensor, like: Tensor) -> Ragged:
        vectors = self.vector_dropout(unit_scale(vectors, self.projection.weight))
        return Ragged.one_each(self.norm(self.projection(vectors).to(like.dtype)))


@register_model("transformer_ct", dataclass=TransformerOptions)
class TransformerCt(SignalModel, Transformer):
    method = "ct"
    defaults = {"context_size": 3, "context_side": "source"}
    sides = ("source",)

    @staticmethod
    def signal_kinds(cfg: DictConfig) -> list[str]:
        return [VECTORS]

    def add_signals(self, signals: Signals) -> None:
        cfg = self.cfg
        assert signals.language_model is not None
        widths = signals.language_model.width, cfg.encoder_embed_dim
        self.vector_context = VectorContext(*widths, cfg.encoder_attention_heads, cfg.dropout)

    def encode(self, run: Pass) -> None:
        layer, states = self.vector_context, self.encode_sentences(run.batch.source)
        x = states.values
        run.store(VECTORS, layer.states(annotation(run, VECTORS).values, x))
        window = run.memory.window(VECTORS, run.batch.within_reach(self.context_size), x)
        sight = PackedSight(states.lengths, window.lengths, x, window.tokens)
        run.store(ENCODED, states.like(layer(x, window, sight)[0]))
