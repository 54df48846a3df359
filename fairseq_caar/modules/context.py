"""The layer through which earlier sentences reach the current one."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_caar.compute.elementwise import Dropout, LayerNorm
from fairseq_caar.modules.added import Added
from fairseq_caar.modules.attention import Attention, AttentionMap
from fairseq_caar.modules.memory import Window
from fairseq_caar.modules.sight import Sight

DISTANCES = 16  # sentences further back share the last bias
BIAS_GAIN = 8.0  # Adam moves a parameter by about the learning rate, too slowly for a logit
_LAST_RESORT = -1e3


def distance_biases(bias: Tensor, window: Window) -> Tensor:
    """For each of `window.tokens`, its slot's row of `bias`, [slots, heads].

    The zero state is read only when the window holds nothing else. Given the choice, attention
    flees to it early in training, while context is still noise, and no gradient brings it back.
    """
    table = F.pad(bias * BIAS_GAIN, (0, 0, 1, 0), value=_LAST_RESORT)
    return F.embedding(window.sentences.index(np.minimum(window.slots, len(bias))), table)


class ContextLayer(Added):
    """Attention over the tokens of a window, with a learned bias for each sentence distance.

    The projections have no bias, so a sentence whose window holds only the zero state passes
    through unchanged.
    """

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm = LayerNorm(width)
        self.attention = Attention(width, heads, bias=False)
        self.distance_bias = nn.Parameter(torch.zeros(DISTANCES, heads))
        self.dropout = Dropout(dropout)
        nn.init.zeros_(self.attention.out_proj.weight)

    def forward(
        self,
        x: Tensor,
        window: Window,
        sight: Sight,
        keep_map: bool = False,
        scores: Tensor | None = None,
    ) -> tuple[Tensor, AttentionMap | None]:
        """
        Args:
            x: [tokens, width].
            window: of states that have been through `norm`, nearest sentence first.
            sight: of `window.tokens`.
            scores: a further bias for each sentence of each window, [batch, slots].
        """

        def bias() -> Tensor:
            values = distance_biases(self.distance_bias, window)
            if scores is not None:
                owners = np.repeat(np.arange(len(scores)), window.lengths)
                places = window.sentences.index(owners * (1 + scores.size(1)) + window.slots)
                values = values + F.embedding(places, F.pad(scores, (1, 0)).view(-1, 1))
            return values.to(x.dtype)

        read, attention = self.attention(
            sight.rounded(self.norm(x)), window.sentences.values, sight, bias, keep_map=keep_map
        )
        return self.dropout(read[: len(x)], x), attention
