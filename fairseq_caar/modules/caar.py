"""Context-aware attention refinement, for the Transformer and the LSTM alike.

With encoder states h, decoder state d and base attention α:

    aggregate   p_i = Conv1d(h)_i;  s = mean_i h_i;  c_i = W_c [h_i; p_i; s; ...] + b_c
    refine      r_ti = σ(W_r [d_t; c_i] + b_r);  α̂_ti = α_ti r_ti / Σ_j α_tj r_tj
    gate        g_t = σ(W_g [d_t; Σ α̂ h] + b_g);  context_t = g_t Σ α̂ h + (1 − g_t) Σ α h
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_caar.compute.linear import Product, bound, linear
from fairseq_caar.compute.shapes import with_spare_rows
from fairseq_caar.modules.added import Added
from fairseq_caar.modules.attention import Read, Refine
from fairseq_caar.modules.layout import Blocks
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.modules.sight import Sight
from fairseq_caar.modules.signals import Feature, zero_linear

_LOWEST_LOG_RELEVANCE = -1e4  # stays above the padding mask in fp16


@dataclass(frozen=True)
class CaarOptions:
    """
    Attributes:
        kernel_size: width of the phrase convolution; 0 leaves it out.
        gate: mix the refined context with the base one.
        exponent: α̂ is proportional to α · r^exponent.
        rank: adds (U d_t) · (V c_i) / √rank to the relevance logit; 0 is the literal formula.
        discourse: c_i takes the mean vector of the earlier sentences too.
    """

    kernel_size: int = 3
    gate: bool = True
    exponent: float = 1.0
    rank: int = 0
    discourse: bool = False


class Aggregation(nn.Module):
    """c_i, from a word, its phrase, its sentence, the discourse before it and further signals."""

    def __init__(self, width: int, kernel_size: int, discourse: bool) -> None:
        super().__init__()
        self.phrase = nn.Conv1d(width, width, kernel_size) if kernel_size else None
        self.combine = nn.Linear((2 + bool(kernel_size)) * width, width)
        # W_c's further columns stand apart, so that a sentence-level checkpoint fits the rest.
        self.discourse = zero_linear(width, width) if discourse else None
        self.signals = nn.ModuleDict()

    def add_signal(self, kind: str, width: int) -> None:
        self.signals[kind] = zero_linear(width, self.combine.out_features)

    def project(
        self,
        matrix: Tensor,
        source: Ragged,
        discourse: Tensor | None,
        features: Mapping[str, Feature],
    ) -> Tensor:
        """`matrix @ c_i` for each token, [tokens, rows of matrix], without forming c_i.

        All is linear, so `matrix` is folded into W_c and the convolution first.

        Args:
            matrix: [rows, width].
            discourse: [sentences, width].
            features: one for each signal that was added.
        """
        states, rows = source.values, len(matrix)
        word, *phrase, sentence = (matrix @ self.combine.weight).split(states.size(1), 1)
        shift = matrix @ self.combine.bias
        folded = [word, sentence]
        if self.phrase is not None:
            folded += (phrase[0] @ self.phrase.weight.flatten(1)).view(*word.shape, -1).unbind(2)
            shift = shift + phrase[0] @ self.phrase.bias
        products = linear(with_spare_rows(states), torch.cat(folded))[: len(states)]
        own, for_mean, *taps = products.to(matrix.dtype).split(rows, 1)

        whole = source.like(for_mean).means() + shift
        if self.discourse is not None and discourse is not None:
            whole = whole + discourse.to(matrix.dtype) @ (matrix @ self.discourse.weight).T
        for kind, columns in self.signals.items():
            assert isinstance(columns, nn.Linear)
            own = own + features[kind].through(matrix @ columns.weight)
        return (own + source.spread(whole) + _sum_of_taps(taps, source)).to(states.dtype)


def _sum_of_taps(taps: Sequence[Tensor], source: Ragged) -> Tensor | int:
    """A convolution's output from each tap's products, with zeros beyond a sentence's ends."""
    positions, lengths = source.positions, np.repeat(source.lengths, source.lengths)
    total: Tensor | int = 0
    for offset, tap in enumerate(taps, start=-((len(taps) - 1) // 2)):
        outside = (positions + offset < 0) | (positions + offset >= lengths)
        total = total + tap.roll(-offset, 0).masked_fill(source.index(outside[:, None]), 0)
    return total


class Caar(Added):
    """Aggregation, refinement and gate for one attention layer.

    With several heads, relevance and gate are shared by the heads, and the values stand in for h.

    Args:
        source_width, state_width, value_width: of h_i, of d_t and of what attention returns.
    """

    def __init__(
        self, source_width: int, state_width: int, value_width: int, options: CaarOptions
    ) -> None:
        super().__init__()
        self.exponent, self.rank, self.state_width = options.exponent, options.rank, state_width
        self.aggregation = Aggregation(source_width, options.kernel_size, options.discourse)
        self.relevance = nn.Linear(state_width + source_width, 1)
        self.gate = nn.Linear(state_width + value_width, 1) if options.gate else None
        zeroed = [self.relevance] if self.gate is None else [self.relevance, self.gate]
        if self.rank:
            self.state_factor = nn.Linear(state_width, self.rank)
            self.source_factor = nn.Linear(source_width, self.rank, bias=False)
            zeroed.append(self.state_factor)
        for layer in zeroed:
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def source_terms(
        self,
        source: Ragged,
        discourse: Tensor | None = None,
        features: Mapping[str, Feature] | None = None,
    ) -> Ragged:
        """All that relevance needs of each source token, [tokens, 1 + rank]; once a sentence."""
        matrix = self.relevance.weight[:, self.state_width :]
        if self.rank:
            matrix = torch.cat([matrix, self.source_factor.weight * self.rank**-0.5])
        return source.like(self.aggregation.project(matrix, source, discourse, features or {}))

    def state_projection(self, dtype: torch.dtype) -> Product:
        """Gives all that is needed of d_t: relevance, factors, gate."""
        layers = [self.relevance, self.state_factor if self.rank else None, self.gate]
        present = [layer for layer in layers if layer is not None]
        weight = torch.cat([layer.weight[:, : self.state_width] for layer in present])
        return bound(weight, torch.cat([layer.bias for layer in present]), dtype)

    def bind(self, source_terms: Tensor) -> Refine:
        """The refinement of attention to the tokens that `source_terms` describes."""
        projection = self.state_projection(source_terms.dtype)

        def refine(
            x: Tensor, sight: Sight, scores: Blocks, readers: list[Read]
        ) -> tuple[Blocks, Blocks]:
            states = sight.queries(projection(x), 1)
            sources = sight.keys(self, lambda: source_terms, 1)
            results = list(map(self, states, sources, scores, readers))
            return [context for context, _ in results], [refined for _, refined in results]

        return refine

    def forward(
        self, state: Tensor, source: Tensor, scores: Tensor, read: Read
    ) -> tuple[Tensor, Tensor]:
        """
        Args:
            state: d_t through `state_projection`, [sentences, 1, target, terms].
            source: from `source_terms`, [sentences, 1, source, terms].
            scores: logits of α, masked, [sentences, heads, target, source].
            read: weights to the weighted sum of the values, [sentences, heads, target, width].

        Returns:
            The context vectors, and the logits of α̂.
        """
        refined_scores = scores + self.log_relevance(state, source)
        refined = read(refined_scores.softmax(-1))
        if self.gate is None:
            return refined, refined_scores
        gate = self.gate_value(state, refined)
        return torch.lerp(read(scores.softmax(-1)), refined, gate), refined_scores

    def log_relevance(self, state: Tensor, source: Tensor) -> Tensor:
        """log r^exponent, [sentences, 1, target, source], from the arguments of `forward`."""
        logits = state[..., :1] + source[..., :1].mT
        if self.rank:
            logits = logits + state[..., 1 : 1 + self.rank] @ source[..., 1:].mT
        relevance = F.logsigmoid(logits)
        return (relevance if self.exponent == 1 else self.exponent * relevance).clamp_min(
            _LOWEST_LOG_RELEVANCE
        )

    def gate_value(self, state: Tensor, refined: Tensor) -> Tensor:
        """g, [sentences, 1, target, 1], given Σ α̂ h, [sentences, heads, target, width]."""
        if self.gate is None:
            return torch.ones_like(state[..., :1])
        weight = self.gate.weight[0, self.state_width :].view(refined.size(1), 1, -1)
        read = (refined * weight.to(refined.dtype)).sum((1, 3), keepdim=True)
        return (state[..., -1:] + read).sigmoid()
