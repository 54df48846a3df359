"""The output layer and the label-smoothed loss in one, a slice of the tokens at a time."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_caar.compute.linear import add_product_, product
from fairseq_caar.compute.shapes import with_spare_rows
from fairseq_caar.compute.vocabulary import softmax_less_peak_


def slice_rows(features: Tensor, vocabulary: int) -> int:
    """How many tokens get their logits at once: what fits a CPU's cache, or keeps a GPU busy."""
    return max(64, (1 << (23 if features.is_cpu else 27)) >> vocabulary.bit_length())


def smoothed_cross_entropy(
    features: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    smoothing: float,
    token_weights: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """fairseq's label-smoothed cross-entropy of `features @ weight.T + bias`, summed.

    Args:
        features: decoder outputs, [tokens, width].
        weight, bias: the output layer, [vocabulary, width] and [vocabulary].
        targets: [tokens].
        token_weights: a factor for each token's loss, [tokens].

    Returns:
        The loss, and the negative log-likelihood, which carries no gradient.
    """
    if token_weights is None:
        token_weights = torch.ones_like(targets)
    features = with_spare_rows(features)
    targets, token_weights = (
        F.pad(t, (0, len(features) - len(t))) for t in (targets, token_weights)
    )
    return _SmoothedCrossEntropy.apply(
        features, weight, bias, targets, smoothing, token_weights, torch.is_grad_enabled()
    )


class _SmoothedCrossEntropy(torch.autograd.Function):
    """Computes the gradient in the forward pass, while a slice's probabilities are at hand.

    With `e = smoothing / (vocabulary - 1)`, the gradient of the logits is
    `softmax - (1 - smoothing - e) * one_hot - e`. The last term has rank one, so it is applied to
    the products rather than to the logits.
    """

    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        smoothing: float,
        token_weights: Tensor,
        with_gradient: bool,
    ) -> tuple[Tensor, Tensor]:
        dtype, vocabulary = features.dtype, len(weight)
        exact = torch.promote_types(dtype, torch.float32)
        uniform = smoothing / (vocabulary - 1)
        peak = 1 - smoothing - uniform
        needs = [with_gradient and need for need in ctx.needs_input_grad[:3]]
        matrix, shift = weight.to(dtype), None if bias is None else bias.to(dtype)
        factors = token_weights.to(exact)
        weighted = features * factors[:, None].to(dtype)

        target_logits, normalisers = torch.empty_like(factors), torch.empty_like(factors)
        d_features = torch.empty_like(features) if needs[0] else None
        d_weight = matrix.new_zeros(matrix.T.shape) if needs[1] else None  # faster transposed
        d_bias = factors.new_zeros(vocabulary) if needs[2] else None
        step = slice_rows(features, vocabulary)
        for start in range(0, len(features), step):
            rows = slice(start, start + step)
            d_logits = product(features[rows], matrix, shift)
            target_logits[rows], normalisers[rows] = softmax_less_peak_(
                d_logits, targets[rows], peak
            )
            if d_features is not None:
                d_features[rows] = product(d_logits, matrix.T)
            if d_weight is not None:
                add_product_(d_weight, weighted[rows].T.contiguous(), d_logits.T)
            if d_bias is not None:
                d_bias += factors[rows].to(dtype) @ d_logits

        nll = normalisers - target_logits
        weight_sum = weight.sum(0, dtype=exact)
        logit_sums = features.to(exact) @ weight_sum
        if bias is not None:
            logit_sums += bias.sum(dtype=exact)
        loss = peak * nll + uniform * (vocabulary * normalisers - logit_sums)

        gradients: list[Tensor | None] = [None, None, None]
        if d_features is not None:
            gradients[0] = (d_features.to(exact) - uniform * weight_sum) * factors[:, None]
        if d_weight is not None:
            turned = torch.empty_like(weight, dtype=exact).copy_(d_weight.T)
            gradients[1] = turned.sub_(uniform * weighted.sum(0, dtype=exact))
        if d_bias is not None:
            gradients[2] = d_bias - uniform * factors.sum()
        ctx.gradients = gradients
        total_nll = nll @ factors
        ctx.mark_non_differentiable(total_nll)
        return loss @ factors, total_nll

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        # Scaled in full precision: an fp16 overflow then shows as infinity, as the scaler expects.
        gradients = [None if d is None else d.mul_(d_loss) for d in ctx.gradients]
        del ctx.gradients
        return *gradients, None, None, None, None
