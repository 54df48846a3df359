"""Softmaxes over the vocabulary that read each row of logits from memory once.

A row has at least `LANES` entries.
"""

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.compute.cpu.lanes import (
    LANES,
    any_above,
    exp,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
)
from fairseq_caar.compute.cpu.launch import Array, Kernel, array, inline, share


def best_tokens(logits: Tensor, kept: int, count: int) -> tuple[Tensor, Tensor]:
    """See `compute/vocabulary.py`."""
    scores = torch.empty(len(logits), kept + count)
    tokens = torch.empty(scores.shape, dtype=torch.int64)
    _best_tokens(logits.numel(), array(logits), kept, scores.numpy(), tokens.numpy())
    return scores, tokens


def softmax_less_peak_(logits: Tensor, targets: Tensor, peak: float) -> tuple[Tensor, Tensor]:
    """See `compute/vocabulary.py`."""
    found = torch.empty(2, len(logits))
    _softmax_less_peak(logits.numel(), array(logits), array(targets), peak, found.numpy())
    return found[0], found[1]


@inline
def _fetch(logits: Array, row: int, out: Array) -> float:
    """Copy a row, and return its maximum. `out` ends in minus infinity, up to whole lanes."""
    size, peak = logits.shape[1], splat(-np.inf)
    for token in range(0, size, LANES):
        at = min(token, size - LANES)
        lanes = load(logits, row * size + at)
        store(out, at, lanes)
        peak = maximum(peak, lanes)
    store(out, size, splat(-np.inf))
    return largest(peak)


@Kernel
def _best_tokens(
    part: int, parts: int, logits: Array, kept: int, scores: Array, tokens: Array
) -> None:
    size, last = logits.shape[1], scores.shape[1] - 1
    values = np.empty(size + LANES, np.float32)
    for row in share(part, parts, len(logits)):
        peak, summed = _fetch(logits, row, values), splat(0)
        for place in range(last + 1):
            scores[row, place] = values[place] if place < kept else -np.inf
            tokens[row, place] = place
        floor = scores[row, last]
        for at in range(0, size, LANES):
            lanes = load(values, at)
            summed += exp(lanes - splat(peak))
            if any_above(lanes, floor):
                for token in range(max(at, kept), at + LANES):
                    if values[token] > floor:
                        place = last
                        while place > kept and scores[row, place - 1] < values[token]:
                            scores[row, place] = scores[row, place - 1]
                            tokens[row, place] = tokens[row, place - 1]
                            place -= 1
                        scores[row, place], tokens[row, place] = values[token], token
                        floor = scores[row, last]
        for place in range(last + 1):
            scores[row, place] = scores[row, place] - peak - np.log(total(summed))


@Kernel
def _softmax_less_peak(
    part: int, parts: int, logits: Array, targets: Array, peak: float, found: Array
) -> None:
    size = logits.shape[1]
    values = np.empty(size + LANES, np.float32)
    for row in share(part, parts, len(logits)):
        top, summed = _fetch(logits, row, values), splat(0)
        found[0, row] = values[targets[row]]
        for at in range(0, size, LANES):
            powers = exp(load(values, at) - splat(top))
            store(values, at, powers)
            summed += powers
        found[1, row] = top + np.log(total(summed))
        values[targets[row]] -= peak * total(summed)
        factor = splat(1 / total(summed))
        for token in range(0, size, LANES):
            at = min(token, size - LANES)
            store(logits, row * size + at, load(values, at) * factor)
