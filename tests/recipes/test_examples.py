"""The examples' scripts, run with stand-ins that record each command for the real parsers."""

import argparse
import importlib
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from fairseq import options

import fairseq_caar.tasks  # noqa: F401
from fairseq_caar.cli import main

ROOT = Path(__file__).parents[2]
SCRIPTS = [path for path in sorted(ROOT.glob("examples/*/*.sh")) if "steps.sh" in path.read_text()]
STAND_IN = """#!/bin/sh
{ printf '%s\\t' "${0##*/}" "$@"; echo; } >> commands
case $1 in prepare) mkdir -p "$3" ;; *.py) echo 5000 ;; esac
while [ $# -gt 1 ]; do
    [ "$1" = --save-dir ] && mkdir -p "$2" && : > "$2/checkpoint_best.pt"
    shift
done
"""


@pytest.fixture
def commands(tmp_path):
    for name in ("caar", "fairseq-train", "fairseq-generate", "python"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", "MODEL": "model.pt"}
    environment |= {"CORPUS": "text", "DOCUMENTS": "text", "SOURCE_LANG": "en", "TARGET_LANG": "de"}

    def run(script: Path, *flags: str) -> list[list[str]]:
        subprocess.run([script, *flags], cwd=tmp_path, env=environment, check=True)
        return [line.split("\t")[:-1] for line in (tmp_path / "commands").read_text().splitlines()]

    return run


def parse(command: list[str]) -> argparse.Namespace:
    program, *arguments = command
    if program == "caar":
        parser = argparse.ArgumentParser()
        importlib.import_module(f"fairseq_caar.cli.{arguments.pop(0)}").add_arguments(parser)
        return parser.parse_args(arguments)
    position = arguments.index("--user-dir")
    del arguments[position : position + 2]  # the plugin is imported already
    training = program == "fairseq-train"
    parser = options.get_training_parser() if training else options.get_generation_parser()
    return options.parse_args_and_arch(parser, arguments)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_example_has_valid_flags_and_scores_every_model_that_it_trains(commands, script):
    parsed = [parse(command) for command in commands(script) if command[0] != "python"]
    assert all(args.recipe.is_file() for args in parsed if getattr(args, "recipe", None))
    trained = {Path(args.save_dir).name for args in parsed if hasattr(args, "max_update")}
    scored = {Path(out).name.split(".")[0] for a in parsed for out in getattr(a, "systems", ())}
    assert trained == scored != set()


@pytest.mark.parametrize(
    ("name", "tokens", "epochs"), [("wmt14_en_de", 256, 50), ("iwslt17_en_fr", 512, 30)]
)
def test_the_published_set_up_is_as_published(commands, name, tokens, epochs):
    run = commands(ROOT / "examples" / name / "published.sh")
    args = parse([command for command in run if command[0] == "fairseq-train"][-1])
    published = {
        "arch": "transformer_caar",
        "lr": [5e-4],
        "adam_betas": "(0.9, 0.98)",
        "weight_decay": 1e-4,
        "warmup_updates": 4000,
        "lr_scheduler": "polynomial_decay",
        "power": 1.0,
        "max_tokens": tokens,
        "update_freq": [1],
        "max_epoch": epochs,
        "distributed_world_size": 4,
        "fp16": True,
        "patience": 5,
        "relevance_rank": 0,
        "best_checkpoint_metric": "bleu",
        "eval_tokenized_bleu": True,
        "eval_bleu_lowercase": True,
    }
    assert {key: getattr(args, key) for key in published} == published


def test_flags_given_to_a_script_win_over_its_own(commands):
    run = commands(ROOT / "examples/wmt19_zh_en/run.sh", "--max-update", "2")
    assert parse(run[1]).max_update == 2


def test_updates_are_counted_from_the_data(tmp_path, monkeypatch, capsys):
    for language in ("en", "fr"):
        (tmp_path / f"train.{language}").write_text("a b c d\n" * 18)
    data = str(tmp_path / "data")
    flags = ["-s", "en", "-t", "fr", "--bpe-merges", "0", "--workers", "1", "--out", data]
    assert main(["prepare", "--train", str(tmp_path / "train"), *flags]) == 0
    monkeypatch.setattr(sys, "argv", ["", data, "--max-tokens", "10", "--epochs", "7"])
    runpy.run_path(str(ROOT / "examples/count_updates.py"), run_name="__main__")
    # Two sentences and their ends fill a batch, and nine batches are three updates on four GPUs.
    assert capsys.readouterr().out.splitlines()[-1] == "21"
