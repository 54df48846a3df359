"""Multi-head attention, for every layer of every architecture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_caar.compute.attention import attention_scores, weighted_sum
from fairseq_caar.compute.elementwise import Dropout
from fairseq_caar.compute.linear import Linear
from fairseq_caar.modules.layout import Blocks
from fairseq_caar.modules.ragged import on_device
from fairseq_caar.modules.sight import Lazy, Sight

Read = Callable[[Tensor], Tensor]  # attention weights to the weighted sum of the values


@dataclass(frozen=True)
class Places:
    """Where sentences stand in the weights of attention that spans several of them.

    Attributes:
        first_query: the row of each sentence's first token, [sentences].
        first_key: the column of the first token of the sentence so many sentences before it,
            [sentences, distances from 0]; -1 where it does not see that one.
        key_counts: how many columns each sentence has, [sentences].
    """

    first_query: np.ndarray
    first_key: np.ndarray
    key_counts: np.ndarray


@dataclass(frozen=True)
class AttentionMap:
    """One layer's attention logits, kept for a loss or for a look, and their `Sight.merge`."""

    scores: Blocks
    merge: Callable[[Blocks], Tensor]
    places: Places | None = None

    def weights(self, heads: int | None = None) -> Tensor:
        """The mean weights of the first `heads` heads (default: all), [queries, keys], in fp32.

        Column j is the j-th key of the query's own sentence; further columns are zero.
        """
        longest = max(block.size(-1) for block in self.scores)
        means = [block[:, :heads].float().softmax(-1).mean(1, True) for block in self.scores]
        return self.merge([F.pad(block, (0, longest - block.size(-1))) for block in means])

    def cropped(self, rows: np.ndarray, first: np.ndarray, counts: np.ndarray) -> "AttentionMap":
        """These rows of `weights`, each with so many columns from its `first` one."""
        columns = np.arange(counts.max())
        inside = columns < counts[:, None]

        def merge(blocks: Blocks) -> Tensor:
            weights = self.merge(blocks)
            row, column, keep = (
                on_device(array, weights.device)
                for array in (rows[:, None], (first[:, None] + columns) * inside, inside)
            )
            return weights[row, column] * keep

        return AttentionMap(self.scores, merge)


# Takes the queries' states, the sight, and each block's scores and reader. Returns each block's
# context vectors, and the scores that stand behind them.
Refine = Callable[[Tensor, Sight, Blocks, list[Read]], tuple[Blocks, Blocks]]


class Attention(nn.Module):
    """Vaswani et al. (2017), with the parameters and initialisation of fairseq's."""

    def __init__(
        self,
        width: int,
        heads: int,
        dropout: float = 0.0,
        memory_width: int | None = None,
        bias: bool = True,
    ) -> None:
        super().__init__()
        memory_width = memory_width or width
        self.heads = heads
        self.k_proj = Linear(memory_width, width, bias)
        self.v_proj = Linear(memory_width, width, bias)
        self.q_proj = Linear(width, width, bias)
        self.out_proj = Linear(width, width, bias)
        self.dropout = Dropout(dropout)
        for projection in (self.k_proj, self.v_proj, self.q_proj):
            nn.init.xavier_uniform_(projection.weight, 0.5**0.5 if memory_width == width else 1)
        nn.init.xavier_uniform_(self.out_proj.weight)
        if bias:
            nn.init.zeros_(self.out_proj.bias)

    def forward(
        self,
        x: Tensor,
        memory: Tensor,
        sight: Sight,
        bias: Callable[[], Tensor] | None = None,
        refine: Refine | None = None,
        keep_map: bool = False,
    ) -> tuple[Tensor, AttentionMap | None]:
        """
        Args:
            x: the states that ask, [queries, width].
            memory: the states that are read, [keys, memory width].
            bias: gives a score to add for each key of each sentence in turn, [keys, heads].
            refine: replaces the softmax and the weighted sum.
            keep_map: return the attention logits as well as the output, [queries, width].
        """
        heads, k_proj, v_proj = self.heads, self.k_proj, self.v_proj
        if memory is x:
            queries, k, v = self.q_proj.together_with(x, k_proj, v_proj)
            keys, values = Lazy(k_proj, lambda: k), Lazy(v_proj, lambda: v)
        else:
            queries = self.q_proj(x)
            keys = Lazy(k_proj, lambda: k_proj(sight.rounded(memory)))
            values = Lazy(v_proj, lambda: v_proj(sight.rounded(memory)))
        lazy_bias = Lazy(self, bias) if bias else None
        if not (refine or keep_map or self.dropout.active):
            return self.out_proj(sight.attend(queries, keys, values, heads, lazy_bias)), None
        blocks = sight.queries(queries, heads), sight.keys(*keys, heads)
        scores = list(map(attention_scores, *blocks, sight.biased_masks(lazy_bias)))
        readers = [self._reader(block) for block in sight.keys(*values, heads)]
        contexts, scores = (refine or unrefined)(x, sight, scores, readers)
        attention = AttentionMap(scores, sight.merge) if keep_map else None
        return self.out_proj(sight.merge(contexts, len(x))), attention

    def _reader(self, values: Tensor) -> Read:
        return lambda weights: weighted_sum(self.dropout(weights), values)


def unrefined(
    x: Tensor, sight: Sight, scores: Blocks, readers: list[Read]
) -> tuple[Blocks, Blocks]:
    """Ordinary attention, in the form of a `Refine`."""
    return [read(block.softmax(-1)) for block, read in zip(scores, readers, strict=True)], scores
