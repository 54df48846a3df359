"""`caar compare` does each piece of work once, and never takes a result of other settings."""

import shutil
from pathlib import Path

import pytest

from tests.support import shaken

pytestmark = pytest.mark.usefixtures("no_picture")

QUICK = "cxmi: false\nmetrics: bleu\n"
TWO = QUICK + "systems:\n  base: {flags: --no-caar --context-size 0}\n  caar: {start: base}\n"


def value(command, flag):
    return command[command.index(flag) + 1]


def test_adding_a_seed_a_system_or_a_set_does_only_what_is_new(lab):
    lab.configure(TWO)
    lab.run("compare")
    base, caar = lab.trainings
    assert value(caar, "--warm-start") == f"{value(base, '--save-dir')}/checkpoint_best.pt"
    lab.run("compare")
    assert not lab.commands

    more = TWO.replace("{start: base}", "{start: base, seeds: [1, 2]}")
    lab.configure(more + "  dca: {like: caar, flags: --arch transformer_dca}\n")
    lab.run("compare")
    started = [(value(c, "--arch"), value(c, "--seed")) for c in lab.trainings]
    assert started == [("transformer_dca", "1"), ("transformer_caar_small", "2")]
    assert {value(c, "--warm-start") for c in lab.trainings} == {value(caar, "--warm-start")}
    assert len(lab.measured) == 2

    lab.configure(TWO + "tests: {test: {split: test}, raw: {corpus: test}}\n")
    lab.run("compare")
    assert not lab.trainings
    assert lab.measured == [("translation", "raw")] * 2


def test_a_changed_flag_trains_again_from_there_on_and_keeps_the_old_results(lab):
    lab.configure(TWO)
    lab.run("compare")
    before = lab.report()
    lab.configure(TWO.replace("--no-caar", "--no-caar --lr 1e-3"))
    lab.run("compare")
    assert len(lab.trainings) == 2
    lab.configure(TWO)
    lab.run("compare")
    assert not lab.commands
    assert lab.report() == before
    assert (
        str(Path("out/systems/caar/seed1/model.pt").resolve())
        == before["runs"]["caar"][0]["checkpoint"]
    )


def test_names_places_and_the_order_of_flags_do_not_count_but_the_data_does(lab):
    lab.configure(QUICK + "systems: {a: {flags: --no-caar --context-size 0}}")
    lab.run("compare")
    shutil.move("data", "moved")
    for path in Path("moved").glob("test.*"):
        shutil.copy(path, path.with_name(path.name.replace("test", "further", 1)))
    lab.configure(QUICK + "systems: {b: {flags: --context-size=0 --no-caar}}")
    lab.run("compare", "--data", "moved")
    assert not lab.commands

    ids = Path("moved/test.docids")
    ids.write_text(ids.read_text().replace("0", "x", 1))
    lab.run("compare", "--data", "moved")
    assert (len(lab.trainings), len(lab.measured)) == (0, 1)
    ids = Path("moved/train.docids")
    ids.write_text(ids.read_text().replace("0", "x", 1))
    lab.run("compare", "--data", "moved")
    assert len(lab.trainings) == 1


def test_a_replaced_starting_checkpoint_is_noticed(lab, toy_checkpoint):
    shutil.copy(toy_checkpoint, "start.pt")
    flags = "--max-tokens 400 --lr 1e-4 --max-update 1"
    Path("config.yaml").write_text(
        f"{QUICK}data: data\nflags: {flags}\nsystems: {{a: {{start: start.pt}}}}"
    )
    lab.run("compare")
    shaken(toy_checkpoint, "start.pt", 0.01)
    lab.run("compare")
    assert len(lab.trainings) == 1


def test_a_search_option_translates_again_but_neither_trains_nor_scores_again(lab):
    lab.configure("systems: {a: {}}")
    lab.run("compare")
    assert lab.measured == [("translation", "test"), ("cxmi", "test")]
    lab.configure("systems: {a: {translate: {beam: 2}}}")
    lab.run("compare")
    assert (lab.trainings, lab.measured) == ([], [("translation", "test")])


def test_the_test_set_can_be_scored_last_and_only_chosen_systems_are_run(lab):
    lab.configure(TWO + "  other: {flags: --no-gate}\n")
    lab.run("compare", "--validation", "--systems", "caar")
    assert (len(lab.trainings), lab.measured) == (2, [("translation", "valid")])
    assert list(lab.report("validation")["runs"]) == ["caar"]
    assert not Path("out/report.md").exists()
    lab.run("compare", "--systems", "caar")
    assert (lab.trainings, lab.measured) == ([], [("translation", "test")])

    lab.run("compare", "--report-only")
    assert not lab.commands
    assert list(lab.report()["unfinished"]) == ["base, seed 1", "other, seed 1"]


def test_a_failed_system_costs_only_its_own_row_and_is_tried_again(lab, capsys):
    systems = "systems: {bad: {flags: --no-such-flag}, after: {start: bad}, a: {}, b: {like: a}}"
    lab.configure(QUICK + systems)
    lab.run("compare", "--jobs", "2", status=1)
    assert len(lab.trainings) == 2  # `bad` once, and one for both `a` and `b`
    assert "unrecognized arguments: --no-such-flag" in capsys.readouterr().err
    report = lab.report()
    assert list(report["unfinished"]) == ["bad, seed 1", "after, seed 1"]
    rows = report["tables"]["Results"][0]["rows"]
    assert list(rows) == ["a", "b"]
    assert rows["b"]["bleu"]["p_value"] is None  # `a` does not become the baseline
    lab.run("compare", status=1)
    assert len(lab.commands) == 1


def test_a_training_that_ended_unseen_is_not_started_again_nor_one_whose_models_are_deleted(lab):
    lab.configure(QUICK)
    lab.run("compare")
    (folder,) = Path("out/trainings").iterdir()
    (folder / "finished.json").unlink()
    lab.run("compare")
    assert not lab.commands
    for checkpoint in folder.glob("*.pt"):
        checkpoint.unlink()
    lab.run("compare")
    assert not lab.commands


def test_each_seed_can_continue_the_same_seed(lab):
    systems = "systems: {a: {}, b: {start: a, start_seed: same, seeds: 7, checkpoint: last}}"
    lab.configure(QUICK + systems)
    lab.run("compare", "--systems", "b")
    assert [value(command, "--seed") for command in lab.trainings] == ["7", "7"]


def test_a_linear_decay_ends_with_the_last_epoch(lab):
    flags = "--train-subset test --max-tokens 60 --max-update 0 --max-epoch 2"
    lab.configure(QUICK, f"{flags} --lr-scheduler polynomial_decay")
    lab.run("compare")
    updates, _ = lab.report()["runs"]["caar"][0]["curves"]["train_nll_loss"][-1]
    assert int(value(lab.trainings[0], "--total-num-update")) == pytest.approx(updates, abs=2)


def test_a_folder_of_other_files_is_not_written_to(lab, capsys):
    Path("out").mkdir()
    Path("out/report.md").write_text("mine")
    lab.configure("")
    lab.run("compare", status=1)
    assert "holds other files" in capsys.readouterr().err
    assert Path("out/report.md").read_text() == "mine"
