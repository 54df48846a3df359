"""The Transformer's layer stacks. Parameters have the names and shapes of stock fairseq's."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_caar.compute.elementwise import Dropout, LayerNorm
from fairseq_caar.compute.linear import Linear
from fairseq_caar.modules.attention import Attention, AttentionMap, Refine
from fairseq_caar.modules.embedding import LearnedPositions, SinusoidalPositions, TokenEmbedding
from fairseq_caar.modules.sight import Sight

ACTIVATIONS = {"relu": F.relu_, "gelu": F.gelu}


@dataclass(frozen=True)
class StackShape:
    """The sizes and switches of an encoder or a decoder."""

    layers: int
    width: int
    feed_forward: int
    heads: int
    pre_norm: bool
    positions: int
    learned_positions: bool = False
    scale_embedding: bool = True
    normalize_embedding: bool = False
    activation: str = "relu"
    dropout: float = 0.0
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0


@dataclass(frozen=True)
class Reading:
    """States for a cross-attention layer to read, [tokens, width], and who sees which."""

    states: Tensor
    sight: Sight


class Layer(nn.Module):
    """Self-attention, attention to a source if `source_width` is given, and feed-forward."""

    def __init__(self, shape: StackShape, source_width: int | None = None) -> None:
        super().__init__()
        width, heads = shape.width, shape.heads
        self.pre_norm = shape.pre_norm
        self.activation = ACTIVATIONS[shape.activation]
        self.dropout = Dropout(shape.dropout)
        self.activation_dropout = Dropout(shape.activation_dropout)
        self.self_attn = Attention(width, heads, shape.attention_dropout)
        self.self_attn_layer_norm = LayerNorm(width)
        if source_width:
            self.encoder_attn = Attention(width, heads, shape.attention_dropout, source_width)
            self.encoder_attn_layer_norm = LayerNorm(width)
        self.fc1 = Linear(width, shape.feed_forward)
        self.fc2 = Linear(shape.feed_forward, width)
        self.final_layer_norm = LayerNorm(width)

    def attend(
        self,
        attention: Attention,
        norm: LayerNorm,
        x: Tensor,
        sight: Sight,
        memory: Tensor | None = None,
        refine: Refine | None = None,
        keep_map: bool = False,
        bias: Callable[[], Tensor] | None = None,
    ) -> tuple[Tensor, AttentionMap | None]:
        """One attention sublayer with its residual; self-attention if there is no `memory`."""
        y = norm(x) if self.pre_norm else x
        y, attention_map = attention(
            y, y if memory is None else memory, sight, bias, refine, keep_map
        )
        x = self.dropout(y, x)
        return x if self.pre_norm else norm(x), attention_map

    def feed_forward(self, x: Tensor) -> Tensor:
        y = self.final_layer_norm(x) if self.pre_norm else x
        x = self.dropout(self.fc2(self.activation_dropout(self.activation(self.fc1(y)))), x)
        return x if self.pre_norm else self.final_layer_norm(x)


class Stack(nn.Module):
    """An encoder or, given `source_width`, a decoder."""

    def __init__(
        self, shape: StackShape, embedding: TokenEmbedding, source_width: int | None = None
    ) -> None:
        super().__init__()
        width = shape.width
        self.shape = shape
        self.embed_tokens = embedding
        positions = LearnedPositions if shape.learned_positions else SinusoidalPositions
        self.embed_positions = positions(shape.positions, width)
        self.scale = width**0.5 if shape.scale_embedding else 1.0
        self.layernorm_embedding = LayerNorm(width) if shape.normalize_embedding else nn.Identity()
        self.dropout = Dropout(shape.dropout)
        self.layers = nn.ModuleList(Layer(shape, source_width) for _ in range(shape.layers))
        self.layer_norm = LayerNorm(width) if shape.pre_norm else nn.Identity()

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """[tokens] and their places in their sentences, to [tokens, width]."""
        x = self.embed_positions(positions).add(self.embed_tokens(tokens), alpha=self.scale)
        return self.dropout(self.layernorm_embedding(x.to(self.embed_tokens.dtype)))

    def forward(
        self,
        x: Tensor,
        sight: Sight,
        source: Reading | None = None,
        refiners: Mapping[int, Refine] | None = None,
        keep_maps: Collection[tuple[str, int]] = (),
    ) -> tuple[Tensor, dict[tuple[str, int], AttentionMap]]:
        """
        Args:
            x: embedded tokens, [tokens, width].
            refiners: what replaces plain cross-attention, by layer.
            keep_maps: whose attention to return, each as ("self" or "cross", layer).
        """
        maps, rows, x = {}, len(x), sight.rounded(x)
        states = None if source is None else sight.rounded(source.states)
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, Layer)
            site = ("self", index)
            x, maps[site] = layer.attend(
                layer.self_attn, layer.self_attn_layer_norm, x, sight, keep_map=site in keep_maps
            )
            if source is not None:
                site = ("cross", index)
                x, maps[site] = layer.attend(
                    layer.encoder_attn,
                    layer.encoder_attn_layer_norm,
                    x,
                    source.sight,
                    states,
                    refiners.get(index) if refiners else None,
                    site in keep_maps,
                )
            x = layer.feed_forward(x)
        kept = {site: attention for site, attention in maps.items() if attention is not None}
        return self.layer_norm(x)[:rows], kept
