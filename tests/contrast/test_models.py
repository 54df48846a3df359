"""Contrastive scores and CXMI from real models."""

import json
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from fairseq_caar import Translator, cli
from fairseq_caar.analysis.contrast import ModelScorer, evaluate, measure_cxmi, read_sets, scoring
from fairseq_caar.corpus.contrastive import Example
from fairseq_caar.corpus.readers import find_corpus, read_pairs
from fairseq_caar.decoding.generator import DocumentScorer
from fairseq_caar.errors import InputError
from tests.support import caar, generate, shaken, train
from tests.training.architectures import ARCHITECTURES

LAMP = Example("It is red.", ("Elle est rouge.", "Il est rouge."), ("I bought a lamp.",))


def scored_alone(translator, example, candidate):
    """The plain twin: one whole document for each candidate."""
    sources, targets = example.source_context, example.target_context
    batch = translator.batch([[*sources, example.source]], [[*targets, candidate]])
    return (
        DocumentScorer(translator.models).generate(batch)[-1][0]["positional_scores"].sum().item()
    )


@pytest.fixture(scope="module")
def untrained(request, stock_checkpoints, tmp_path_factory):
    """Checkpoints by architecture, with random weights that let context sway every score."""
    made = {}

    def untrained(name):
        if name not in made:
            folder = tmp_path_factory.mktemp("untrained")
            flags = ARCHITECTURES[name].training_flags(stock_checkpoints)
            data = ARCHITECTURES[name].corpus(request).data
            training = train(data, folder, f"{flags} --max-update 1 --disable-validation")
            made[name] = shaken(training.checkpoint, folder / "shaken.pt")
        return made[name]

    return untrained


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_scores_equal_those_of_each_candidate_in_a_document_of_its_own(
    name, untrained, pronoun_set
):
    translator = Translator.load(untrained(name), compute_dtype="fp32")
    examples = read_sets(pronoun_set)[0].examples[:3]
    examples.append(replace(examples[0], source_context=(), target_context=()))
    with mock.patch.object(scoring, "PIECE_TOKENS", 20):
        found = ModelScorer(translator)(examples)
    for example, scores in zip(examples, found, strict=True):
        expected = [scored_alone(translator, example, text) for text in example.candidates]
        assert [score.log_probability for score in scores] == pytest.approx(expected, abs=1e-3)


def test_source_and_context_are_encoded_once_for_all_candidates(toy_checkpoint):
    translator = Translator.load(toy_checkpoint)
    (model,) = translator.models
    with mock.patch.object(model, "encode", wraps=model.encode) as encode:
        ModelScorer(translator)([LAMP, replace(LAMP, candidates=("Il est jaune.", "Il a ri."))])
    assert sum(len(call.args[0].batch) for call in encode.call_args_list) == 2


@pytest.mark.parametrize("dtype", ["auto", "bf16"])
def test_what_a_model_cannot_tell_apart_scores_exactly_alike(toy_checkpoint, pronoun_set, dtype):
    scorer = ModelScorer(Translator.load(toy_checkpoint, context_size=1, compute_dtype=dtype))
    unseen = replace(LAMP, source_context=("Paul laughed.", *LAMP.source_context))
    unknown = replace(LAMP, candidates=("Il est ж.", "Il est я."))
    (first,) = scorer([LAMP])
    *_, again, tie = scorer([*read_sets(pronoun_set)[0].examples, unseen, unknown])
    assert first == again
    assert tie[0] == tie[1]


def test_a_sentence_level_model_gets_half_of_a_mirrored_set(toy_checkpoint, pronoun_set):
    (found,) = read_sets(pronoun_set)
    mirrored = [
        replace(e, candidates=e.candidates[::-1], source_context=()) for e in found.examples
    ]
    scorer = ModelScorer(Translator.load(toy_checkpoint, context_size=0))
    assert evaluate(scorer, [found, replace(found, examples=mirrored)]).accuracy.value == 0.5


def test_tokenised_text_scores_like_its_raw_form(toy_checkpoint):
    raw = Example("I don't know.", ("Marie n'a rien dit.",))
    tokenised = Example("I don 't know .", ("Marie n' a rien dit .",), tokenized=True)
    first, second = ModelScorer(Translator.load(toy_checkpoint))([raw, tokenised])
    assert first == second


def test_a_model_that_reads_translations_asks_for_them(untrained):
    with pytest.raises(InputError, match="target_context"):
        ModelScorer(Translator.load(untrained("caar-both")))([LAMP])


def test_a_candidate_too_long_for_the_model_is_refused(toy_checkpoint):
    with pytest.raises(InputError, match="subwords, but the model takes"):
        ModelScorer(Translator.load(toy_checkpoint))(
            [replace(LAMP, candidates=("a", "Il " * 2000))]
        )


def test_the_command_shows_that_a_trained_model_needs_its_context(
    toy_checkpoint, pronoun_set, capsys
):
    caar("contrast", "--model", toy_checkpoint, "--json", pronoun_set)
    found = json.loads(capsys.readouterr().out)
    assert found["accuracy"] > 0.9
    assert [row["distance"] for row in found["by_distance"]] == ["1", "2", "3"]
    for control in found["controls"].values():
        assert control["accuracy"] < 0.7 and control["p_value"] < 0.01
    caar("contrast", "--model", toy_checkpoint, pronoun_set)
    assert f"{100 * found['accuracy']:.1f} [" in capsys.readouterr().out


def test_the_command_counts_the_examples_that_it_leaves_out(
    toy_checkpoint, pronoun_set, write, capsys
):
    seen = pronoun_set.read_text().count('"source": "It is red."')
    training = write("train.en", ["it is red"])
    caar("contrast", "--model", toy_checkpoint, "--json", "--exclude", training, pronoun_set)
    found = json.loads(capsys.readouterr().out)
    assert seen and (found["excluded"], found["examples"]) == (seen, 120 - seen)


def test_cxmi_is_the_gain_in_fairseqs_reference_scores(toy, toy_checkpoint, capsys):
    with_context, without = (
        generate(toy.data, toy_checkpoint, f"--score-reference --context-size {size}")
        for size in (3, 0)
    )
    lengths = [len(line.split()) + 1 for line in without.subwords]
    gains = (np.array(with_context.scores) - without.scores) * lengths
    flags = ["--model", toy_checkpoint, "--compute-dtype", "fp32", "--cxmi", toy.text / "test"]
    caar("contrast", *flags, "--json")
    found = json.loads(capsys.readouterr().out)
    assert found["cxmi"] == pytest.approx(gains.mean(), abs=1e-4)
    assert found["cxmi_per_token"] == pytest.approx(gains.sum() / sum(lengths), abs=1e-4)
    assert found["cxmi"] > max(0, found["controls"]["other_context"]["cxmi"])
    caar("contrast", *flags)
    assert f"{found['cxmi']:.4f} [" in capsys.readouterr().out


def test_a_sentence_level_model_has_no_cxmi_at_all(toy, toy_checkpoint):
    pairs = read_pairs(find_corpus(toy.text / "test", "en", "fr"), "en", "fr")
    report = measure_cxmi(ModelScorer(Translator.load(toy_checkpoint, context_size=0)), pairs)
    assert report.cxmi().value == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--model"),
        ("--model m --out x.jsonl", "--out goes with --build only"),
        ("--model m --cxmi --exclude x", "--exclude does not go with --cxmi"),
        ("--build --model m", "--model does not go with --build"),
    ],
)
def test_options_of_another_mode_are_refused(flags, message, capsys):
    assert cli.main(["contrast", "set.jsonl", *flags.split()]) == 1
    assert message in capsys.readouterr().err
