"""CADec's second decoder (Voita et al. 2019)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fairseq_caar.compute.elementwise import LayerNorm
from fairseq_caar.modules.added import Added
from fairseq_caar.modules.attention import Attention, AttentionMap
from fairseq_caar.modules.context import BIAS_GAIN, DISTANCES, distance_biases
from fairseq_caar.modules.memory import Window
from fairseq_caar.modules.sight import Sight
from fairseq_caar.modules.transformer import Layer, StackShape

_FIRST_SOURCE_BIAS = -6.0  # on earlier sentences, so that training starts from the base's function


@dataclass(frozen=True)
class WindowReading:
    """A window whose first slot is the current sentence, and the sight of it."""

    window: Window
    sight: Sight

    def bias(self, by_distance: Tensor) -> Callable[[], Tensor]:
        """For `Attention`, from a bias for each sentence distance and head, [distances, heads]."""
        dtype = self.window.sentences.values.dtype
        return lambda: distance_biases(by_distance, self.window).to(dtype)


class CorrectorLayer(Layer):
    """Self-attention, attention to the source memory and to the target memory, feed-forward."""

    def __init__(self, shape: StackShape, source_width: int) -> None:
        super().__init__(shape, source_width)
        self.target_attn = Attention(shape.width, shape.heads, memory_width=2 * shape.width)
        self.target_attn_layer_norm = LayerNorm(shape.width)
        self.source_distance = nn.Parameter(torch.zeros(1 + DISTANCES, shape.heads))
        self.target_distance = nn.Parameter(torch.zeros(1 + DISTANCES, shape.heads))
        nn.init.constant_(self.source_distance[1:], _FIRST_SOURCE_BIAS / BIAS_GAIN)
        nn.init.zeros_(self.target_attn.out_proj.weight)

    def forward(
        self, x: Tensor, sight: Sight, source: WindowReading, target: WindowReading, keep_map: bool
    ) -> tuple[Tensor, AttentionMap | None]:
        x = self.attend(self.self_attn, self.self_attn_layer_norm, x, sight)[0]
        x, attention = self.attend(
            self.encoder_attn,
            self.encoder_attn_layer_norm,
            x,
            source.sight,
            source.window.sentences.values,
            keep_map=keep_map,
            bias=source.bias(self.source_distance),
        )
        # Pre-norm in any stack, so that it starts as the identity.
        read = self.target_attn(
            self.target_attn_layer_norm(x),
            target.window.sentences.values,
            target.sight,
            target.bias(self.target_distance),
        )[0]
        return self.feed_forward(self.dropout(read, x)), attention


class Corrector(Added):
    """Its weights are named as the base decoder's, from which they start."""

    def __init__(self, shape: StackShape, source_width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            CorrectorLayer(shape, source_width) for _ in range(shape.layers)
        )
        self.layer_norm = LayerNorm(shape.width) if shape.pre_norm else nn.Identity()

    def forward(
        self, x: Tensor, sight: Sight, source: WindowReading, target: WindowReading, keep_map: bool
    ) -> tuple[Tensor, AttentionMap | None]:
        """The features, and if asked for the top layer's attention to the source memory."""
        rows, x, attention = len(x), sight.rounded(x), None
        for layer in self.layers:
            x, attention = layer(x, sight, source, target, keep_map and layer is self.layers[-1])
        return self.layer_norm(x)[:rows], attention
