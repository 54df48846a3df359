import math

import numpy as np
import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

from fairseq_caar.metrics.base import mean_of
from fairseq_caar.metrics.catalogue import Settings
from fairseq_caar.metrics.evaluation import System, evaluate
from fairseq_caar.metrics.significance import Bootstrap, estimate


@pytest.mark.parametrize(("seed", "size", "references"), [(12345, 60, 1), (7, 33, 2)])
def test_p_values_and_intervals_equal_sacrebleus(
    caar, write, generated, monkeypatch, seed, size, references
):
    wanted = [lines[:size] for lines in generated[0][:references]]
    systems = [(f"system{n}", lines[:size]) for n, lines in enumerate(generated[1])]
    monkeypatch.setenv("SACREBLEU_SEED", str(seed))
    metrics = {"BLEU": sacrebleu.BLEU(), "chrF2": sacrebleu.CHRF(), "TER": sacrebleu.TER()}
    _, expected = PairedTest(systems, metrics, wanted, test_type="bs")()

    flags = [f"--ref={write(f'ref{n}', lines)}" for n, lines in enumerate(wanted)]
    results = caar("score", "--json", "--seed", seed, *flags, *(write(*each) for each in systems))
    for key, name in zip(("bleu", "chrf", "ter"), metrics, strict=True):
        for result, theirs in zip(results, expected[name], strict=True):
            ours = result["bootstrap"][key]
            assert ours["p_value"] == theirs.p_value
            assert ours["mean"] == pytest.approx(theirs.mean)
            assert (ours["high"] - ours["low"]) / 2 == pytest.approx(theirs.ci, abs=1e-4)


def test_a_system_does_not_differ_significantly_from_itself(generated):
    references, (lines, *_) = generated
    systems = [System("a", lines), System("b", lines)]
    report = evaluate(systems, references, Settings(["bleu"]), bootstrap=Bootstrap())
    assert report.scores[1]["bleu"].p_value == 1


def test_given_segment_scores_get_the_same_test(caar, write):
    first, second = np.random.default_rng(0).normal(0.8, 0.1, size=(2, 40))
    write("text", ["word"] * 40)
    flags = ["--segment-scores", "COMET", write("a", first)]
    flags += ["--segment-scores", "COMET", write("b", second)]
    results = caar("score", "--json", "-m", "bleu", "--ref", "text", "text", "text", *flags)

    draws = np.random.default_rng(12345).choice(40, size=(1000, 40))
    differences = abs(first[draws].mean(axis=1) - second[draws].mean(axis=1))
    larger = sum(differences - differences.mean() > abs(first.mean() - second.mean()))
    assert [result["COMET"] for result in results] == pytest.approx([first.mean(), second.mean()])
    assert results[1]["bootstrap"]["COMET"]["p_value"] == (larger + 1) / 1001


def test_resampling_documents_treats_each_as_one_observation():
    values = np.random.default_rng(0).random(25)

    def interval(repeats, whole_documents):
        text = ["word"] * 25 * repeats
        report = evaluate(
            [System("a", text, {"given": np.repeat(values, repeats)})],
            [text],
            Settings([]),
            document_ids=[str(n // repeats) for n in range(len(text))],
            bootstrap=Bootstrap(whole_documents=whole_documents),
        )
        return report.scores[0]["given"].interval.low, report.scores[0]["given"].interval.high

    assert interval(4, True) == pytest.approx(interval(1, False))


@pytest.mark.parametrize(("gained", "lost"), [(3, 0), (6, 1), (0, 0), (30, 15)])
def test_on_right_and_wrong_answers_the_permutation_test_is_the_sign_test(gained, lost):
    first = np.array([[0.0, 1]] * gained + [[1, 1]] * (lost + 50))
    second = np.array([[1.0, 1]] * gained + [[0, 1]] * lost + [[1, 1]] * 50)
    tail = sum(math.comb(gained + lost, k) for k in range(lost + 1)) / 2 ** (gained + lost)
    found = estimate([first, second], mean_of, Bootstrap(5000), permute=True)[1].p_value
    assert found == pytest.approx(min(2 * tail, 1), abs=0.01)
