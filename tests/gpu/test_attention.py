"""Attention over packed sentences on a GPU, beside plain PyTorch on a CPU."""

import numpy as np
import pytest
import torch

from fairseq_caar.modules.sight import Lazy, PackedSight
from tests.core.twins import plain_attention

pytestmark = pytest.mark.cuda

TOLERANCES = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}


def spoil_free_memory():
    """So that a row which a kernel leaves unwritten shows."""
    for size in (1 << 10, 1 << 14, 1 << 17):
        blocks = [
            torch.full((size,), torch.nan, dtype=torch.half, device="cuda") for _ in range(99)
        ]
        del blocks


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("kind", ["plain", "causal", "shared keys with a bias"])
@pytest.mark.parametrize(("heads", "width"), [(3, 12), (2, 64)])
@pytest.mark.parametrize("spare", [(0, 0), (3, 0), (0, 5), (3, 5)], ids=str)
def test_packed_attention_has_pytorchs_values_and_gradients(dtype, kind, heads, width, spare):
    torch.manual_seed(0)
    causal, shared = kind == "causal", kind.startswith("shared")
    queries = [1, 16, 17, 140, 7]
    keys = queries if causal else [9, 1, 33, 8, 150]
    rows = torch.randint(60, (sum(keys),)) if shared else torch.arange(sum(keys))
    shapes = [
        (sum(queries) + spare[0], heads * width),
        *[(sum(keys) + spare[1], heads * width)] * 2,
    ]
    drawn = [torch.randn(shape).to(dtype) for shape in (*shapes, (sum(keys), heads))]
    exact = [x.double().requires_grad_() for x in drawn]
    q, k, v, bias = inputs = [x.cuda().requires_grad_() for x in drawn]
    upstream = torch.randn(q.shape).to(dtype)
    upstream[sum(queries) :] = 0  # nothing reads a spare row
    close = {"atol": TOLERANCES[dtype], "rtol": TOLERANCES[dtype]}

    sight = PackedSight(
        np.array(queries), np.array(keys), q, rows.numpy() if shared else None, causal
    )
    lazy = [Lazy(name, lambda x=x: x) for name, x in zip("kvb", (k, v, bias), strict=True)]
    spoil_free_memory()
    ours = sight.attend(q, *lazy[:2], heads, lazy[2] if shared else None)
    plain = plain_attention(*exact[:3], exact[3] * shared, queries, keys, rows, causal, heads)
    assert ours.isfinite().all()
    torch.testing.assert_close(ours[: sum(queries)].cpu().double(), plain[: sum(queries)], **close)

    spoil_free_memory()
    gradients = torch.autograd.grad(ours, inputs[: 3 + shared], upstream.cuda())
    expected = torch.autograd.grad(plain, exact[: 3 + shared], upstream.double())
    torch.testing.assert_close([g.cpu().double() for g in gradients], expected, **close)
