"""The time that each light method takes, over that of our sentence-level model.

The models take turns, so that a drift in the machine's speed hits them alike. They are untrained,
and every translation is held to one length.
"""

import time
from argparse import Namespace
from collections.abc import Callable

import numpy as np
from commands import COMMON, OURS, STOCK_SMALL
from fairseq import options, tasks
from fairseq.dataclass.configs import GenerationConfig
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer
from methods import METHODS, PLAIN, WITH_SIGNALS
from tabulate import tabulate
from translating import FIXED

import fairseq_caar.tasks  # noqa: F401 (registers the plugin before the parser is made)

LIGHT = [name for name in METHODS if name.startswith(("CAAR", "HAN", "DCA")) or name == "CT"]
Work = Callable[[], int]  # returns the number of tokens that it did


def build_trainer(args: Namespace, flags: str) -> Trainer:
    given = f"{COMMON} {flags} --lr 1e-4 --batch-size-valid 32{' --fp16' * args.fp16}".split()
    data = str(args.annotated or args.data)
    parsed = options.parse_args_and_arch(options.get_training_parser(), [data, *OURS, *given])
    cfg = convert_namespace_to_omegaconf(parsed)
    task = tasks.setup_task(cfg.task)
    return Trainer(cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion))


def training(trainer: Trainer) -> Work:
    batches = trainer.get_train_iterator(1).next_epoch_itr()

    def update() -> int:
        trainer.train_step([sample := next(batches)])
        return sample["ntokens"]

    return update


def translating(trainer: Trainer) -> Work:
    search = GenerationConfig(beam=4, min_len=FIXED - 1, max_len_b=FIXED - 1)
    batch = trainer.task.dataset("train").batch(np.arange(32))
    generator = trainer.task.build_generator([trainer.task.model], search)
    return lambda: len(generator.generate(batch)) * FIXED


def take_turns(works: dict[str, Work], turns: int) -> dict[str, float]:
    """The median, over the turns after the first third, of each one's time over `PLAIN`'s."""
    costs = {name: [] for name in works}
    for _ in range(turns):
        for name, work in works.items():
            start, tokens = time.perf_counter(), work()
            costs[name].append((time.perf_counter() - start) / tokens)
    return {n: np.median(np.divide(c, costs[PLAIN])[turns // 3 :]) for n, c in costs.items()}


def table(args: Namespace) -> str:
    light = [name for name in LIGHT if args.annotated or name not in WITH_SIGNALS]
    rows = []
    for size, flags, names, turns in (("Base", "", ["CAAR"], 9), ("Small", STOCK_SMALL, light, 18)):
        trainers = {n: build_trainer(args, f"{flags} {METHODS[n]}") for n in (PLAIN, *names)}
        trained = take_turns({n: training(t) for n, t in trainers.items()}, turns)
        translated = take_turns({n: translating(trainers[n]) for n in (PLAIN, "CAAR")}, turns)
        rows += [[size, name, trained[name], translated.get(name)] for name in names]
    return tabulate(rows, ["Size", "Method", "Training", "Translating"], "github", ".2f")
