"""`caar average`."""

import shutil

import pytest
import torch

from fairseq_caar import Translator
from fairseq_caar.cli import main
from tests.support import EXACT, caar, generate, train, weights


@pytest.fixture(scope="module")
def training(toy, toy_checkpoint, tmp_path_factory):
    """Four saves, each under several names."""
    flags = f"--arch transformer_caar {EXACT} --warm-start {toy_checkpoint} --lr 1e-3 "
    flags += "--max-update 4 --save-interval-updates 1 --keep-best-checkpoints 2"
    return train(toy.data, tmp_path_factory.mktemp("saves"), flags)


def saved(training, updates):
    return [training.save_dir / f"checkpoint_1_{update}.pt" for update in updates]


def assert_mean_of(paths, average):
    each = list(map(weights, paths))
    mean = {name: torch.stack([one[name] for one in each]).mean(0) for name in each[0]}
    torch.testing.assert_close(weights(average), mean, rtol=0, atol=1e-6)


def test_the_average_is_the_mean_and_serves_as_any_checkpoint(toy, training, tmp_path):
    paths, out = saved(training, (1, 2, 4)), tmp_path / "average.pt"
    caar("average", *paths, "--out", out)
    assert_mean_of(paths, out)
    assert out.stat().st_size < paths[0].stat().st_size / 2
    found = Translator.load(out, beam=3, compute_dtype="fp32").translate(toy.sources())
    assert found == toy.by_document(generate(toy.data, out).translations)
    flags = f"--arch transformer_caar --finetune-from-model {out} --max-update 1 --lr 0"
    assert_mean_of(paths, train(toy.data, tmp_path, flags).checkpoint)


def test_the_last_and_the_best_of_a_folder_count_each_update_once(training, tmp_path):
    caar("average", training.save_dir, "--last", 3, "--out", tmp_path / "last.pt")
    assert_mean_of(saved(training, (2, 3, 4)), tmp_path / "last.pt")
    losses = training.stats("valid_loss")
    best = sorted(range(4, 0, -1), key=lambda update: losses[update - 1])[:2]
    caar("average", training.save_dir, "--best", 2, "--out", tmp_path / "best.pt")
    assert_mean_of(saved(training, best), tmp_path / "best.pt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --last 5 --out new.pt", "holds 4 different checkpoints, not 5"),
        ("run --out new.pt", "--last N or --best N"),
        ("run/checkpoint_last.pt stock.pt --out new.pt", "differ in architecture"),
        ("run/checkpoint_last.pt --ema --out new.pt", "without --store-ema"),
        ("run --last 2 --out stock.pt", "add --overwrite"),
        ("stock.pt --out stock.pt --overwrite", "is an input"),
    ],
)
def test_what_cannot_be_averaged_is_refused(
    training, stock_checkpoints, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").symlink_to(training.save_dir)
    shutil.copy(stock_checkpoints["transformer"], "stock.pt")
    assert main(["average", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new.pt").exists()
