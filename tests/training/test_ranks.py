"""Several processes. The updates of every architecture on two ranks are in the common suite."""

import multiprocessing
import os
import shutil

import torch
from fairseq import tasks
from fairseq.distributed import ModuleProxyWrapper
from fairseq_cli import train as train_cli

from tests.support import (
    EXACT,
    TRANSFORMER,
    Variants,
    caar,
    train,
    train_on_two_ranks,
    weights,
)

SMALL = f"{TRANSFORMER} {EXACT} --encoder-layers 1 --decoder-layers 1 --train-subset test"


def test_two_ranks_resume_validate_and_stop_early_like_one(toy, toy_checkpoint, tmp_path):
    """One document is validated, so a rank has no batch. Only one sentence has alignments."""
    size = sum(map(len, toy.documents["test"]))
    (tmp_path / "links").write_text("0-0\n" + "\n" * (size - 1))
    (tmp_path / "one.docids").write_text("all\n" * size)
    for language in ("en", "fr"):
        shutil.copy(toy.text / f"test.{language}", tmp_path / f"one.{language}")
    splits = "--train", f"{toy.text}/test,alignments={tmp_path}/links", "--valid", tmp_path / "one"
    caar("prepare", "--like", toy.data, *splits, "--out", tmp_path / "data")
    flags = (
        f"--arch transformer_caar {EXACT} --warm-start {toy_checkpoint} --batch-size 10 --lr 1e-7 "
        "--save-interval-updates 1 --patience 3 --eval-bleu-args '{\"beam\": 1}' "
        "--best-checkpoint-metric bleu --maximize-best-checkpoint-metric"
    )
    one = train(tmp_path / "data", tmp_path / "alone", f"{flags} --update-freq 2")

    two = train_on_two_ranks(tmp_path / "data", tmp_path / "two", f"{flags} --max-update 2")
    bleus = two.stats("valid_bleu")
    os.truncate(two.checkpoint, 1000)
    two = train_on_two_ranks(tmp_path / "data", tmp_path / "two", flags)

    assert bleus + two.stats("valid_bleu") == one.stats("valid_bleu")
    assert min(bleus) > 50
    assert two.stats("valid_num_updates") == [3, 4]
    assert "early stop" in two.log
    assert "using the data's word alignments" in two.log


def test_a_spawned_rank_and_its_data_loader_workers_find_the_plugin(toy, tmp_path):
    """As on several GPUs, the new process is given only fairseq's `main` and the flags."""
    command = Variants.of_training(
        toy.data, f"{SMALL} --batch-size 14 --max-update 3 --adam-eps 1e-4"
    )
    config = command.config(f"--save-dir {tmp_path / 'spawned'} --num-workers 2")
    rank = multiprocessing.get_context("spawn").Process(target=train_cli.main, args=(config,))
    rank.start()
    rank.join()
    assert rank.exitcode == 0
    spawned = weights(tmp_path / "spawned" / "checkpoint_last.pt")
    here = weights(command.train(tmp_path / "here").checkpoint)
    torch.testing.assert_close(spawned, here, rtol=0, atol=1e-4)


def test_pytorchs_own_data_parallel_wrapper_gets_every_gradient(toy, tmp_path):
    """It is fairseq's default on GPUs, but one that fairseq cannot set up on a CPU."""
    flags = f"{SMALL} --context-side both --find-unused-parameters --save-dir {tmp_path}"
    config = Variants.of_training(toy.data, flags).config()
    task = tasks.setup_task(config.task)
    model, criterion = task.build_model(config.model), task.build_criterion(config.criterion)
    task.load_dataset("test")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/ranks", world_size=1, rank=0)
    try:
        search = config.distributed_training.find_unused_parameters
        wrapped = torch.nn.parallel.DistributedDataParallel(model, find_unused_parameters=search)
        for rows in ([0], [0, 1, 2], [0]):  # with context and without
            model.zero_grad()
            criterion(ModuleProxyWrapper(wrapped), task.dataset("test").collater(rows))[
                0
            ].backward()
            assert all(parameter.grad is not None for parameter in model.parameters())
    finally:
        torch.distributed.destroy_process_group()
