"""Config files: the ready ones, and faults in a user's."""

import re
from pathlib import Path

import pytest
from fairseq import options

import fairseq_caar.tasks  # noqa: F401
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.commands import train_command
from fairseq_caar.experiments.comparison import Comparison
from fairseq_caar.experiments.config import Experiment
from fairseq_caar.experiments.flags import to_arguments

ROOT = Path(__file__).parents[2]
READY = sorted(ROOT.glob("examples/*/*.yaml"))


def parse(system):
    arguments = train_command(Path("data"), Path("out"), to_arguments(system.flags))[3:]
    place = arguments.index("--user-dir")
    del arguments[place : place + 2]  # the plugin is imported already
    return options.parse_args_and_arch(options.get_training_parser(), arguments)


@pytest.mark.parametrize("path", READY, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_fairseq_takes_the_flags_of_a_ready_config(path):
    for system in Experiment(path).systems.values():
        assert not system.is_trained or parse(system).max_epoch or parse(system).max_update


@pytest.mark.parametrize(
    ("name", "tokens", "epochs"), [("wmt14_en_de", 256, 50), ("iwslt17_en_fr", 512, 30)]
)
def test_the_published_tables_have_the_published_set_up(name, tokens, epochs):
    experiment = Experiment(ROOT / "examples" / name / "published.yaml")
    args = parse(experiment.systems["caar"])
    assert (args.max_tokens, args.update_freq, args.max_epoch) == (tokens, [4], epochs)
    assert (args.lr, args.warmup_updates, args.patience) == ([5e-4], 4000, 5)
    assert args.relevance_rank == 0
    assert {"transformer", "rnnsearch", "ct", "dca", "caar"} <= set(experiment.tables["Baselines"])


@pytest.mark.parametrize("name", ["study.yaml", "base_size_study.yaml", "brief_study.yaml"])
def test_a_study_gives_every_continued_system_the_same_start_and_budget(name):
    systems = Experiment(ROOT / "examples/europarl_en_fr" / name).systems.values()
    continued = [system for system in systems if system.start and system.name != "base"]
    budget = ("--max-epoch", "--max-tokens", "--lr", "--warmup-updates")
    assert len({(one.start.name, one.data, *map(one.flags.get, budget)) for one in continued}) == 1


def test_the_config_of_the_manual_runs(lab, no_picture):
    page = (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    Path("config.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    tiny = "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 16 --encoder-ffn-embed-dim 16"
    tiny += " --max-update 60 --warmup-updates 1 --lr 2e-2 --max-tokens 200 --compute-dtype fp32"
    lab.run("compare", "--validation", "--systems", "no_gate", f"--flags={tiny}")
    assert len(lab.trainings) == 2


def test_flags_come_from_the_top_then_like_then_the_system_then_the_command_line(tmp_path):
    (tmp_path / "c").write_text(
        "flags: --a 1 --b 1 --c 1 --d 1\nseeds: 5\nsystems:\n  y: {like: x, flags: --c -3 --d 3}\n"
        "  x: {flags: --b '2 2' --c 2, seeds: [1, 2], start: base.pt}"
    )
    system = Experiment(tmp_path / "c", flags="--d=4").systems["y"]
    assert to_arguments(system.flags) == ["--a", "1", "--b", "2 2", "--c", "-3", "--d", "4"]
    assert (system.start, system.seeds) == (Path("base.pt"), [5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("systems: {a: {flag: x}}", "flag: unknown key; choose from .*flags"),
        ("systems: {a: {translate: {bean: 1}}}", "bean: unknown key; choose from beam"),
        ("systems: {a: {flags: --seed 2}}", "--seed is set by seeds:"),
        ("systems: {a: {flags: --reset-optimizer}}", "from carrying on"),
        ("systems: {a: {flags: –no-gate}}", "neither a flag nor its value"),
        ('systems: {a: {flags: "--lr 1 # high"}}', "put comments above"),
        ('systems: {a: {flags: "--x \'a"}}', "no closing quotation"),
        ("systems: {a: {like: b}}", "there is no system 'b'"),
        ("systems: {a: {start: b}, b: {like: a}}", "a → b → a"),
        ("systems: {a: {start: bsae}}", "neither a system nor a checkpoint"),
        ("systems: {a: {model: m.pt, flags: --lr 1}}", "flags has no use beside model"),
        ("systems: {a: {outputs: {tset: f}}}", "no test set 'tset'"),
        ("systems: {a: {seeds: [1, 1]}}", "1 is given twice"),
        ("systems: {../a: {}}", "must do as a file name"),
        ("systems: {a: {data: nowhere}}", "nowhere is not a folder"),
        ("systems: {a: {flags: --max-update 0}}", "would train for ever"),
        ("tables: {T: [caar, nobody]}", "no system 'nobody'"),
        ("tests: {t: {split: tset}}", r"split tset \(it has: test, valid\)"),
        ("tests: {t: {split: test, corpus: test}}", "either corpus, or split"),
        ("tests: {valid: {split: test}}", "valid is given twice"),
        ("contrastive: {c: nowhere}", "does not exist"),
        ("metrics: [blue]", "no metric 'blue'"),
        ("space: {lr: {low: 0, high: 1}}", "neither a flag"),
        ("space: {--lr: {low: 0, high: 1, log: true}}", "must be above 0"),
    ],
)
def test_a_fault_is_refused_with_its_line(lab, text, message):
    lab.configure(text)
    with pytest.raises(InputError, match=f"config.yaml, line 4: .*{message}"):
        Comparison(Experiment(Path("config.yaml")))


def test_systems_whose_folders_hold_different_test_sets_are_not_compared(lab, toy):
    references = Path("data/test.references")
    references.write_text("Autre " + references.read_text(encoding="utf-8"), encoding="utf-8")
    lab.configure(f"systems: {{a: {{}}, b: {{data: '{toy.data}'}}}}")
    with pytest.raises(InputError, match="is not the text that it is in"):
        Comparison(Experiment(Path("config.yaml")))
