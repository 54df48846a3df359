"""Attention over packed sentences, with its gradient: no padding, and no weights are kept.

One head of one sentence is worked on at a time, in fp32 and in the cache. Scores are held as
[keys, queries], so that a softmax runs down the columns of many queries at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_caar.compute.cpu.lanes import (
    LANES,
    counting_from,
    exp,
    load,
    maximum,
    splat,
    store,
    total,
)
from fairseq_caar.compute.cpu.launch import Array, Kernel, array, inline

_TILE = 8  # rows of a product that are summed in registers
_STEEP = 1e30  # the penalty for each place by which a key lies ahead of its query


@dataclass(frozen=True)
class Lists:
    """Each sentence's queries and keys.

    Attributes:
        query_bounds, key_bounds: where each sentence's begin, and the end, [sentences + 1].
        key_rows: the row of each key in turn.
        shared: whether a row may be a key of several sentences.
    """

    query_bounds: Array
    key_bounds: Array
    key_rows: Array
    shared: bool
    causal: bool


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, lists: Lists, heads: int
) -> Tensor:
    """
    Args:
        queries, keys, values: [rows, heads × a multiple of `LANES`]. Spare rows come back as zeros.
        bias: added to the scores of each key in turn, [keys, heads].
    """
    bias = torch.zeros(0, heads) if bias is None else bias.float()
    return _Attention.apply(queries, keys, values, bias, lists, heads)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, lists: Lists, _: int
    ) -> Tensor:
        ctx.save_for_backward(queries, keys, values, bias)
        ctx.lists = lists
        out = _like_queries(queries, lists)
        nothing = out[:0]
        _run(lists, queries, keys, values, bias, nothing, out, nothing, nothing, bias[:0])
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        queries, *others = ctx.saved_tensors
        gradients = _like_queries(queries, ctx.lists), *(x.new_zeros(x.shape) for x in others)
        _run(ctx.lists, queries, *others, d_out, *gradients)
        return *gradients, None, None


def _like_queries(queries: Tensor, lists: Lists) -> Tensor:
    out = queries.new_empty(queries.shape)
    out[lists.query_bounds[-1] :] = 0
    return out


def _run(lists: Lists, *tensors: Tensor) -> None:
    bounds = lists.query_bounds, lists.key_bounds, lists.key_rows
    _attend(tensors[0].numel(), *bounds, lists.shared, lists.causal, *map(array, tensors))


@inline
def _multiply(
    out: Array, a: Array, down: int, across: int, b: Array, rows: int, inner: int, columns: int
) -> None:
    """out[i, j] = Σ_k a[i × down + k × across] b[k, j], for `rows` rounded up to a tile."""
    for row in range(0, rows, _TILE):
        for column in range(0, columns, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0)
            for k in range(inner):
                at, right = row * down + k * across, load(b, k * columns + column)
                s0 += splat(a[np.uintp(at)]) * right
                s1 += splat(a[np.uintp(at + down)]) * right
                s2 += splat(a[np.uintp(at + 2 * down)]) * right
                s3 += splat(a[np.uintp(at + 3 * down)]) * right
                s4 += splat(a[np.uintp(at + 4 * down)]) * right
                s5 += splat(a[np.uintp(at + 5 * down)]) * right
                s6 += splat(a[np.uintp(at + 6 * down)]) * right
                s7 += splat(a[np.uintp(at + 7 * down)]) * right
            for offset, summed in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                store(out, (row + offset) * columns + column, summed)


@inline
def _fetch(source: Array, rows: Array, column: int, width: int, scale: float, out: Array) -> None:
    for n in range(len(rows)):
        start = rows[n] * source.shape[1] + column
        for at in range(0, width, LANES):
            store(out, n * width + at, load(source, start + at) * splat(scale))


@inline
def _deliver(
    result: Array, rows: Array, column: int, width: int, scale: float, out: Array, add: bool
) -> None:
    for n in range(len(rows)):
        start = rows[n] * out.shape[1] + column
        for at in range(0, width, LANES):
            lanes = load(result, n * width + at) * splat(scale)
            store(out, start + at, lanes + load(out, start + at) if add else lanes)


@inline
def _transpose(source: Array, rows: int, width: int, out: Array, columns: int) -> None:
    """[rows, width] to [width, columns], with zeros in the spare columns."""
    for k in range(width):
        store(out, (k + 1) * columns - LANES, splat(0))
    for row in range(rows):
        for k in range(width):
            out[np.uintp(k * columns + row)] = source[np.uintp(row * width + k)]


@inline
def _softmax(scores: Array, keys: int, columns: int, bias: Array, steep: float) -> None:
    for column in range(0, columns, LANES):
        peak, summed, places = splat(-np.inf), splat(0), counting_from(column)
        for key in range(keys):
            ahead = maximum(splat(key) - places, splat(0))
            lanes = load(scores, key * columns + column) + splat(bias[key]) - ahead * splat(steep)
            store(scores, key * columns + column, lanes)
            peak = maximum(peak, lanes)
        for at in range(column, keys * columns, columns):
            lanes = exp(load(scores, at) - peak)
            store(scores, at, lanes)
            summed += lanes
        factor = splat(1) / summed
        for at in range(column, keys * columns, columns):
            store(scores, at, load(scores, at) * factor)


@inline
def _softmax_gradient(weights: Array, gradient: Array, keys: int, columns: int) -> None:
    for column in range(0, columns, LANES):
        mean = splat(0)
        for at in range(column, keys * columns, columns):
            mean += load(weights, at) * load(gradient, at)
        for at in range(column, keys * columns, columns):
            store(gradient, at, load(weights, at) * (load(gradient, at) - mean))


@Kernel
def _attend(
    part: int,
    parts: int,
    query_bounds: Array,
    key_bounds: Array,
    key_rows: Array,
    shared: bool,
    causal: bool,
    queries: Array,
    keys: Array,
    values: Array,
    bias: Array,
    d_out: Array,
    out: Array,
    d_keys: Array,
    d_values: Array,
    d_bias: Array,
) -> None:
    """Forward if `d_out` is empty. Else backward, and `out` gets the queries' gradient."""
    heads, most_queries, most_keys = bias.shape[1], 0, 0
    width, sentences = queries.shape[1] // heads, len(query_bounds) - 1
    for n in range(sentences):
        most_queries = max(most_queries, query_bounds[n + 1] - query_bounds[n] + LANES)
        most_keys = max(most_keys, key_bounds[n + 1] - key_bounds[n] + LANES)
    room, area = max(most_queries, most_keys) * width, most_queries * most_keys
    q, k, v = np.zeros(room, np.float32), np.zeros(room, np.float32), np.zeros(room, np.float32)
    d, turned, result = np.zeros_like(q), np.zeros_like(q), np.zeros_like(q)
    weights, d_scores = np.zeros(area, np.float32), np.zeros(area, np.float32)
    shift, scale = np.zeros(most_keys, np.float32), width**-0.5
    query_rows = np.arange(query_bounds[-1])

    for item in range(sentences * heads):
        sentence, head = divmod(item, heads)
        if (head if shared else item) % parts != part:  # no two parts add to one key's gradient
            continue
        first, column = key_bounds[sentence], head * width
        asking = query_rows[query_bounds[sentence] : query_bounds[sentence + 1]]
        seen = key_rows[first : key_bounds[sentence + 1]]
        m, n = len(asking), len(seen)
        columns = -(-m // LANES) * LANES
        if m == 0:
            continue
        _fetch(queries, asking, column, width, scale, q)
        _fetch(keys, seen, column, width, 1.0, k)
        _fetch(values, seen, column, width, 1.0, v)
        for key in range(n if len(bias) else 0):
            shift[key] = bias[first + key, head]
        _transpose(q, m, width, turned, columns)
        _multiply(weights, k, width, 1, turned, n, width, columns)
        _softmax(weights, n, columns, shift, _STEEP * causal)
        if not len(d_out):
            _multiply(result, weights, 1, columns, v, m, n, width)
            _deliver(result, asking, column, width, 1.0, out, False)
            continue

        _fetch(d_out, asking, column, width, 1.0, d)
        _multiply(result, weights, columns, 1, d, n, m, width)
        _deliver(result, seen, column, width, 1.0, d_values, shared)
        _transpose(d, m, width, turned, columns)
        _multiply(d_scores, v, width, 1, turned, n, width, columns)
        _softmax_gradient(weights, d_scores, n, columns)
        _multiply(result, d_scores, columns, 1, q, n, m, width)
        _deliver(result, seen, column, width, 1.0, d_keys, shared)
        _multiply(result, d_scores, 1, columns, k, m, n, width)
        _deliver(result, asking, column, width, scale, out, False)
        for key in range(n if len(bias) else 0):
            summed = splat(0)
            for at in range(key * columns, (key + 1) * columns, LANES):
                summed += load(d_scores, at)
            d_bias[first + key, head] = total(summed)
