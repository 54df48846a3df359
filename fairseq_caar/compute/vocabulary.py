"""What the loss and the search need of logits, [rows, vocabulary]."""

import torch
from torch import Tensor

from fairseq_caar.compute.cpu import vocabulary as cpu
from fairseq_caar.compute.cpu.lanes import LANES
from fairseq_caar.compute.cpu.launch import fits


def best_tokens(logits: Tensor, kept: int, count: int) -> tuple[Tensor, Tensor]:
    """The first `kept` tokens and the `count` likeliest others: log-probabilities, and ids."""
    if fits(logits) and logits.size(1) >= LANES:
        return cpu.best_tokens(logits, kept, count)
    scores = logits.log_softmax(1, dtype=torch.float32)
    first = torch.arange(kept, device=logits.device).expand(len(logits), -1)
    tokens = torch.cat([first, scores[:, kept:].topk(count).indices + kept], 1)
    return scores.gather(1, tokens), tokens


def softmax_less_peak_(logits: Tensor, targets: Tensor, peak: float) -> tuple[Tensor, Tensor]:
    """Overwrite contiguous logits with `softmax - peak * one_hot(targets)`.

    Returns:
        Each target's logit, and the log of each row's normaliser, in at least fp32.
    """
    if fits(logits) and logits.size(1) >= LANES:
        return cpu.softmax_less_peak_(logits, targets, peak)
    exact = torch.promote_types(logits.dtype, torch.float32)
    index = torch.arange(len(logits), device=logits.device), targets
    chosen, scores = logits[index].to(exact), logits.log_softmax(1, dtype=exact)
    normalisers = chosen - scores[index]
    scores.exp_()[index] -= peak
    logits.copy_(scores)
    return chosen, normalisers
