"""`caar tune`."""

import json
import re
from pathlib import Path

import optuna
import pytest
import sacrebleu
from sacremoses import MosesTokenizer

from fairseq_caar.experiments.config import Experiment
from fairseq_caar.experiments.tuning import system_to_tune
from tests.support import generate

SHORT = """--eval-bleu-args '{"beam":1,"max_len_b":4}'"""


def search(name="caar"):
    return json.loads(Path(f"out/tuning/{name}.json").read_text())


def stored(found):
    return optuna.load_study(study_name=found["study"], storage=found["storage"])


def test_the_default_search_has_twenty_trials_over_four_flags_and_more_can_be_added(lab):
    lab.configure("", SHORT)
    assert Experiment(Path("config.yaml")).config.trials == 20
    lab.run("tune", "--trials", "2")
    first = search()
    names = ["--alignment-weight", "--caar-kernel-size", "--context-size", "--refinement-exponent"]
    for trial in first["trials"]:
        assert trial["flags"].split()[::2] == names
        assert trial["flags"] in " ".join(lab.trainings[trial["number"]])
    lab.run("tune", "--trials", "3")
    assert len(lab.commands) == 1
    assert len({trial["flags"] for trial in search()["trials"]}) == 3
    assert len(stored(search()).trials) == 3


def test_the_best_trial_is_the_one_with_the_best_lower_cased_moses_bleu(lab, toy, toy_checkpoint):
    Path("config.yaml").write_text(
        "data: data\nflags: --max-tokens 400 --max-update 2 --compute-dtype fp32\ntrials: 3\n"
        f"systems: {{mine: {{start: '{toy_checkpoint}'}}}}\n"
        "space: {--lr: {low: 1e-2, high: 1e-1, log: true}}"
    )
    lab.run("tune")
    found, tokenize = search("mine"), MosesTokenizer("fr").tokenize
    sentences = [one.french for document in toy.documents["valid"] for one in document]
    references = [tokenize(text, escape=False, return_str=True) for text in sentences]
    best = found["trials"][0]
    subwords = generate("data", best["checkpoint"], "--gen-subset valid --beam 4").subwords
    words = [line.replace("@@ ", "") for line in subwords]
    bleu = sacrebleu.corpus_bleu(words, [references], tokenize="none", lowercase=True).score
    assert best["bleu"] == pytest.approx(bleu, abs=0.01)
    assert best["bleu"] > found["trials"][-1]["bleu"]
    assert stored(found).best_value == best["bleu"]


def test_a_failed_trial_stops_no_other_and_is_tried_again(lab, capsys):
    lab.configure("trials: 6\nspace: {--caar-kernel-size: {choices: [0, 3]}}", SHORT)
    lab.run("tune")
    assert len(lab.commands) == 2  # equal draws share a training
    assert "Best flags: --caar-kernel-size 3" in capsys.readouterr().out
    failed = [trial for trial in search()["trials"] if trial["bleu"] is None]
    assert failed and all("must be at least 1" in trial["problem"] for trial in failed)
    lab.run("tune")
    assert len(lab.commands) == 1 and len(search()["trials"]) == 6


def test_changed_settings_begin_a_new_study_and_leave_the_old(lab):
    lab.configure("trials: 1\nspace: {--no-gate: {choices: [on]}}", SHORT)
    lab.run("tune")
    old = search()
    assert old["trials"][0]["flags"] == "--no-gate"
    lab.run("tune", "--flags=--lr 1e-3")
    assert len(lab.commands) == 1 and search()["study"] != old["study"]
    assert stored(old).best_value == old["trials"][0]["bleu"]


def test_a_trial_that_was_killed_while_being_drawn_is_drawn_again(lab):
    lab.configure("", SHORT)
    lab.run("tune", "--trials", "1")
    stored(search()).ask()
    lab.run("tune", "--trials", "2")
    assert [trial.state.name for trial in stored(search()).trials] == [
        "COMPLETE",
        "FAIL",
        "COMPLETE",
    ]


def test_without_alignments_their_weight_is_not_searched(lab):
    for path in Path("data").glob("*.align.*"):
        path.unlink()
    lab.configure("")
    assert "--alignment-weight" not in system_to_tune(Experiment(Path("config.yaml")), None).space


def test_a_search_in_which_every_trial_fails_says_why(lab, capsys):
    lab.configure("trials: 1", "--no-such-flag")
    lab.run("tune", status=1)
    assert re.search("every trial failed.*--no-such-flag", capsys.readouterr().err)
