"""Plain PyTorch, to set beside the kernels."""

import torch
import torch.nn.functional as F


def plain_attention(q, k, v, bias, queries, keys, rows, causal, heads):
    def by_head(x):
        return x.unflatten(1, (heads, -1)).transpose(0, 1)

    out = []
    for asking, seen, shift in zip(
        q[: sum(queries)].split(queries), rows.split(keys), bias.split(keys), strict=True
    ):
        mask = shift.T[:, None].expand(-1, len(asking), -1)
        if causal:
            mask = mask + torch.full(mask.shape, -torch.inf).triu(1)
        blocks = map(by_head, (asking, k[seen], v[seen]))
        out.append(F.scaled_dot_product_attention(*blocks, mask).transpose(0, 1).flatten(1))
    return F.pad(torch.cat(out), (0, 0, 0, len(q) - sum(queries)))
