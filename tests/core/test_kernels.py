"""Each fast path beside its plain twin."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from fairseq.optim.adam import FairseqAdam
from omegaconf import OmegaConf

from fairseq_caar.compute import cross_entropy
from fairseq_caar.compute.elementwise import Dropout
from fairseq_caar.compute.linear import Linear, supports_int8
from fairseq_caar.compute.recurrence import step_attention, step_linear
from fairseq_caar.modules import lstm
from fairseq_caar.modules.embedding import TokenEmbedding
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.optim.fused_adam import FusedAdam


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def loss_inputs(dtype):
    shapes = [(150, 16), (50, 16), (50,)]
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def stock_loss(features, weight, bias, targets, smoothing, factors):
    log_probabilities = F.linear(features, weight, bias).log_softmax(1)
    losses = label_smoothed_nll_loss(log_probabilities, targets, smoothing, reduce=False)
    return [loss.flatten() @ factors for loss in losses]


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("weighted", [False, True])
def test_sliced_loss_equals_fairseqs_in_values_and_gradients(monkeypatch, smoothing, weighted):
    monkeypatch.setattr(cross_entropy, "slice_rows", lambda *_: 64)
    inputs, targets = loss_inputs(torch.float64), torch.randint(50, (150,))
    factors = torch.rand(150).double() if weighted else torch.ones(150).double()

    ours = cross_entropy.smoothed_cross_entropy(
        *inputs, targets, smoothing, factors if weighted else None
    )
    stock = stock_loss(*inputs, targets, smoothing, factors)

    torch.testing.assert_close(list(ours), stock)
    scaled = [torch.autograd.grad(128 * loss[0], inputs) for loss in (ours, stock)]
    torch.testing.assert_close(*scaled)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_sliced_loss_is_close_in_half_precision_even_for_unlikely_targets(dtype):
    inputs, targets = loss_inputs(torch.float32), torch.randint(50, (150,))
    ours = cross_entropy.smoothed_cross_entropy(inputs[0].to(dtype), *inputs[1:], targets, 0.1)[0]
    stock = stock_loss(*inputs, targets, 0.1, torch.ones(150))[0]
    assert ours.item() == pytest.approx(stock.item(), rel=2e-3)
    for got, want in zip(
        *(torch.autograd.grad(loss, inputs) for loss in (ours, stock)), strict=True
    ):
        assert (got - want).norm() < 0.03 * want.norm()


def test_the_loss_never_holds_more_than_a_slice_of_the_logits():
    features, weight = torch.randn(3000, 4, requires_grad=True), torch.randn(16000, 4)
    with torch.profiler.profile(profile_memory=True) as profile:
        loss, _ = cross_entropy.smoothed_cross_entropy(
            features, weight, None, torch.zeros(3000, dtype=torch.long), 0.1
        )
        loss.backward()
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    assert 0 < largest < 3000 * 16000 * 4 / 5


@pytest.mark.parametrize("clip", [0.0, 0.05])
def test_fused_adam_makes_the_updates_of_fairseqs_adam(clip):
    flags = {"adam_betas": "(0.9, 0.98)", "adam_eps": 1e-3, "weight_decay": 0.1, "lr": [0.01]}
    cfg = OmegaConf.create(flags | {"fp16_adam_stats": False, "use_old_adam": True})
    start = [torch.randn(5, 3), torch.randn(7)]
    gradients = [[torch.randn_like(value) for value in start] for _ in range(6)]
    results = []
    for kind in (FusedAdam, FairseqAdam):
        parameters = [value.clone().requires_grad_() for value in start]
        optimizer, norms = kind(cfg, parameters), []
        for step, step_gradients in enumerate(gradients):
            if step == 3:  # as on resuming
                state, optimizer = optimizer.state_dict(), kind(cfg, parameters)
                optimizer.load_state_dict(state)
            optimizer.zero_grad()
            for parameter, gradient in zip(parameters, step_gradients, strict=True):
                parameter.grad = gradient.clone()
            optimizer.multiply_grads(1 / 50)
            norms.append(optimizer.clip_grad_norm(clip))
            optimizer.step()
        results.append([parameters, norms])
    torch.testing.assert_close(*results)


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    dropout, ones = Dropout(0.1), torch.ones(1000, 501)
    torch.manual_seed(1)
    first, second = dropout(ones), dropout(ones)
    torch.manual_seed(1)
    assert torch.equal(dropout(ones), first)
    assert not torch.equal(first, second)
    assert (first == 0).float().mean().item() == pytest.approx(0.1, abs=0.002)
    assert first.mean().item() == pytest.approx(1, abs=0.003)
    assert torch.equal(dropout.eval()(ones, ones), 2 * ones)


def test_a_large_fp32_linear_layer_has_pytorchs_values_and_gradients():
    layer, x = Linear(256, 300), torch.randn(500, 256, requires_grad=True)
    outputs, direction = [layer(x), F.linear(x, layer.weight, layer.bias)], torch.randn(500, 300)
    gradients = [torch.autograd.grad(y, [x, *layer.parameters()], direction) for y in outputs]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_frozen_linear_layer_follows_its_weights():
    layer, x = Linear(16, 8), torch.randn(5, 16)
    with torch.no_grad():
        layer.eval()(x)
        layer.train().weight.data.mul_(2)  # as fairseq's optimizers write
        torch.testing.assert_close(layer.eval()(x), F.linear(x, layer.weight, layer.bias))
        layer.load_state_dict(Linear(16, 8).state_dict())
        torch.testing.assert_close(layer(x), F.linear(x, layer.weight, layer.bias))


@pytest.mark.skipif(not supports_int8(torch.device("cpu")), reason="needs VNNI")
def test_int8_is_close_for_each_row_whatever_the_other_rows_hold():
    layer, x = Linear(64, 32).eval(), torch.randn(5, 64)
    x[0] *= 1000
    layer.int8 = True
    with torch.no_grad():
        exact = F.linear(x, layer.weight, layer.bias)
        errors = (layer(x) - exact).norm(dim=1) / exact.norm(dim=1)
    assert errors.min() > 0 and errors.max() < 0.02


@pytest.mark.parametrize("kind", ["linear", "score", "read"])
@pytest.mark.parametrize("width", [4, 16])
def test_step_products_have_autograds_gradients(kind, width):
    shape = (width, width) if kind == "linear" else (3, 1, width, width)
    matrix = (torch.randn(shape) / width**0.5).requires_grad_()
    start = torch.randn((3, width) if kind == "linear" else (3, 1, 1, width)).requires_grad_()

    def gradients(multiply):
        x, total = start, 0
        for count in (3, 3, 2, 1):
            x = multiply(x[:count]).tanh()
            total = total + x.sum()
        return torch.autograd.grad(total, [start, matrix])

    if kind == "linear":
        ours, plain = step_linear(matrix), lambda x: x @ matrix.T
    elif kind == "score":
        ours, plain = step_attention(matrix)[0], lambda x: x @ matrix[: len(x)].mT
    else:
        ours, plain = step_attention(matrix)[1], lambda x: x @ matrix[: len(x)]
    torch.testing.assert_close(gradients(ours), gradients(plain))


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("width", [8, 32])
def test_the_stepped_lstm_encoder_equals_pytorchs(monkeypatch, bidirectional, width):
    encoder = lstm.LstmEncoder(
        lstm.LstmShape(2, width, 0, 0), TokenEmbedding(30, 12), bidirectional
    )
    source = Ragged(torch.randint(2, 30, (24,)), np.array([3, 7, 1, 7, 6]))

    def results():
        states, final = encoder(source)
        loss = states.values.sin().sum() + final.cos().sum()
        return states.values, final, torch.autograd.grad(loss, list(encoder.parameters()))

    ours = results()
    monkeypatch.setattr(lstm, "has_fast_lstm", lambda _: True)
    torch.testing.assert_close(ours, results(), atol=2e-5, rtol=1e-4)
