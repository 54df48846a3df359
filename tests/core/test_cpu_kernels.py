"""Each compiled kernel beside plain PyTorch, on one thread and on several."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from fairseq.data import Dictionary
from fairseq.search import BeamSearch

from fairseq_caar.compute import attention
from fairseq_caar.compute.cpu import launch
from fairseq_caar.compute.linear import Linear, supports_int8
from fairseq_caar.compute.precision import mask_value
from fairseq_caar.compute.vocabulary import best_tokens, softmax_less_peak_
from fairseq_caar.decoding.search import NarrowBeamSearch
from fairseq_caar.modules.sight import Lazy, PackedSight
from tests.core.twins import plain_attention

CLOSE = {torch.float32: {"atol": 2e-5, "rtol": 1e-4}, torch.bfloat16: {"atol": 4e-2, "rtol": 2e-2}}


@pytest.fixture(
    autouse=True,
    params=[(torch.float32, 1), (torch.bfloat16, 1), (torch.float32, 2)],
    ids=["fp32", "bf16", "fp32-threads"],
)
def dtype(request, monkeypatch):
    dtype, threads = request.param
    before = torch.get_num_threads()
    monkeypatch.setattr(launch, "_WORTH_THREADS", 0)
    torch.manual_seed(0)
    torch.set_num_threads(threads)
    yield dtype
    assert torch.get_num_threads() == threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("kind", ["plain", "causal", "shared keys with a bias"])
@pytest.mark.parametrize(("heads", "width"), [(3, 16), (2, 64)])
def test_packed_attention_has_pytorchs_values_and_gradients(dtype, kind, heads, width):
    queries = [1, 16, 17, 40, 7]
    keys = queries if kind == "causal" else [9, 1, 33, 8, 50]
    shared = kind.startswith("shared")
    rows = torch.randint(60, (sum(keys),)) if shared else torch.arange(sum(keys))
    shapes = [(sum(queries) + 3, heads * width), *[(sum(keys) + 5, heads * width)] * 2]
    inputs = [torch.randn(s).to(dtype).requires_grad_() for s in (*shapes, (sum(keys), heads))]
    exact = [x.detach().double().requires_grad_() for x in inputs]
    q, k, v, bias = inputs

    sight = PackedSight(
        np.array(queries), np.array(keys), q, rows.numpy() if shared else None, kind == "causal"
    )
    lazy = [Lazy(name, lambda x=x: x) for name, x in zip("kvb", (k, v, bias), strict=True)]
    ours = sight.attend(q, *lazy[:2], heads, lazy[2] if shared else None)
    plain = plain_attention(
        *exact[:3], exact[3] * shared, queries, keys, rows, kind == "causal", heads
    )
    torch.testing.assert_close(ours.double(), plain, **CLOSE[dtype])
    upstream, count = torch.randn_like(ours), 3 + shared
    gradients = torch.autograd.grad(ours, inputs[:count], upstream)
    expected = torch.autograd.grad(plain, exact[:count], upstream.double())
    torch.testing.assert_close([g.double() for g in gradients], expected, **CLOSE[dtype])


@pytest.mark.parametrize("mask_shape", [(1, 1), (3, 1), (1, 4)], ids=["source", "biased", "own"])
@pytest.mark.parametrize(("length", "width"), [(16, 16), (37, 48)])
@torch.no_grad()
def test_a_search_steps_attention_equals_the_formula(dtype, mask_shape, length, width):
    q = torch.randn(5, 4, 3, width).to(dtype).transpose(1, 2)
    k, v = torch.randn(2, 5, 3, length, width).to(dtype)
    hidden = torch.rand(5, *mask_shape, length) < 0.6
    hidden[..., 2] = False
    mask = torch.randn(hidden.shape).to(dtype).masked_fill(hidden, mask_value(dtype))
    weights = (q.double() @ k.double().mT / width**0.5 + mask).softmax(-1)

    ours = attention.attention_scores(q, k, mask).softmax(-1)
    torch.testing.assert_close(ours.double(), weights, **CLOSE[dtype])
    for read in (attention.attend(q, k, v, mask), attention.weighted_sum(ours, v)):
        torch.testing.assert_close(read.double(), weights @ v.double(), **CLOSE[dtype])


@pytest.mark.parametrize("vocabulary", [13, 16, 2100])
def test_the_best_tokens_are_those_of_a_full_sort(dtype, vocabulary):
    logits = (4 * torch.randn(7, vocabulary)).to(dtype)
    logits[0, -3:] += 30  # where a row does not fill its last lanes
    logits[1, :4] += 30  # kept anyway, and so not among the others
    logits[2, 5] = -torch.inf
    expected = logits.double().log_softmax(1)
    scores, tokens = best_tokens(logits, 4, 8)
    best = expected[:, 4:].sort(descending=True).values[:, :8]
    close = CLOSE[torch.float32]
    torch.testing.assert_close(scores.double(), torch.cat([expected[:, :4], best], 1), **close)
    torch.testing.assert_close(scores.double(), expected.gather(1, tokens), **close)
    assert all(len(set(row)) == 12 for row in tokens.tolist())


@pytest.mark.parametrize("vocabulary", [13, 16, 2100])
def test_the_losss_softmax_equals_pytorchs(dtype, vocabulary):
    logits, targets = (4 * torch.randn(7, vocabulary)).to(dtype), torch.randint(vocabulary, (7,))
    exact = logits.double()
    chosen, normalisers = softmax_less_peak_(logits, targets, 0.9)
    nll = F.cross_entropy(exact, targets, reduction="none")
    torch.testing.assert_close((normalisers - chosen).double(), nll, **CLOSE[torch.float32])
    gradient = exact.softmax(1) - 0.9 * F.one_hot(targets, vocabulary)
    torch.testing.assert_close(logits.double(), gradient, atol=1e-6, rtol=CLOSE[dtype]["rtol"])


def test_a_nan_among_the_logits_shows_in_the_loss(dtype):
    logits = torch.randn(2, 50).to(dtype)
    logits[0, 20] = torch.nan
    assert softmax_less_peak_(logits, torch.tensor([1, 1]), 0.9)[1].isnan().tolist() == [
        True,
        False,
    ]


@pytest.mark.skipif(not supports_int8(torch.device("cpu")), reason="no VNNI")
@torch.no_grad()
def test_int8_is_exact_for_whole_numbers_in_rows_of_any_length(dtype):
    layer, x = Linear(37, 21).eval(), torch.randint(-127, 128, (6, 37)).to(dtype)
    layer.weight.copy_(torch.randint(-127, 128, (21, 37)))
    layer.weight[:, 0], x[:, -1], layer.int8 = 127, -127, True
    expected = F.linear(x.double(), layer.weight.double(), layer.bias.double())
    torch.testing.assert_close(layer(x).double(), expected, **CLOSE[dtype])


@pytest.mark.parametrize("vocabulary", [9, 40, 2100])
@pytest.mark.parametrize("step", [0, 2])
def test_the_narrow_search_picks_what_fairseqs_beam_search_picks(vocabulary, step):
    dictionary = Dictionary()
    for word in range(vocabulary - len(dictionary)):
        dictionary.add_symbol(str(word))
    logits, scores = torch.randn(5, 4, vocabulary), torch.randn(5, 4, step)
    scores[1, 2] += 20  # one beam supplies every candidate
    search = NarrowBeamSearch(dictionary, 4)
    ours = search.step(step, search.narrow(logits.flatten(0, 1)).view(5, 4, -1), scores)
    torch.testing.assert_close(
        ours, BeamSearch(dictionary).step(step, logits.log_softmax(2), scores)
    )
