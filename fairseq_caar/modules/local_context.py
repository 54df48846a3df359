"""Attention adjusted by what stands around each source word."""

import numpy as np
from torch import Tensor, nn

from fairseq_caar.compute.attention import attention_scores
from fairseq_caar.compute.linear import Linear
from fairseq_caar.compute.shapes import with_spare_rows
from fairseq_caar.modules.added import Added
from fairseq_caar.modules.attention import Read, Refine, unrefined
from fairseq_caar.modules.layout import Blocks
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.modules.sight import Sight

_HEAD_WIDTH = 16


class LocalContext(Added):
    """In each layer and head, score_ti += Q d_t · (the mean of K h_j for j within `reach` of i)."""

    def __init__(self, source_width: int, width: int, heads: int, layers: int, reach: int) -> None:
        super().__init__()
        self.heads, self.reach = heads, reach
        self.key = Linear(source_width, heads * _HEAD_WIDTH, bias=False)
        self.queries = nn.ModuleList(Linear(width, heads * _HEAD_WIDTH) for _ in range(layers))
        for parameter in self.queries.parameters():
            nn.init.zeros_(parameter)

    def keys(self, states: Ragged) -> Ragged:
        return states.like(self.key(with_spare_rows(states.values))[: len(states.values)])

    def surroundings(self, text: Ragged, tokens: np.ndarray) -> Tensor:
        """The mean of the keys around each of `tokens`, as far as its stretch of `text` goes."""
        owners = text.owners[tokens]
        around = tokens[:, None] + np.arange(-self.reach, self.reach + 1)
        first = text.starts[owners, None]
        inside = (around >= first) & (around < first + text.lengths[owners, None])
        shares = text.index(inside / inside.sum(1, keepdims=True)).to(text.values.dtype)
        keys = text.values.index_select(0, text.index(np.where(inside, around, first).ravel()))
        return (keys.view(*around.shape, -1) * shares[..., None]).sum(1)

    def bind(self, layer: int, surroundings: Tensor) -> Refine:
        def refine(
            x: Tensor, sight: Sight, scores: Blocks, readers: list[Read]
        ) -> tuple[Blocks, Blocks]:
            queries = sight.queries(self.queries[layer](x), self.heads)
            keys = sight.keys(self, lambda: surroundings, self.heads)
            return unrefined(x, sight, list(map(attention_scores, queries, keys, scores)), readers)

        return refine
