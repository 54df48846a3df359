"""Hierarchical attention: over words and then sentences, and over the segments of a paragraph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from fairseq_caar.compute.elementwise import Dropout, LayerNorm
from fairseq_caar.compute.linear import Linear
from fairseq_caar.compute.precision import mask_value
from fairseq_caar.modules.added import Added
from fairseq_caar.modules.attention import Attention
from fairseq_caar.modules.context import DISTANCES
from fairseq_caar.modules.ragged import Ragged, spans
from fairseq_caar.modules.sight import Lazy, PackedSight, Sight
from fairseq_caar.modules.transformer import Layer, Reading, StackShape


class HierarchicalAttention(Added):
    """Miculicich et al. (2018). With a position's state h, and the words of earlier sentences j:

        s_j = attention(h, words of j) + distance(j)
        d = h + feed_forward(attention(h, s))
        λ = σ(W [h; d]);  output = λ h + (1 − λ) d

    The residual in d lets the layer start as the identity. The distances are our addition.
    """

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.word_query, self.word_key, self.word_value = (Linear(width, width) for _ in range(3))
        self.distance = nn.Parameter(torch.randn(DISTANCES, width) * 0.5)
        self.word_norm = LayerNorm(width)
        self.sentence_query, self.sentence_key = Linear(width, width), Linear(width, width)
        self.fc1, self.fc2 = Linear(width, 2 * width), Linear(2 * width, width)
        self.gate = Linear(2 * width, width)
        self.dropout = Dropout(dropout)
        nn.init.zeros_(self.fc2.weight)
        nn.init.zeros_(self.fc2.bias)

    def forward(self, x: Tensor, words: Tensor, sights: Sequence[Sight], present: Tensor) -> Tensor:
        """
        Args:
            x: [tokens, width].
            words: the states of the earlier sentences, [words, width].
            sights: for each distance, of the words of the sentence that far back.
            present: whether there is such a sentence, [tokens, distances].
        """
        rows, rounded, heads = len(x), sights[0].rounded, self.heads
        x, present = rounded(x), rounded(present)
        query = self.word_query(x)
        keys = Lazy(self.word_key, cache(lambda: self.word_key(rounded(words))))
        values = Lazy(self.word_value, cache(lambda: self.word_value(rounded(words))))
        vectors = [
            sight.attend(query, keys, values, heads)
            + self.distance[min(distance, DISTANCES - 1)].to(x.dtype)
            for distance, sight in enumerate(sights)
        ]
        sentences = self.word_norm(torch.cat(vectors))  # [distances × tokens, width]

        shape = (len(sights), len(x), heads, -1)
        query = self.sentence_query(x).view(shape[1:])
        scores = (self.sentence_key(sentences).view(shape) * query).sum(3) * query.size(2) ** -0.5
        weights = scores.masked_fill(~present.T[..., None], mask_value(x.dtype)).softmax(0)
        summary = (weights[..., None] * sentences.view(shape)).sum(0).flatten(1)

        change = self.dropout(self.fc2(self.fc1(summary).relu_())) * present[:, :1]
        keep = self.gate(torch.cat([x, x + change], 1)).sigmoid()
        return torch.addcmul(x, 1 - keep, change)[:rows]


class ParagraphEncoder(Added):
    """Words to a vector for each segment, then a Transformer layer over a paragraph's vectors."""

    def __init__(self, shape: StackShape, longest: int) -> None:
        super().__init__()
        self.longest = longest
        self.query = nn.Parameter(torch.zeros(1, shape.width))
        self.pool = Attention(shape.width, shape.heads)
        self.place = nn.Parameter(torch.randn(longest, shape.width) * 0.1)
        self.layer = Layer(replace(shape, pre_norm=True))
        self.norm = LayerNorm(shape.width)
        self.offset = nn.Parameter(torch.randn(2 * longest - 1, shape.width) * 0.5)

    def forward(self, words: Ragged, paragraphs: np.ndarray) -> Ragged:
        """For each segment, the vectors of all its paragraph's, marked with their offset from it.

        Args:
            paragraphs: the number of segments before and after each, [segments, 2].
        """
        states, before, sizes = words.values, paragraphs[:, 0], paragraphs.sum(1) + 1
        query = self.query.to(states.dtype).expand(len(words), -1).contiguous()
        sight = PackedSight(np.ones_like(words.lengths), words.lengths, states)
        x = self.pool(query, states, sight)[0] + self.place[words.index(before)].to(states.dtype)

        lengths, layer = sizes[before == 0], self.layer
        sight = PackedSight(lengths, lengths, x)
        x = layer.attend(layer.self_attn, layer.self_attn_layer_norm, x, sight)[0]
        x = self.norm(layer.feed_forward(x))

        seen = words.index(spans(np.arange(len(words)) - before, sizes))
        offsets = words.index(spans(self.longest - 1 - before, sizes))
        return Ragged(x.index_select(0, seen) + self.offset[offsets].to(x.dtype), sizes)


class ParagraphAttention(Added):
    """The decoder's attention to the segment vectors."""

    def __init__(self, width: int, heads: int, source_width: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, memory_width=source_width)
        self.dropout = Dropout(dropout)
        nn.init.zeros_(self.attention.out_proj.weight)

    def forward(self, x: Tensor, segments: Reading) -> Tensor:
        read = self.attention(segments.sight.rounded(x), segments.states, segments.sight)[0]
        return self.dropout(read[: len(x)], x)
