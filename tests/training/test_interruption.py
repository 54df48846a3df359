"""Training that is killed, or runs out of disk, goes on as if nothing had happened."""

import errno
import os
import resource
import shutil
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import torch
from fairseq.file_io import PathManager

from fairseq_caar.errors import InputError
from tests.support import EXACT, TRANSFORMER, Variants, weights

# The second epoch's learning rate spoils the model, so patience runs out.
FLAGS = (
    f"{TRANSFORMER} {EXACT} --encoder-layers 1 --decoder-layers 1 --dropout 0.1 "
    "--train-subset test --batch-size 14 --lr 5e-3,0.5 --save-interval-updates 3 --patience 2"
)
SAVING = {
    "few files": "--no-epoch-checkpoints --validate-interval-updates 2",
    "pruned files": "--keep-last-epochs 1 --keep-interval-updates 1 --keep-best-checkpoints 1",
}


@pytest.fixture(scope="module")
def command(toy):
    return Variants.of_training(toy.data, FLAGS)


def cut_short(path):
    os.truncate(path, Path(path).stat().st_size // 2)


def outcome(folder):
    """The weights and the count of updates of the last and of the best checkpoint."""
    states = [torch.load(folder / f"checkpoint_{name}.pt") for name in ("last", "best")]
    return [
        (
            state["model"],
            state["optimizer_history"][-1]["num_updates"],
            state["extra_state"]["best"],
        )
        for state in states
    ]


def assert_same(*outcomes):
    torch.testing.assert_close(*outcomes, rtol=0, atol=0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.pt")}


@dataclass
class Unbroken:
    """`kills` are copies of the save folder, each as a kill amid one file's writing leaves it."""

    flags: str
    folder: Path
    kills: list[Path]


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    def run(flags):
        root, kills = tmp_path_factory.mktemp("kills"), []

        def kill_amid(path):
            kills.append(shutil.copytree(root / "run", root / f"{len(kills)}-{Path(path).name}"))
            cut_short(kills[-1] / Path(path).name)

        def copy(source, target, overwrite):
            shutil.copyfile(source, target)
            kill_amid(target)
            return True

        def rename(source, target):
            kill_amid(source)
            Path(source).rename(target)

        with mock.patch.multiple(PathManager, copy=copy, rename=rename):
            command.train(root / "run", flags)
        return Unbroken(flags, root / "run", kills)

    return {name: run(flags) for name, flags in SAVING.items()}


@pytest.mark.parametrize("saving", SAVING)
def test_a_kill_amid_any_file_of_any_save_changes_nothing(command, unbroken, saving):
    run = unbroken[saving]
    expected = outcome(run.folder)
    assert expected[1][1] < expected[0][1] < 12  # patience ended it
    assert {"best.pt", "last.pt"} < {kill.name.rpartition("_")[2] for kill in run.kills}
    for kill in run.kills:
        command.train(kill, run.flags)
        assert_same(outcome(kill), expected)
        for path in kill.glob("*.pt"):
            weights(path)


@pytest.mark.parametrize("limit", ["--max-update 2", "--patience 2"])
def test_a_finished_training_makes_no_further_update(command, unbroken, tmp_path, limit):
    folder = shutil.copytree(unbroken["few files"].folder, tmp_path / "run")
    before = contents(folder)
    log = command.train(folder, limit).log
    assert f"has reached {limit.split()[0]}" in log and "done training" in log
    assert contents(folder) == before


def test_more_patience_trains_on_with_the_old_count(command, unbroken, tmp_path):
    folder = shutil.copytree(unbroken["few files"].folder, tmp_path / "run")
    assert len(command.train(folder, "--patience 3").stats("valid_loss")) == 1


@contextmanager
def full_disk():
    """The system refuses to let a file grow past 50 kB, until the yielded function is called."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def make_room(*_):
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, usual[1]))
    try:
        yield make_room
    finally:
        make_room()


@pytest.mark.parametrize("room_comes_back", [False, True])
def test_a_full_disk_costs_no_checkpoint(command, unbroken, tmp_path, room_comes_back):
    run = unbroken["few files"]
    command.train(tmp_path, f"{run.flags} --max-update 3")
    before = contents(tmp_path)
    with (
        pytest.raises((InputError, OSError)),
        full_disk() as make_room,  # fairseq sleeps before it tries again
        mock.patch.object(time, "sleep", make_room if room_comes_back else lambda _: None),
    ):
        command.train(tmp_path, run.flags)
    assert contents(tmp_path) == before
    command.train(tmp_path, run.flags)
    assert_same(outcome(tmp_path), outcome(run.folder))


def test_a_disk_that_fills_amid_a_copy_costs_no_checkpoint(command, unbroken, tmp_path):
    def copy(source, target, overwrite):
        Path(target).write_bytes(b"")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run = unbroken["few files"]
    with pytest.raises(OSError), mock.patch.object(PathManager, "copy", copy):
        command.train(tmp_path, run.flags)
    message = r"cannot be restored from .*checkpoint_1_3\.pt, which is whole"
    with pytest.raises(InputError, match=message), full_disk():
        command.train(tmp_path, run.flags)
    command.train(tmp_path, run.flags)
    assert_same(outcome(tmp_path), outcome(run.folder))


def test_a_run_that_was_wound_back_is_restored_from_its_own_save(command, unbroken, tmp_path):
    folder = shutil.copytree(unbroken["few files"].folder, tmp_path / "run")
    shutil.copy(folder / "checkpoint_1_3.pt", folder / "checkpoint_last.pt")
    command.train(folder, "--max-update 4 --save-interval-updates 1 --lr 1e-3")
    expected = (folder / "checkpoint_last.pt").read_bytes()
    cut_short(folder / "checkpoint_last.pt")
    command.train(folder, "--max-update 4")
    assert (folder / "checkpoint_last.pt").read_bytes() == expected


@pytest.mark.parametrize("content", [b"PK\x03\x04 and no more", b"a file of another kind"])
def test_a_last_checkpoint_that_cannot_be_restored_is_named_and_kept(command, tmp_path, content):
    (tmp_path / "checkpoint_last.pt").write_bytes(content)
    with pytest.raises(InputError, match=r"checkpoint_last\.pt is not a whole"):
        command.train(tmp_path)
    assert contents(tmp_path) == {"checkpoint_last.pt": content}


def test_without_last_checkpoints_a_restart_names_the_file_to_resume(command, unbroken, tmp_path):
    flags = "--no-last-checkpoints --checkpoint-suffix=-a"
    command.train(tmp_path, f"{flags} --max-update 3")
    with pytest.raises(InputError, match=r"add --restore-file (\S+)") as refusal:
        command.train(tmp_path, flags)
    advice = str(refusal.value).split("add ")[1].split(",")[0]
    command.train(tmp_path, f"{flags} {advice}")
    assert_same(
        weights(tmp_path / "checkpoint_best-a.pt"), outcome(unbroken["pruned files"].folder)[1][0]
    )


def test_a_best_score_is_not_compared_with_one_of_another_metric(command, unbroken, tmp_path):
    folder = shutil.copytree(unbroken["few files"].folder, tmp_path / "run")
    with pytest.raises(InputError, match="add --reset-meters"):
        command.train(folder, "--best-checkpoint-metric ppl")
    training = command.train(folder, "--best-checkpoint-metric ppl --reset-meters --patience 1")
    assert outcome(folder)[1][2] == pytest.approx(min(training.stats("valid_ppl")), rel=1e-4)
