"""In fp32, every architecture does on a GPU what it does on a CPU."""

import numpy as np
import pytest
import torch

from fairseq_caar import Translator
from fairseq_caar.analysis.attention.documents import Document
from fairseq_caar.analysis.attention.tracing import Tracer
from fairseq_caar.analysis.contrast import ModelScorer
from fairseq_caar.corpus.contrastive import Example
from tests.support import EXACT, shaken, train
from tests.training.architectures import ARCHITECTURES

pytestmark = pytest.mark.cuda

DEVICES = ("cpu", "cuda")
SOURCES = ("I bought a lamp.", "Paul laughed.", "It is red.")
TARGETS = ("J'ai acheté une lampe.", "Paul a ri.", "Elle est rouge.")


@pytest.fixture(autouse=True)
def no_tf32():
    """cuDNN's LSTM would round its fp32 inputs to ten bits."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@pytest.fixture(scope="module", params=ARCHITECTURES)
def system(request, stock_checkpoints, tmp_path_factory):
    architecture, folder = ARCHITECTURES[request.param], tmp_path_factory.mktemp("model")
    toy, flags = architecture.corpus(request), architecture.training_flags(stock_checkpoints)
    checkpoint = train(toy.data, folder, f"{flags} --max-update 20").checkpoint
    return toy, flags, shaken(checkpoint, folder / "shaken.pt")


@pytest.fixture(scope="module")
def translators(system):
    options = {"beam": 3, "compute_dtype": "fp32", "max_len_a": 1, "max_len_b": 4}
    return [Translator.load(system[2], device=device, **options) for device in DEVICES]


def test_training_has_the_same_losses_and_gradients(system, tmp_path):
    toy, flags, start = system
    flags += f" {EXACT} --finetune-from-model {start} --max-update 3 --log-interval 1 --lr 1e-4"
    cpu, gpu = (train(toy.data, tmp_path / device, flags, device=device) for device in DEVICES)
    for key in ("loss", "gnorm", "valid_loss"):
        assert gpu.stats(key) == pytest.approx(cpu.stats(key), rel=2e-3, abs=2e-3) != []


def test_translations_are_the_same(system, translators):
    cpu, gpu = (translator.translate(system[0].sources()) for translator in translators)
    assert gpu == cpu


def test_contrastive_scores_are_the_same(translators):
    example = Example(SOURCES[-1], (TARGETS[-1], "Il est rouge."), SOURCES[:-1], TARGETS[:-1])
    cpu, gpu = (ModelScorer(translator)([example]) for translator in translators)
    np.testing.assert_allclose(gpu, cpu, rtol=1e-4)


def test_attention_maps_are_the_same(translators):
    document = Document("text", SOURCES, TARGETS)
    cpu, gpu = (Tracer("model", each, None).trace(document).sentences[-1] for each in translators)
    assert gpu.maps.keys() == cpu.maps.keys() != set()
    for name, found in gpu.maps.items():
        np.testing.assert_allclose(found.values, cpu.maps[name].values, atol=1e-4)
