"""A damaged or foreign file is named, and none can run code."""

import json
import os
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from fairseq import tasks

from fairseq_caar import Translator
from fairseq_caar.data.loading import StoredVectors
from fairseq_caar.errors import InputError
from tests.support import Variants

STORED = Path(__file__).parents[1] / "stored" / "version-1"
FLAGS = "--arch transformer_caar_small --encoder-embed-dim 8 --encoder-ffn-embed-dim 8 --eval-bleu"


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture(scope="module")
def command():
    return Variants.of_training(STORED / "data", FLAGS)


def load_training_data(config):
    task = tasks.setup_task(config.task)
    task.build_model(config.model)
    task.build_criterion(config.criterion)
    for split in ("train", "valid"):
        task.load_dataset(split)


def cut_short(path):
    data = path.read_bytes()
    end = data.rfind(b"\n", 0, len(data) // 2) + 1 if path.suffix == ".txt" else len(data) // 2
    os.truncate(path, end)


def replace_with_a_pickle(path):
    path.write_bytes(pickle.dumps(RunsCode(path.with_name("ran"))))


@pytest.mark.parametrize("damage", [cut_short, replace_with_a_pickle])
def test_each_damaged_file_of_a_data_folder_is_named(command, tmp_path, damage):
    data = shutil.copytree(STORED / "data", tmp_path / "data")
    config = command.config(f"--save-dir {tmp_path}")
    config.task.data = str(data)
    read = ["caar.json", "dict.fr.txt", "train.*", "valid.references"]
    for path in (path for pattern in read for path in sorted(data.glob(pattern))):
        damage(path)
        with pytest.raises(InputError, match=re.escape(path.stem)):
            load_training_data(config)
        shutil.copy(STORED / "data" / path.name, path)
    assert not (data / "ran").exists()


@pytest.mark.parametrize("pattern", ["train.en-fr.fr.bin", "train.en-fr.fr.*", "dict.en.txt"])
def test_a_missing_file_of_a_data_folder_is_noticed(command, tmp_path, pattern):
    data = shutil.copytree(STORED / "data", tmp_path / "data")
    config = command.config(f"--save-dir {tmp_path} -s en -t fr")
    config.task.data = str(data)
    for path in data.glob(pattern):
        path.unlink()
    with pytest.raises(InputError, match=re.escape(str(data))):
        load_training_data(config)


def test_stored_vectors_are_never_unpickled(tmp_path):
    np.save(tmp_path / "vectors.npy", np.array([[RunsCode(tmp_path / "ran")]]), allow_pickle=True)
    with pytest.raises(InputError, match=r"vectors\.npy"):
        StoredVectors(tmp_path / "vectors.npy", (1, 1))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "flag", ["--warm-start", "--restore-file", "--finetune-from-model", "--continue-once"]
)
def test_no_way_into_training_runs_a_checkpoints_code(command, tmp_path, monkeypatch, flag):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # as many users of fairseq have it
    torch.save({"model": RunsCode(tmp_path / "ran")}, tmp_path / "unsafe.pt")
    with pytest.raises(InputError, match=r"unsafe\.pt .*unsafe to load"):
        command.train(tmp_path, f"{flag} {tmp_path / 'unsafe.pt'}")
    assert not (tmp_path / "ran").exists()


def options(state):
    return state["cfg"]["model"]


def text(state):
    return state["task_state"]["fairseq_caar"]["vocabulary"]["text"]


@pytest.mark.parametrize(
    "change",
    [
        lambda state: state.clear(),
        lambda state: state.update(model={"weight": "text"}),
        lambda state: state["model"].popitem(),
        lambda state: options(state).update(_name="transformer_of_the_future"),
        lambda state: options(state).update(_name="transformer"),
        lambda state: options(state).update(encoder_layers="many"),
        lambda state: text(state).update(source_codes="a b c\n"),
        lambda state: text(state).update(source_lang=None),
    ],
)
def test_a_checkpoint_with_foreign_content_is_named(tmp_path, change):
    state = torch.load(STORED / "checkpoint.pt", weights_only=True)
    change(state)
    torch.save(state, tmp_path / "foreign.pt")
    with pytest.raises(InputError, match=r"foreign\.pt"):
        Translator.load(tmp_path / "foreign.pt")


def test_a_newer_data_folder_is_refused_by_training(command, tmp_path):
    data = shutil.copytree(STORED / "data", tmp_path / "data")
    (data / "caar.json").write_text(json.dumps({"format_version": 999}))
    config = command.config()
    config.task.data = str(data)
    with pytest.raises(InputError, match=r"caar\.json has format version 999.*upgrade"):
        load_training_data(config)
