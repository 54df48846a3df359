"""Attention over one padded block.

Queries, keys and values are [sentences, heads, length, width of a head]. Masks are added to the
scores, and broadcast to [sentences, heads, queries, keys].
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_caar.compute.cpu import step_attention
from fairseq_caar.compute.cpu.lanes import LANES
from fairseq_caar.compute.cpu.launch import fits


def attention_scores(
    queries: Tensor, keys: Tensor, mask: Tensor, scale: float | None = None
) -> Tensor:
    """Dot products, by default over the root of the width, plus the mask."""
    scale = scale or queries.size(-1) ** -0.5
    if _is_step(queries, keys, mask):
        return step_attention.scores(queries, keys, mask, scale)
    return torch.add(mask, queries @ keys.mT, alpha=scale)


def weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    if _is_step(weights, values, weights):
        return step_attention.weighted_sum(weights, values)
    return weights @ values


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Attention whose weights nobody needs to see."""
    if _is_step(queries, keys, mask):
        return step_attention.attend(queries, keys, values, mask)
    if queries.is_cpu:  # at the length of a sentence, plain products beat the fused CPU kernel
        return attention_scores(queries, keys, mask).softmax(-1) @ values
    return F.scaled_dot_product_attention(queries, keys, values, mask.contiguous())


def with_room(keys: Tensor, more: int, queries: int) -> Tensor:
    """Keys followed by room for more, which a mask must hide from so many queries a sentence."""
    sentences, heads, length, width = keys.shape
    grown = keys.new_empty(sentences, heads, length + more, width)
    grown[:, :, :length] = keys
    if not _skips_hidden(queries, grown):
        grown[:, :, length:] = 0
    return grown


def needs_no_blocks(x: Tensor, heads: int) -> bool:
    """Whether `cpu.sentence_attention` takes these packed states, [rows, width]."""
    return fits(x) and x.size(1) % (heads * LANES) == 0


def _is_step(queries: Tensor, keys: Tensor, given: Tensor) -> bool:
    whole = given.dim() == 4 and given.shape[::3] == keys.shape[::2]
    return whole and _skips_hidden(queries.size(2), keys)


def _skips_hidden(queries: int, keys: Tensor) -> bool:
    _, _, length, width = keys.shape
    few = queries < LANES <= length and width % LANES == 0
    return few and fits(keys) and not torch.is_grad_enabled()
