"""Each flag of fairseq's generator does what it does to a stock model, or is refused."""

import multiprocessing
import os
import signal
from functools import partial

import numpy as np
import pytest
import torch
from fairseq.tasks.translation import TranslationTask

from fairseq_caar import Translator
from fairseq_caar.compute.cpu import launch
from fairseq_caar.compute.workers import share_out
from fairseq_caar.decoding import sharing
from fairseq_caar.decoding.generator import DocumentGenerator
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.pronoun_corpus import make_documents
from tests.support import TASK, Variants, generate, interactive, train

STOCK_TASK = "--task translation --required-batch-size-multiple 1"
FLAGS = "--gen-subset valid --beam 4"


@pytest.fixture(scope="module")
def commands(toy, stock_checkpoints, tmp_path_factory):
    """Ours and stock fairseq's, with models that compute the same."""
    stock = stock_checkpoints["transformer"]
    flags = f"--arch transformer_caar --context-side both --warm-start {stock} --lr 0"
    ours = train(toy.data, tmp_path_factory.mktemp("warm"), f"{flags} --max-update 1").checkpoint
    return (
        Variants.of_generation(toy.data, ours, FLAGS),
        Variants.of_generation(toy.data, stock, FLAGS, STOCK_TASK),
    )


@pytest.mark.parametrize(
    "flags",
    [
        "--diverse-beam-groups 2 --diverse-beam-strength 2 --nbest 4",
        "--diversity-rate 0.7 --nbest 4",
        "--match-source-len",
        "--min-len 9 --unkpen -9 --max-len-b 12",
        "--unnormalized --temperature 2 --no-beamable-mm",
        "--sampling --sampling-topk 1 --beam 1",
        "--sampling --sampling-topp 0.001 --beam 1",
        "--score-reference",
    ],
)
def test_a_search_finds_what_it_finds_for_the_stock_model(commands, monkeypatch, flags):
    def by_row(task, generator, models, sample, **options):
        """Stock diverse search takes a sentence's id for its row in the batch."""
        return generator.generate(
            models, {"net_input": sample["net_input"], "target": sample["target"]}, **options
        )

    def listed(output):
        rows = [line.split("\t") for lines in output.all("H").values() for line in lines]
        return [text for _, text in rows], [float(score) for score, _ in rows]

    monkeypatch.setattr(TranslationTask, "inference_step", by_row)
    ours, theirs = (listed(command.generate(flags)) for command in commands)
    assert ours[0] == theirs[0] != []
    assert ours[1] == pytest.approx(theirs[1], abs=1e-3)


def test_retained_dropout_follows_the_seed(commands):
    flags = "--score-reference --model-overrides \"{'dropout': 0.3}\""
    scores = [
        commands[0].generate(f"{flags} {more}").scores
        for more in ("", "--retain-dropout", "--retain-dropout", "--retain-dropout --seed 2")
    ]
    assert scores[0] != scores[1] == scores[2] != scores[3]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--lm-path lm.pt --lm-weight 0.1", "would run code"),
        ("--replace-unk --dataset-impl raw", "subwords"),
        ("--sacrebleu", "--scoring sacrebleu"),
        ("--no-early-stop", "raise --beam"),
        ("--nbest 5", "from 1 to --beam"),
        ("--temperature 0", "above 0"),
        ("--sampling-topk 5", "nothing without --sampling"),
        ("--diverse-beam-strength 1", "nothing without --diverse-beam-groups"),
        ("--diverse-beam-groups 3", "must divide"),
        ("--diverse-beam-groups 2 --constraints", "choose one"),
        ("--match-source-len --max-len-b 3", "sets the length"),
        ("--retain-dropout --retain-dropout-modules ['x']", "all dropout"),
        ("--print-step", "non-autoregressive"),
        ("--iter-decode-max-iter 3", "non-autoregressive"),
        ("--constraints", "needs fairseq-interactive"),
    ],
)
def test_a_search_flag_that_cannot_work_is_refused(commands, flags, reason):
    with pytest.raises(InputError, match=reason):
        commands[0].generate(flags)


@pytest.mark.parametrize("flags", ["--score-reference", "--print-alignment soft"])
def test_fairseq_interactive_refuses_what_it_cannot_do(toy, toy_checkpoint, flags):
    with pytest.raises(InputError, match="fairseq-generate"):
        interactive(toy.data, toy_checkpoint, ["Hi."], flags)


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ({"lenpenn": 1}, "no option lenpenn"),
        ({"beam": 0}, "at least 1"),
        ({"beam": 10**9}, "at most 10,000"),
        ({"prefix_size": 1}, "need fairseq-generate"),
        ({"batch_size": 0}, "at least 1"),
    ],
)
def test_the_translator_refuses_faulty_options_when_it_loads(toy_checkpoint, option, reason):
    with pytest.raises(InputError, match=reason):
        Translator.load(toy_checkpoint, **option)


@pytest.mark.parametrize("side", ["source", "both"])
def test_workers_find_what_one_process_finds(
    toy, toy_checkpoint, monkeypatch, tmp_path, request, side
):
    flags = f"--arch transformer_caar --context-side both --warm-start {toy_checkpoint}"
    checkpoint = train(toy.data, tmp_path / "run", f"{flags} --max-update 3").checkpoint
    monkeypatch.setattr(sharing, "_TOKENS_WORTH_A_WORKER", 1)
    monkeypatch.setattr(launch, "_WORTH_THREADS", 0)  # so that threads have run before the fork
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)

    def search(self, *arguments):
        (tmp_path / f"{os.getpid()}.pid").touch()
        return usual(self, *arguments)

    def translated(workers):
        translator = Translator.load(
            checkpoint,
            batch_size=3,
            context_side=side,
            compute_dtype="fp32",
            search_workers=workers,
            device="cpu",
        )
        batch = translator.batch([[s.english for s in one] for one in make_documents(12, seed=5)])
        generator = translator.task.build_generator(translator.models, translator.search)
        # The second call goes on in the middle of a document.
        calls = np.split(np.arange(len(batch)), [np.flatnonzero(batch.positions == 2)[6]])
        best = [own[0] for rows in calls for own in generator.generate(batch.select(rows))]
        return [one["tokens"].tolist() for one in best], [one["score"].item() for one in best]

    (tokens, scores), usual = translated(1), DocumentGenerator._search
    monkeypatch.setattr(DocumentGenerator, "_search", search)
    assert translated(2) == (tokens, pytest.approx(scores, abs=1e-5))
    assert len(list(tmp_path.glob("*.pid"))) > 1


def test_an_error_in_one_worker_ends_the_others():
    def work(job):
        return signal.pause() if job else 1 / job

    with pytest.raises(ZeroDivisionError):
        list(share_out(work, range(2), 2))
    assert not [
        p
        for p in multiprocessing.active_children()
        if isinstance(p, multiprocessing.context.ForkProcess)
    ]


def test_fp16_wins_over_int8(toy, toy_checkpoint):
    half, both = (
        generate(toy.data, toy_checkpoint, "--max-len-b 5", f"{TASK} --fp16 {more}")
        for more in ("", "--compute-dtype int8")
    )
    assert both.scores == half.scores != []


def test_a_killed_worker_is_reported():
    parent = os.getpid()

    def work(job):
        return job if os.getpid() == parent else os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(InputError, match="worker was killed"):
        list(share_out(work, range(8), 2))
