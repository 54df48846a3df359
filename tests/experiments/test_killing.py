"""`caar compare` and `caar tune` as real processes, killed in the middle of a training."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import optuna
import pytest
import torch

from tests.support import weights

# Stands in for fairseq-train. The second to be started waits for the file `go`.
TRAINER = """
import os, pathlib, sys, time
folder = pathlib.Path(sys.argv[sys.argv.index("--save-dir") + 1])
with open("started", "a") as file:
    print(folder, os.getpid(), file=file)
while len(open("started").readlines()) == 2 and not os.path.exists("go"):
    time.sleep(0.02)
(folder / "checkpoint_last.pt").write_text(folder.name)
print('| valid | {"epoch": 1, "valid_bleu": "7", "valid_num_updates": "1"}')
print("| done training in 0 seconds")
"""
# As sitecustomize.py, this kills `caar compare` and its training after update 50.
KILLER = """
import logging, os, signal
usual = logging.getLogRecordFactory()
def make_record(*arguments, **keywords):
    record = usual(*arguments, **keywords)
    if '"num_updates": "50"' in str(record.msg):
        os.killpg(0, signal.SIGKILL)
    return record
logging.setLogRecordFactory(make_record)
"""


def plant(files):
    """Write Python files that the commands of `running` find before any others."""
    for name, text in files.items():
        Path("planted", name).parent.mkdir(parents=True, exist_ok=True)
        Path("planted", name).write_text(text)


@contextmanager
def running(command):
    paths = os.pathsep.join(["planted", os.environ.get("PYTHONPATH", "")])
    arguments = [sys.executable, "-m", "fairseq_caar", command, "config.yaml", "--out", "out"]
    with Path("messages").open("w") as messages:
        process = subprocess.Popen(
            [*arguments, "--cpu"],
            env=os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads()), "PYTHONPATH": paths},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            stderr=messages,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, Path("messages").read_text()
        time.sleep(0.01)


def test_a_killed_comparison_keeps_its_finished_runs_and_resumes_the_other(lab, no_picture):
    first = "cxmi: false\nsystems:\n  base: {flags: --no-caar --context-size 0}\n"
    lab.configure(first)
    lab.run("compare")
    lab.configure(
        first + "  caar: {start: base, flags: --max-update 60 --save-interval-updates 20}"
    )
    plant({"sitecustomize.py": KILLER})
    with running("compare") as process:
        assert process.wait() == -signal.SIGKILL

    lab.run("compare")
    (resumed,) = lab.trainings
    assert len(lab.measured) == 1
    (run,) = lab.report()["runs"]["caar"]
    log = Path(run["folder"], "train.log").read_text()
    made = [log.count(f'"num_updates": "{update}"') for update in (40, 41)]
    assert made == [1, 2]  # only the updates since the last save were made again
    assert [point[0] for point in run["curves"]["train_nll_loss"]] == list(range(1, 61))

    resumed[resumed.index("--save-dir") + 1] = "unbroken"
    with Path("log").open("wb") as file:
        assert lab.start(resumed, file).poll() == 0
    unbroken = weights("unbroken/checkpoint_last.pt")
    torch.testing.assert_close(weights(Path(run["folder"], "checkpoint_last.pt")), unbroken)


@pytest.fixture
def stand_in(lab):
    """`caar tune` runs TRAINER, for three trials."""
    plant({"fairseq_cli/__init__.py": "", "fairseq_cli/train.py": TRAINER})
    Path("started").touch()
    lab.configure("trials: 3")


def started():
    """The folder and the process id of each training."""
    return [line.rsplit(maxsplit=1) for line in Path("started").read_text().splitlines()]


def states():
    found = json.loads(Path("out/tuning/caar.json").read_text())
    study = optuna.load_study(study_name=found["study"], storage=found["storage"])
    return [trial.state.name for trial in study.trials]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_search_ends_its_job_and_later_goes_on_with_that_trial(stand_in, ending):
    with running("tune") as process:
        wait_until(lambda: len(started()) == 2, process)
        process.send_signal(ending)
        assert process.wait() == 128 + ending
        assert "Traceback" not in Path("messages").read_text()
        with pytest.raises(ProcessLookupError):
            os.kill(int(started()[1][1]), 0)
    with running("tune") as process:
        assert process.wait() == 0
    folders = [folder for folder, _ in started()]
    assert len(folders) == 4 and folders[1] == folders[2] and len(set(folders)) == 3
    assert states() == ["COMPLETE"] * 3


def test_a_training_that_outlives_a_killed_search_is_awaited_and_not_repeated(stand_in):
    with running("tune") as killed:
        wait_until(lambda: len(started()) == 2, killed)
        killed.kill()
        killed.wait()
        with running("tune") as process:
            wait_until(lambda: "Waiting for another" in Path("messages").read_text(), process)
            Path("go").touch()
            assert process.wait() == 0
    assert len(started()) == 3
    assert states() == ["COMPLETE"] * 3
