"""Running fairseq's commands and `caar` inside the test process, on tiny models."""

import contextlib
import copy
import io
import json
import logging
import math
import multiprocessing
import re
import shlex
import socket
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import torch
from fairseq import checkpoint_utils, options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed.utils import call_main
from fairseq_cli import generate as generate_cli
from fairseq_cli import interactive as interactive_cli
from fairseq_cli import train as train_cli
from omegaconf import DictConfig

import fairseq_caar.tasks  # noqa: F401
from fairseq_caar import cli
from fairseq_caar.experiments.commands import PLUGIN

TASK = f"--user-dir {shlex.quote(str(PLUGIN))} --task document_translation"
OURS = f"{TASK} --criterion attention_regularized_cross_entropy --optimizer fused_adam"
STOCK = "--task translation --criterion label_smoothed_cross_entropy --optimizer adam"
EXACT = "--compute-dtype fp32"

TRANSFORMER_SIZES = (
    "--encoder-layers 2 --decoder-layers 2 --encoder-embed-dim 32 --encoder-ffn-embed-dim 64 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2 "
    "--encoder-normalize-before --decoder-normalize-before"
)
LSTM_SIZES = "--encoder-embed-dim 32 --decoder-embed-dim 32 --decoder-out-embed-dim 32"
TRANSFORMER = f"--arch transformer_caar {TRANSFORMER_SIZES}"
LSTM = f"--arch lstm_caar {LSTM_SIZES}"
SCHEDULE = "--max-tokens 400 --lr 5e-3 --clip-norm 1 --adam-betas (0.9,0.98) --dropout 0"
TRAINING = f"{SCHEDULE} --max-epoch 40 --log-format json --num-workers 0 --distributed-world-size 1"


def caar(*arguments):
    assert cli.main(list(map(str, arguments))) == 0


def prepare(folder, out, *flags):
    """Prepare FOLDER/{train,valid,test}.{en,fr,docids}."""
    splits = [part for name in ("train", "valid", "test") for part in (f"--{name}", folder / name)]
    caar("prepare", "-s", "en", "-t", "fr", *splits, "--workers", 1, "--out", out, *flags)
    return out


@contextlib.contextmanager
def captured_log():
    """All that is logged at the level INFO or above."""
    stream, root = io.StringIO(), logging.getLogger()
    level = root.level
    with mock.patch.object(root, "handlers", [logging.StreamHandler(stream)]):
        root.setLevel(logging.INFO)
        try:
            yield stream
        finally:
            root.setLevel(level)


def _arguments(parser, data, flags, device):
    arguments = [str(data), *shlex.split(flags), *(["--cpu"] if device == "cpu" else [])]
    return options.parse_args_and_arch(parser, arguments)


def _config(parser, data, flags, device):
    return convert_namespace_to_omegaconf(_arguments(parser, data, flags, device))


class Variants:
    """One command's config with further flags. Composing it anew would take most of a run's time.

    The further flags cannot choose another architecture, criterion, optimizer or schedule.
    """

    def __init__(self, parser, data, flags):
        self._parse = lambda more: _arguments(parser(), data, f"{flags} {more}", "cpu")
        self._usual = self._parse("")
        self._config = convert_namespace_to_omegaconf(self._usual)

    @classmethod
    def of_training(cls, data, flags):
        return cls(options.get_training_parser, data, f"{OURS} {TRAINING} {flags}")

    @classmethod
    def of_generation(cls, data, checkpoint, flags="", task=f"{TASK} {EXACT}"):
        return cls(options.get_generation_parser, data, _decoding(checkpoint, flags, task))

    def config(self, flags=""):
        config = copy.deepcopy(self._config)
        groups = [group for group in config.values() if isinstance(group, DictConfig)]
        for name, value in vars(self._parse(flags)).items():
            if value != getattr(self._usual, name, None):
                holders = [group for group in groups if name in group.keys()]  # noqa: SIM118
                assert holders, name
                for group in holders:
                    group[name] = int(value) if str(value).isdecimal() else value
        return config

    def train(self, save_dir, flags=""):
        return run_training(self.config(f"--save-dir {shlex.quote(str(save_dir))} {flags}"))

    def generate(self, flags=""):
        return _run_decoding(generate_cli.main, self.config(flags))


@dataclass
class Training:
    save_dir: Path
    log: str

    @property
    def checkpoint(self):
        return self.save_dir / "checkpoint_last.pt"

    def stats(self, key):
        """The values of a logged figure such as `valid_bleu`, in order."""
        rows = map(json.loads, re.findall(r'\{"epoch".*\}', self.log))
        return [float(row[key]) for row in rows if key in row]


def _train_rank(data, save_dir, flags):
    Path(save_dir).mkdir(exist_ok=True)
    Path(save_dir, f"rank{flags[-1]}.log").write_text(train(data, save_dir, flags).log)


def train_on_two_ranks(data, save_dir, flags):
    """`fairseq-train` in two processes, forked from one that has done the imports."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags += (
        " --distributed-backend gloo --ddp-backend legacy_ddp --distributed-no-spawn"
        f" --distributed-world-size 2 --distributed-init-method tcp://127.0.0.1:{port}"
    )
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    ranks = [
        context.Process(
            target=_train_rank, args=(data, save_dir, f"{flags} --distributed-rank {n}")
        )
        for n in range(2)
    ]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join(timeout=120)
        rank.kill()
    assert [rank.exitcode for rank in ranks] == [0, 0]
    return Training(Path(save_dir), Path(save_dir, "rank0.log").read_text())


def train(data, save_dir, flags, plugin=OURS, device="cpu"):
    """`fairseq-train`. Later flags override those of `SCHEDULE`."""
    flags = f"{plugin} {TRAINING} --no-epoch-checkpoints {flags}"
    flags = f"--save-dir {shlex.quote(str(save_dir))} {flags}"
    return run_training(_config(options.get_training_parser(), data, flags, device))


def run_training(config):
    for function in (checkpoint_utils.save_checkpoint, train_cli.should_stop_early):
        function.__dict__.clear()  # fairseq keeps the best score on these
    with captured_log() as log:
        call_main(config, train_cli.main)
    return Training(Path(config.checkpoint.save_dir), log.getvalue())


def weights(checkpoint):
    return torch.load(checkpoint, weights_only=True)["model"]


def shaken(checkpoint, out, scale=0.1):
    """A copy with noise on every weight, so that no module is still the identity."""
    state = torch.load(checkpoint, weights_only=True)
    generator = torch.Generator().manual_seed(0)
    for tensor in state["model"].values():
        if tensor.is_floating_point():
            tensor += scale * torch.randn(tensor.shape, generator=generator)
    torch.save(state, out)
    return out


class Output:
    """What `fairseq-generate` or `fairseq-interactive` printed."""

    def __init__(self, text):
        self.text = text
        self._lines = defaultdict(lambda: defaultdict(list))
        for kind, number, rest in re.findall(r"^([A-Z])-(\d+)\t(.*)$", text, re.MULTILINE):
            self._lines[kind][int(number)].append(rest)

    def all(self, kind):
        """Each sentence's lines of one kind, by id."""
        return dict(sorted(self._lines[kind].items()))

    def _best(self, kind, column):
        return [lines[0].split("\t")[column] for lines in self.all(kind).values()]

    @property
    def subwords(self):
        return self._best("H", 1)

    @property
    def translations(self):
        return self._best("D", 1)

    @property
    def scores(self):
        """The mean log-probability of each best hypothesis, in nats."""
        return [float(score) * math.log(2) for score in self._best("H", 0)]


def _decoding(checkpoint, flags, task):
    return f"{task} --path {shlex.quote(str(checkpoint))} --beam 3 --num-workers 0 {flags}"


def _run_decoding(main, config):
    with contextlib.redirect_stdout(io.StringIO()) as out, captured_log():
        main(config)
    return Output(out.getvalue())


def _decode(main, parser, data, checkpoint, flags, task, device):
    return _run_decoding(main, _config(parser, data, _decoding(checkpoint, flags, task), device))


def generate(data, checkpoint, flags="", task=f"{TASK} {EXACT}", device="cpu"):
    parser = options.get_generation_parser()
    return _decode(generate_cli.main, parser, data, checkpoint, flags, task, device)


def interactive(data, checkpoint, lines, flags=""):
    parser = options.get_interactive_generation_parser()
    with mock.patch.object(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines))):
        return _decode(
            interactive_cli.main, parser, data, checkpoint, flags, f"{TASK} {EXACT}", "cpu"
        )
