import torch

from fairseq_caar.checkpoints.stock import current_names


def test_the_spare_copies_of_fairseq_0_12_2_are_left_out():
    real = {
        f"encoder.layers.0.{name}.weight": torch.ones(3) for name in ("fc1", "self_attn.q_proj")
    }
    spare = {
        f"encoder.layers.0.{layer}_{kind}": torch.zeros(3)
        for layer in ("in_proj", "out_proj", "fc1", "fc2")
        for kind in ("weight", "bias")
    }
    assert current_names(real | spare, {}) == real
