"""What must hold for every architecture."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from fairseq_caar import Translator
from fairseq_caar.checkpoints.loading import load_checkpoint
from fairseq_caar.checkpoints.warm_start import freeze_base
from fairseq_caar.compute.cross_entropy import smoothed_cross_entropy
from fairseq_caar.data.batch import Batch, paragraph_places
from fairseq_caar.decoding.forced import with_hypotheses
from fairseq_caar.decoding.generator import DocumentScorer
from fairseq_caar.modules.embedding import EOS
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.tasks.restoring import restore
from tests.support import (
    EXACT,
    TASK,
    generate,
    interactive,
    shaken,
    train,
    train_on_two_ranks,
    weights,
)
from tests.training.architectures import ARCHITECTURES

SHORT = "--max-len-a 1 --max-len-b 4"


@dataclass
class System:
    """`checkpoint` is briefly trained and then shaken, so that context sways every score."""

    flags: str
    checkpoint: Path
    training: object


@pytest.fixture(scope="module", params=ARCHITECTURES)
def architecture(request):
    return ARCHITECTURES[request.param]


@pytest.fixture(scope="module")
def corpus(architecture, request):
    return architecture.corpus(request)


@pytest.fixture(scope="module")
def system(architecture, corpus, stock_checkpoints, tmp_path_factory):
    folder, flags = tmp_path_factory.mktemp("run"), architecture.training_flags(stock_checkpoints)
    training = train(corpus.data, folder, f"{flags} --max-update 40 --log-interval 10")
    scale = 0.25 if architecture.backbone == "lstm" else 0.1  # its tanh damps small changes
    return System(flags, shaken(training.checkpoint, folder / "shaken.pt", scale), training)


@pytest.fixture(scope="module")
def output(system, corpus):
    return generate(corpus.data, system.checkpoint, SHORT)


class Session:
    """A model, and the test documents as one batch."""

    def __init__(self, system, corpus, **flags):
        checkpoint = load_checkpoint(system.checkpoint)
        flags = {"compute_dtype": "fp32", "data": str(corpus.data)} | flags
        self.task, self.models = restore([checkpoint], "cpu", **flags)
        self.task.load_dataset("test")
        self.dataset = self.task.dataset("test")
        self.batch = self.dataset.batch(np.arange(len(self.dataset)))

    def search(self, batch):
        options = type("Options", (), {"beam": 3, "max_len_a": 1, "max_len_b": 4})
        return [
            found[0] for found in self.task.build_generator(self.models, options).generate(batch)
        ]

    def score(self, batch):
        return [found[0] for found in DocumentScorer(self.models).generate(batch)]


def summary(hypotheses):
    return [
        (one["tokens"].tolist(), pytest.approx(float(one["score"]), abs=1e-4)) for one in hypotheses
    ]


def plain(hypotheses):
    return [(one["tokens"].tolist(), float(one["score"])) for one in hypotheses]


def with_sentence_changed(batch, side, row):
    sentences = list(getattr(batch, side).split())
    sentences[row] = torch.cat([sentences[row][:-1].flip(0), sentences[row]])
    return replace(batch, **{side: Ragged.join(sentences)})


def test_training_lowers_the_loss(system):
    losses = system.training.stats("loss")
    assert losses[-1] < 0.95 * losses[0]


def test_resuming_gives_the_weights_of_an_unbroken_run(system, corpus, tmp_path):
    flags = f"{system.flags} {EXACT} --dropout 0.1 --train-subset test --max-tokens 100"
    unbroken = train(corpus.data, tmp_path / "unbroken", f"{flags} --max-update 7")
    assert len(unbroken.stats("train_loss")) > 1  # it crosses the end of an epoch
    for updates in (2, 7):
        resumed = train(corpus.data, tmp_path / "resumed", f"{flags} --max-update {updates}")
    torch.testing.assert_close(
        weights(resumed.checkpoint), weights(unbroken.checkpoint), rtol=0, atol=0
    )


def test_a_warm_start_takes_every_stock_weight(architecture, corpus, stock_checkpoints, tmp_path):
    stock = stock_checkpoints[architecture.backbone]
    flags = f"{architecture.flags} --warm-start {stock} --max-update 1 --lr 0"
    warm = weights(train(corpus.data, tmp_path, flags).checkpoint)
    for name, tensor in load_checkpoint(stock).weights.items():
        assert torch.equal(warm[name], tensor)


def test_two_ranks_make_the_update_of_one_with_update_freq_two(system, corpus, tmp_path):
    # With an odd number of batches, the second rank has nothing to do in the last update.
    flags = f"{system.flags} {EXACT} --train-subset test --batch-size 20 --max-epoch 1 "
    flags += """--adam-eps 1e-4 --eval-bleu --eval-bleu-args '{"beam": 2, "max_len_b": 9}'"""
    assert math.ceil(sum(map(len, corpus.documents["test"])) / 20) == 3
    one = train(corpus.data, tmp_path / "one", f"{flags} --update-freq 2")
    two = train_on_two_ranks(corpus.data, tmp_path / "two", flags)

    torch.testing.assert_close(weights(two.checkpoint), weights(one.checkpoint), rtol=0, atol=2e-5)
    for key in ("valid_loss", "valid_bleu"):
        assert two.stats(key) == pytest.approx(one.stats(key), abs=2e-3) != []


@pytest.mark.parametrize("flags", ["--batch-size 1", "--batch-size 7", "--max-tokens 30"])
def test_each_sentence_is_translated_once_and_alike_whatever_the_batch(
    system, corpus, output, flags
):
    other = generate(corpus.data, system.checkpoint, f"{SHORT} {flags}")
    counts = {number: len(lines) for number, lines in other.all("H").items()}
    assert counts == dict.fromkeys(range(sum(map(len, corpus.documents["test"]))), 1)
    assert other.subwords == output.subwords
    assert other.scores == pytest.approx(output.scores, abs=1e-4)


def test_shards_hold_whole_documents_and_give_the_same_translations(system, corpus, output):
    flags = [f"{SHORT} --num-shards 2 --shard-id {shard}" for shard in range(2)]
    first, second = (generate(corpus.data, system.checkpoint, each) for each in flags)
    assert len(first.subwords) in np.cumsum([len(d) for d in corpus.documents["test"]])[:-1]
    assert first.subwords + second.subwords == output.subwords
    assert first.scores + second.scores == pytest.approx(output.scores, abs=1e-4)


def test_every_interface_gives_the_same_translations(system, corpus, output):
    expected = corpus.by_document(output.translations)
    translator = Translator.load(
        system.checkpoint, beam=3, compute_dtype="fp32", device="cpu", max_len_a=1, max_len_b=4
    )
    assert translator.translate(corpus.sources()) == expected

    lines = [line for document in corpus.sources() for line in [*document, ""]]
    looks_ahead = translator.models[0].reads_paragraphs  # but only within the buffer
    for size in (len(lines),) if looks_ahead else (1, 5):
        typed = interactive(corpus.data, system.checkpoint, lines, f"{SHORT} --buffer-size {size}")
        assert typed.translations == [line for document in expected for line in [*document, ""]]


def test_incremental_decoding_equals_the_teacher_forced_pass(system, corpus):
    session = Session(system, corpus)
    found = session.search(session.batch)
    forced = session.score(with_hypotheses(session.batch, found))
    torch.testing.assert_close(
        *([one["positional_scores"] for one in side] for side in (found, forced)), rtol=0, atol=1e-4
    )


def test_a_sentence_sways_later_ones_of_its_document_and_no_others(system, corpus):
    session = Session(system, corpus)
    start, stop = np.flatnonzero(session.batch.positions == 0)[1:3]
    before = summary(session.search(session.batch))
    for changed in (start + 2, stop - 1):
        batch = session.task.annotate(with_sentence_changed(session.batch, "source", changed))
        after = plain(session.search(batch))
        untouched = start if session.models[0].reads_paragraphs else changed
        assert after[:untouched] == before[:untouched]
        assert after[stop:] == before[stop:]
        assert changed + 1 == stop or after[changed + 1] != before[changed + 1]


def test_references_are_never_context_when_translating(system, corpus):
    session = Session(system, corpus)
    other = with_sentence_changed(session.batch, "target", 0)
    assert plain(session.search(other)) == summary(session.search(session.batch))
    swayed = plain(session.score(other))[1] != summary(session.score(session.batch))[1]
    assert swayed == (session.models[0].context_side == "both")


def test_with_context_size_zero_each_sentence_stands_alone(system, corpus):
    with_context, without = Session(system, corpus), Session(system, corpus, context_size=0)
    alone = replace(with_context.batch, positions=np.zeros(len(with_context.batch), int))
    assert plain(without.search(without.batch)) == summary(with_context.search(alone))


def test_validation_loss_has_the_full_context_whatever_the_batch(system, corpus, tmp_path):
    arch = " ".join(system.flags.split()[:2])
    flags = f"{arch} {EXACT} --finetune-from-model {system.checkpoint} --max-update 1 --lr 0"
    training = train(corpus.data, tmp_path, f"{flags} --valid-subset test --batch-size-valid 2")
    session = Session(system, corpus)
    scores = torch.cat([one["positional_scores"] for one in session.score(session.batch)])
    assert training.stats("test_nll_loss") == [
        pytest.approx(-scores.mean().item() / math.log(2), abs=2e-3)
    ]


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ("cpu", "--fp16"),
        ("cpu", "--compute-dtype bf16"),
        pytest.param("cuda", "--fp16", marks=pytest.mark.cuda),
        pytest.param("cuda", "--compute-dtype auto", marks=pytest.mark.cuda),
    ],
)
def test_half_precision_trains_and_scores_like_fp32(
    system, corpus, tmp_path, monkeypatch, device, precision
):
    if device == "cpu":  # fairseq files its flat fp32 copy of the weights under this
        monkeypatch.setattr(torch.cuda, "current_device", lambda: None)
    start = system.training.checkpoint
    flags = (
        f"{system.flags} --finetune-from-model {start} --max-update 2 --log-interval 1 --lr 1e-4"
    )
    # On a CPU fairseq cannot skip an overflow, so the scale starts low.
    flags += ' --fp16-init-scale 1 --eval-bleu --eval-bleu-args \'{"beam": 2, "max_len_b": 9}\''
    half = train(corpus.data, tmp_path / "half", f"{flags} {precision}", device=device)
    full = train(corpus.data, tmp_path / "full", f"{flags} {EXACT}", device=device)
    # A bf16 gradient is some 2% off, and Adam's first step follows only its signs.
    for key, error in (("loss", 0.05), ("gnorm", 0.1), ("valid_loss", 0.05)):
        assert half.stats(key) == pytest.approx(full.stats(key), rel=error) != []

    exact = generate(corpus.data, start, "--score-reference")
    scored = generate(corpus.data, start, "--score-reference", f"{TASK} {precision}", device)
    assert scored.scores == pytest.approx(exact.scores, abs=0.05)
    translated = generate(
        corpus.data, start, f"{SHORT} --print-alignment", f"{TASK} {precision}", device
    )
    assert len(translated.scores) == len(exact.scores)
    assert all(map(math.isfinite, translated.scores))


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_stays_finite_on_empty_and_tiny_sentences_with_saturated_gates(
    system, corpus, precision
):
    session = Session(system, corpus, compute_dtype="bf16" if precision == "bf16" else "fp32")
    (model,) = session.models
    if model.cfg.freeze_base:
        freeze_base(model)
    if precision == "fp16":
        model.half()
    # Documents of one sentence have no context; a long sentence makes masks for the short ones.
    sizes, positions = [(0, 0), (1, 1), (0, 1), (1, 0), (30, 30), (1, 1)], [0, 0, 0, 1, 2, 3]
    sides = [
        Ragged.join([torch.tensor([7] * size + [EOS]) for size in side])
        for side in zip(*sizes, strict=True)
    ]
    places = paragraph_places(np.equal(positions, 0)) if model.reads_paragraphs else None
    batch = Batch(np.arange(len(sizes)), np.array(positions), *sides, paragraphs=places)
    batch = session.task.annotate(batch)
    gates = [
        p for name, p in model.named_parameters() if re.search(r"(gate|relevance).*bias", name)
    ]
    for saturation in (-200, 200):
        with torch.no_grad():
            for bias in gates:
                bias.fill_(saturation)
        for rows in (np.arange(len(batch)), np.array([1])):
            sample = batch.select(rows).sample()
            model.train().zero_grad()
            prediction = model(**sample["net_input"], sites=model.attention_sites)
            output = model.output_layer
            loss, _ = smoothed_cross_entropy(
                prediction.features.values, output.weight, output.bias, prediction.targets, 0.1
            )
            (loss / sample["ntokens"]).backward()
            assert loss.isfinite()
            assert all(each.weights().isfinite().all() for each in prediction.maps.values())
            for name, parameter in model.named_parameters():
                # PyTorch's DistributedDataParallel waits for a gradient of each.
                assert not parameter.requires_grad or parameter.grad.isfinite().all(), name
        model.eval()
        assert all(one["score"].isfinite() for one in session.search(batch))
