"""Experiments whose jobs run inside the test process, on tiny models."""

import io
import json
import logging
import shutil
import sys
import textwrap
import traceback
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from fairseq_caar import cli
from fairseq_caar.experiments import scheduling

TINY = (
    "--arch transformer_caar_small --encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 32 "
    "--encoder-ffn-embed-dim 32 --share-all-embeddings --max-tokens 400 --lr 8e-3 --dropout 0 "
    "--compute-dtype fp32 --log-interval 1 --max-update 2"
)


def _train(arguments, log):
    from fairseq import checkpoint_utils
    from fairseq_cli import train

    for function in (checkpoint_utils.save_checkpoint, train.should_stop_early):
        function.__dict__.clear()  # fairseq keeps the best score on these
    with (
        mock.patch.object(sys, "argv", ["fairseq-train", *arguments, "--cpu"]),
        redirect_stderr(log),
    ):
        train.cli_main()
    return 0


def _measure(arguments, log):
    from fairseq_caar.experiments import measuring

    return measuring.main(Path(arguments[0]))


def _run_here(command, output):
    log, root = io.StringIO(), logging.getLogger()
    handler = logging.StreamHandler(log)
    handler.setFormatter(logging.Formatter("| %(levelname)s | %(name)s | %(message)s"))
    program = _train if command[2] == "fairseq_cli.train" else _measure
    level = root.level
    with mock.patch.object(root, "handlers", [handler]):
        root.setLevel(logging.INFO)
        try:
            status = program(command[3:], log)
        except SystemExit as exit:
            status = exit.code
        except Exception:
            status = 1
            log.write(traceback.format_exc())
        root.setLevel(level)
    output.write(log.getvalue().encode())
    return status


class Lab:
    """A working folder with the toy corpus as `data` and `test.*`, and a record of the jobs."""

    def __init__(self, folder):
        self.folder, self.commands = folder, []

    def start(self, command, stdout, **_):
        self.commands.append(list(command))
        status = _run_here(command, stdout)
        return mock.Mock(poll=lambda: status)

    def configure(self, text, flags=""):
        shared = f"data: data\nflags: {TINY} {flags}\ntranslate: {{beam: 1, max_len_b: 8}}\n"
        (self.folder / "config.yaml").write_text(shared + textwrap.dedent(text), encoding="utf-8")

    def run(self, command, *arguments, status=0):
        """Forgets the jobs of earlier calls."""
        self.commands.clear()
        assert cli.main([command, "config.yaml", "--out", "out", "--cpu", *arguments]) == status

    @property
    def trainings(self):
        return [command for command in self.commands if command[2] == "fairseq_cli.train"]

    @property
    def measured(self):
        """The kind and the set of each measurement that was made."""
        requests = [command[-1] for command in self.commands if command not in self.trainings]
        wanted = (json.loads(Path(path).read_text())["measurements"] for path in requests)
        return [(each["kind"], each["name"]) for request in wanted for each in request]

    def report(self, name="report"):
        return json.loads((self.folder / "out" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture
def lab(toy, tmp_path, monkeypatch):
    import fairseq_caar.tasks  # noqa: F401

    shutil.copytree(toy.data, tmp_path / "data")
    for suffix in ("en", "fr", "docids"):
        shutil.copy(toy.text / f"test.{suffix}", tmp_path)
    monkeypatch.chdir(tmp_path)
    lab = Lab(tmp_path)
    stand_in = SimpleNamespace(**vars(scheduling.subprocess) | {"Popen": lab.start})
    monkeypatch.setattr(scheduling, "subprocess", stand_in)
    monkeypatch.setattr(scheduling, "_POLL_SECONDS", 0)
    return lab


@pytest.fixture
def no_picture(monkeypatch):
    """Drawing takes longer than these tests' trainings."""
    monkeypatch.setattr("fairseq_caar.experiments.curves.draw_curves", lambda *_: None)
