"""The loss, the measures of agreement, and training with marks."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf

from fairseq_caar import Translator
from fairseq_caar.analysis.agreement import measure_agreement, measures
from fairseq_caar.criterions import attention_regularized as criteria
from fairseq_caar.criterions.marked_attention import MarkedRows, marked_rows
from fairseq_caar.data.marked import load_marked
from fairseq_caar.errors import InputError
from tests.support import (
    EXACT,
    LSTM,
    TRANSFORMER,
    TRANSFORMER_SIZES,
    train,
    train_on_two_ranks,
    weights,
)

CONCAT = f"--arch transformer_concat {TRANSFORMER_SIZES}"
CONTEXT_LAYERS = ["source_context", "target_context"]
MODELS = {
    "concat": (CONCAT, ["encoder", "cross", "decoder"]),
    "lst": (f"--arch transformer_lst {TRANSFORMER_SIZES}", ["encoder", "cross", "decoder"]),
    "caar": (TRANSFORMER, CONTEXT_LAYERS),
    "lstm": (f"{LSTM} --lr 3e-3", CONTEXT_LAYERS),
}
BRIEFLY = f"{EXACT} --context-side both --disable-validation --log-interval 10"
ROW = {
    "source": ["We found a <hon>lamp<hoff>.", "Paul laughed.", "<p>It</p> is <hon>red<hoff>."],
    "target": [
        "Nous avons trouvé <hon>une lampe<hoff>.",
        "Paul a ri.",
        "<hon>Marie<hoff> rien <p>Elle</p> est <hon>rouge<hoff>.",
    ],
}


def rows(attention, marked):
    padding = [0] * (5 - len(attention))
    visible = torch.tensor([[1] * len(attention) + padding]).bool()
    marked = torch.tensor([marked + padding]).bool()
    return MarkedRows(np.array([0]), torch.tensor([attention + padding]), marked, visible)


def test_the_measures_follow_their_formulas():
    dot, kl, probes = measures(rows([0.4, 0.1, 0.3, 0.2], [0, 1, 0, 1]))[0].tolist()
    assert (dot, probes) == (pytest.approx(0.3), 3)
    assert kl == pytest.approx(0.5 * math.log(0.5 / 0.1) + 0.5 * math.log(0.5 / 0.2), abs=1e-4)


def test_tied_weights_give_the_expected_rank():
    # Of the six orders of two marked and two other tokens, three take 1 probe, two 2, and one 3.
    assert measures(rows([0.25] * 4, [1, 1, 0, 0]))[0, 2] == pytest.approx(10 / 6)


def test_the_divergence_is_finite_when_a_mark_gets_no_attention():
    assert rows([1.0, 0.0], [0, 1]).divergence().isfinite().all()


@pytest.fixture(scope="module")
def trained(toy, toy_marks, tmp_path_factory):
    runs = {}

    def get(name, weight=5):
        if (name, weight) not in runs:
            flags = f"{MODELS[name][0]} {BRIEFLY} --max-update 40 --marks {toy_marks['train']}"
            flags += f" --marks-probability 0.8 --marks-weight {weight}"
            runs[name, weight] = train(toy.data, tmp_path_factory.mktemp(name), flags)
        return runs[name, weight]

    return get


def load(training):
    return Translator.load(training.checkpoint, compute_dtype="fp32", device="cpu")


@pytest.fixture
def one_row(tmp_path):
    (tmp_path / "row.jsonl").write_text(json.dumps(ROW))
    return tmp_path / "row.jsonl"


# Sentences have 6, 4 and 5 source tokens and 7, 5 and 7 target tokens, their ends included.
@pytest.mark.parametrize(
    ("name", "site", "query", "columns", "keys"),
    [
        ("concat", "encoder", 10, [3, 12], 15),
        ("concat", "cross", 14, [3, 12], 15),
        ("concat", "decoder", 14, [4, 5, 13], 15),  # the inputs so far, so not "rouge"
        ("caar", "source_context", 10, [8], 10),  # a hidden zero state, then the nearest sentence
        ("caar", "target_context", 14, [9, 10], 12),
    ],
)
def test_marks_and_pronouns_are_found_in_each_site(
    trained, one_row, name, site, query, columns, keys
):
    translator = load(trained(name))
    model = translator.models[0]
    batch = load_marked(one_row, translator.task, model).batch([0, 1, 2])
    assert (batch.source.lengths.tolist(), batch.target.lengths.tolist()) == ([6, 4, 5], [7, 5, 7])
    attention = model(None, batch=batch, sites=[site]).maps[site]
    found = marked_rows(batch, site, attention, 1)
    assert found.marked[0].nonzero().flatten().tolist() == columns
    assert found.visible.sum() == keys
    assert torch.equal(found.weights, attention.weights(1)[[query]])
    assert found.weights[found.visible].sum().item() == pytest.approx(1)


@pytest.mark.parametrize("name", MODELS)
def test_training_turns_every_site_to_the_marks_of_unseen_examples(trained, toy_marks, name):
    training = trained(name)
    found = measure_agreement(load(training), toy_marks["test"], heads=1)
    assert [agreement.site for agreement in found] == MODELS[name][1]
    for agreement in found:
        assert agreement.lines.tolist() == list(range(1, 31))
        assert agreement.means()["dot"] > 0.5 > 3 * agreement.uniform["dot"].mean()
        losses = training.stats(f"{agreement.site}_marks_loss")
        assert losses[-1] < losses[0]


def test_marks_train_a_model_that_reads_signals(annotated_toy, toy_marks, tmp_path):
    flags = f"{TRANSFORMER} --use-tags --use-language-model {BRIEFLY} --max-update 40"
    flags += f" --marks {toy_marks['train']} --marks-probability 0.8 --marks-weight 5"
    found = measure_agreement(
        load(train(annotated_toy.data, tmp_path, flags)), toy_marks["test"], heads=1
    )
    assert [agreement.means()["dot"] > 0.5 for agreement in found] == [True, True]


def test_weight_zero_trains_on_the_text_alone(trained, toy_marks):
    training = trained("concat", weight=0)
    assert "marks_loss" not in training.log
    found = measure_agreement(load(training), toy_marks["test"], heads=1)
    assert all(agreement.means()["dot"] < 0.3 for agreement in found)


@pytest.mark.parametrize("name", ["concat", "caar"])
def test_an_example_s_agreement_does_not_depend_on_the_others(trained, toy_marks, tmp_path, name):
    (tmp_path / "last.jsonl").write_text(toy_marks["test"].read_text().splitlines()[-1])
    translator = load(trained(name))
    together = measure_agreement(translator, toy_marks["test"])
    for site, alone in zip(
        together, measure_agreement(translator, tmp_path / "last.jsonl"), strict=True
    ):
        last = {measure: values[-1] for measure, values in site.values.items()}
        assert last == pytest.approx(alone.means(), abs=1e-4)


def test_a_site_that_sees_no_mark_is_left_out(trained, tmp_path):
    row = ROW | {"source": ["We found a lamp.", *ROW["source"][1:]]}
    (tmp_path / "row.jsonl").write_text(json.dumps(row))
    found = measure_agreement(load(trained("caar")), tmp_path / "row.jsonl")
    assert [agreement.site for agreement in found] == ["target_context"]


@pytest.mark.parametrize("name", ["concat", "caar"])
def test_the_loss_is_the_sentence_s_cross_entropy_plus_the_divergences(trained, one_row, name):
    translator = load(trained(name))
    task, model = translator.task, translator.models[0]
    cfg = criteria.AttentionRegularizedConfig(
        marks=str(one_row), marks_weight=2.0, sentence_avg=False
    )
    host = SimpleNamespace(model=model, has_alignments=False, use_alignments=None)
    criterion = criteria.AttentionRegularizedCrossEntropy(OmegaConf.create(vars(cfg)), host)
    sample = load_marked(one_row, task, model).collater([0, 1, 2])
    loss, size, log = criterion(model, sample)

    plain = translator.batch(
        [["We found a lamp.", "Paul laughed.", "It is red."]],
        [["Nous avons trouvé une lampe.", "Paul a ri.", "Marie rien Elle est rouge."]],
    )
    logits = model(None, batch=plain)[0][2, :7]
    entropy = torch.nn.functional.cross_entropy(logits, plain.target.split()[2]).item()
    divergence = sum(site.means()["kl"] for site in measure_agreement(translator, one_row, 1))
    assert (loss.item(), size) == (pytest.approx(7 * entropy + 2 * divergence, rel=1e-4), 7)
    # A rank with an ordinary batch must log what a rank with a marked one does.
    assert list(criterion(model, plain.sample())[2]) == list(log)


def test_resuming_after_a_warm_start_is_exact(toy, toy_marks, trained, tmp_path):
    flags = (
        f"--arch transformer_caar --warm-start {trained('caar').checkpoint} {BRIEFLY} "
        f"--marks {toy_marks['test']} --marks-probability 1 --max-tokens 200 --dropout 0.1"
    )
    straight = train(toy.data, tmp_path / "straight", f"{flags} --max-update 9")
    train(toy.data, tmp_path / "resumed", f"{flags} --max-update 4")
    resumed = train(toy.data, tmp_path / "resumed", f"{flags} --max-update 9")
    torch.testing.assert_close(
        weights(resumed.checkpoint), weights(straight.checkpoint), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--marks-weight 1", "--marks-weight needs marked examples"),
        ("--marks {} --marks-probability 0", "above 0 and at most 1"),
        ("--marks {} --marks-weight -1", "0 or more"),
        ("--marks {} --marks-sites decoder", "choose from this model's source_context"),
        ("--marks {} --context-size 0", "no attention that marks apply to"),
        ("--marks {}.missing", "does not exist"),
    ],
)
def test_flags_that_cannot_work_are_refused(toy, toy_marks, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        train(toy.data, tmp_path, f"{TRANSFORMER} {flags.format(toy_marks['test'])}")


def test_two_ranks_update_like_one_though_only_one_of_them_has_marks(toy, toy_marks, tmp_path):
    # Three ordinary batches and a marked one make two updates.
    flags = (
        f"{CONCAT} {BRIEFLY} --train-subset test --batch-size 20 --max-epoch 1 --adam-eps 1e-4 "
        f"--marks {toy_marks['test']} --marks-weight 1 --marks-probability 0.25"
    )
    one = train(toy.data, tmp_path / "one", f"{flags} --update-freq 2")
    two = train_on_two_ranks(toy.data, tmp_path / "two", flags)
    torch.testing.assert_close(weights(two.checkpoint), weights(one.checkpoint), rtol=0, atol=2e-5)
    key = "train_decoder_marks_loss"
    assert two.stats(key) == pytest.approx(one.stats(key), abs=2e-3) != []
