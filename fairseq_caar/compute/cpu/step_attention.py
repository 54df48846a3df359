"""Attention from the few queries of a search step. A hidden key costs nothing.

Shapes are those of `compute/attention.py`. A head's width is a multiple of `LANES`, and there is
room for at least `LANES` keys.
"""

import numpy as np
from torch import Tensor

from fairseq_caar.compute.cpu.lanes import (
    LANES,
    exp,
    largest,
    load,
    maximum,
    prefetch,
    splat,
    store,
    total,
)
from fairseq_caar.compute.cpu.launch import Array, Kernel, array, inline, share
from fairseq_caar.compute.precision import mask_value

_SCORE, _READ = 1, 2


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    return _run(_SCORE | _READ, queries, keys, values, mask, queries.size(3) ** -0.5)


def scores(queries: Tensor, keys: Tensor, mask: Tensor, scale: float) -> Tensor:
    return _run(_SCORE, queries, keys, keys, mask, scale)


def weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    return _run(_READ, weights, values, values, weights, 0.0)


def _run(
    stages: int, queries: Tensor, keys: Tensor, values: Tensor, given: Tensor, scale: float
) -> Tensor:
    """`given` is the mask if there is scoring to do, and else the weights."""
    sentences, heads, beams, _ = queries.shape
    out = keys.new_empty(sentences, beams, heads, keys.size(3 if stages & _READ else 2))
    arrays = array(queries.transpose(1, 2)), array(keys), array(values), array(given), array(out)
    _attend(keys.numel(), stages, *arrays, scale, mask_value(keys.dtype) / 2)
    return out.transpose(1, 2)


@inline
def _copy(source: Array, start: int, target: Array, place: int, length: int) -> None:
    for key in range(0, length, LANES):
        at = min(key, length - LANES)
        store(target, place + at, load(source, start + at))


@inline
def _softmax(weights: Array, count: int) -> None:
    store(weights, count, splat(-np.inf))
    peak, summed = splat(-np.inf), splat(0)
    for at in range(0, count, LANES):
        peak = maximum(peak, load(weights, at))
    peak = splat(largest(peak))
    for at in range(0, count, LANES):
        powers = exp(load(weights, at) - peak)
        store(weights, at, powers)
        summed += powers
    for at in range(0, count, LANES):
        store(weights, at, load(weights, at) * splat(1 / total(summed)))


@Kernel
def _attend(
    part: int,
    parts: int,
    stages: int,
    queries: Array,
    keys: Array,
    values: Array,
    given: Array,
    out: Array,
    scale: float,
    hidden: float,
) -> None:
    (sentences, heads, length, width), beams = keys.shape, out.shape[1]
    rows, seen = np.empty((beams, length), np.float32), np.empty((beams, length), np.uintp)
    counts, weights = np.empty(beams, np.intp), np.empty(length + LANES, np.float32)
    query, scored = np.empty(width, np.float32), np.empty(length, np.float32)
    blocks = share(part, parts, sentences * heads)
    ahead = length * width  # the same key in the next head
    for block in blocks:
        sentence, head = divmod(block, heads)
        first = block * length * width
        for beam in range(beams):
            if head < given.shape[1] or block == blocks.start:  # else as for the head before
                row = (sentence * given.shape[1] + head % given.shape[1]) * given.shape[2]
                _copy(given, (row + beam % given.shape[2]) * length, rows, beam * length, length)
                count = 0
                for key in range(length):
                    seen[beam, np.uintp(count)] = key
                    count += not (
                        rows[beam, key] <= hidden if stages & _SCORE else rows[beam, key] == 0
                    )
                counts[beam] = count
            count, place = counts[beam], (sentence * beams + beam) * heads + head
            for n in range(count):
                weights[n] = rows[beam, seen[beam, n]]
            if stages & _SCORE:
                for at in range(0, width, LANES):
                    store(query, at, load(queries, place * width + at) * splat(scale))
                for n in range(count):
                    key, products = first + np.intp(seen[beam, n]) * width, splat(0)
                    for at in range(0, width, LANES):
                        products += load(query, at) * load(keys, key + at)
                        prefetch(keys, key + at + ahead)
                    weights[n] += total(products)
                if not stages & _READ:
                    _copy(rows, beam * length, scored, 0, length)
                    for n in range(count):
                        scored[seen[beam, n]] = weights[n]
                    _copy(scored, 0, out, place * length, length)
                    continue
                _softmax(weights, count)
            for at in range(0, width, 2 * LANES):  # two sums at a time hide each other's latency
                other = min(at + LANES, width - LANES)
                left = right = splat(0)
                for n in range(count):
                    value, weight = first + np.intp(seen[beam, n]) * width, splat(weights[n])
                    prefetch(values, value + at + ahead)
                    left += weight * load(values, value + at)
                    right += weight * load(values, value + other)
                store(out, place * width + at, left)
                store(out, place * width + other, right)
