"""Running fairseq's commands for a benchmark: stock, or with the plugin."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch

from fairseq_caar.checkpoints.loading import load_checkpoint
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.experiments.commands import PLUGIN

CAAR = [sys.executable, "-m", "fairseq_caar"]
TASK = ["--user-dir", str(PLUGIN), "--task", "document_translation"]
OURS = [*TASK, "--criterion", "attention_regularized_cross_entropy", "--optimizer", "fused_adam"]
STOCK = ["--criterion", "label_smoothed_cross_entropy", "--optimizer", "adam"]
STOCK_GENERATE = ["--required-batch-size-multiple", "1"]  # else it loses the last sentences
PLAIN_FLAGS = "--no-caar --context-size 0"
STOCK_SMALL = (
    "--arch transformer --encoder-layers 3 --decoder-layers 3 --encoder-embed-dim 256 "
    "--encoder-ffn-embed-dim 1024 --encoder-attention-heads 4 --decoder-attention-heads 4 "
    "--encoder-normalize-before --decoder-normalize-before"
)
COMMON = (
    "--max-tokens 2048 --adam-betas (0.9,0.98) --weight-decay 1e-4 --clip-norm 1 --dropout 0.1 "
    "--label-smoothing 0.1 --share-all-embeddings --no-epoch-checkpoints --log-format json "
    "--distributed-world-size 1"
)


@dataclass(frozen=True)
class Run:
    """A finished command: its output, its wall time and its peak resident memory."""

    output: str
    seconds: float
    megabytes: float

    def logged(self, key: str) -> list[float]:
        rows = map(json.loads, re.findall(r'\{"epoch".*\}', self.output))
        return [float(row[key]) for row in rows if key in row]

    def training_speed(self) -> float:
        """Target tokens a second, over all logging intervals but the first, which warms up."""
        tokens, speeds = self.logged("wpb")[1:], self.logged("wps")[1:]
        return sum(tokens) / sum(n / speed for n, speed in zip(tokens, speeds, strict=True))

    def translation_speed(self) -> float:
        """Output tokens a second, as `fairseq-generate` reports it."""
        return float(re.findall(r"([\d.]+) tokens/s", self.output)[-1])


@contextmanager
def watched_memory(pid: int) -> Iterator[list[float]]:
    """Twice a second, the megabytes of a process plus those that its workers do not share."""
    samples, done, parent = [0.0], threading.Event(), psutil.Process(pid)

    def watch() -> None:
        while not done.wait(0.5):
            with suppress(psutil.Error, OSError):
                workers = parent.children(recursive=True)
                own = parent.memory_info().rss + sum(w.memory_full_info().uss for w in workers)
                # `ru_maxrss` would start from this process's size.
                peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                samples.extend([own / 2**20, *(int(kilobytes) / 1024 for kilobytes in peak)])

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def run(command: list[str], log: Path, text: Path = Path(os.devnull)) -> Run:
    """With `text` on standard input."""
    # Stock fairseq cannot read its own checkpoints with PyTorch's safe loader.
    stock = "--user-dir" not in command and "fairseq_caar" not in command
    environment = os.environ | ({"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"} if stock else {})
    log.parent.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    with log.open("wb") as file, text.open("rb") as lines:
        process = subprocess.Popen(
            command, stdin=lines, stdout=file, stderr=subprocess.STDOUT, env=environment
        )
        with watched_memory(process.pid) as samples:
            status = process.wait()
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"a command failed; see {log}")
    return Run(log.read_text(encoding="utf-8"), seconds, max(samples))


def train(data: Path, save_dir: Path, plugin: list[str], flags: str) -> Run:
    command = [sys.executable, "-m", "fairseq_cli.train", str(data), "--save-dir", str(save_dir)]
    return run([*command, *plugin, *COMMON.split(), *flags.split()], save_dir / "train.log")


def generate(
    data: Path, save_dir: Path, plugin: list[str], flags: str, checkpoint: Path | None = None
) -> Run:
    command = [sys.executable, "-m", "fairseq_cli.generate", str(data), *plugin, "--beam", "4"]
    text = DataFolder(data).text_settings()
    command += ["-s", text.source_lang, "-t", text.target_lang]
    command += ["--path", str(checkpoint or save_dir / "checkpoint_last.pt"), *flags.split()]
    return run(command, save_dir / "generate.log")


def untrained(data: Path, folder: Path, plugin: list[str], flags: str) -> Path:
    """A checkpoint whose weights are as they were initialised."""
    if not (folder / "checkpoint_last.pt").exists():
        once = "--lr 0 --max-update 1 --batch-size 1 --disable-validation --no-save-optimizer-state"
        train(data, folder, plugin, f"{flags} {once}")
    return folder / "checkpoint_last.pt"


def as_stock(data: Path, folder: Path, plain: Path) -> Path:
    """Our small sentence-level model as a checkpoint of stock fairseq."""
    state = dict(load_checkpoint(untrained(data, folder, STOCK, STOCK_SMALL)).state)
    state["model"] = state["model"] | load_checkpoint(plain).weights
    torch.save(state, folder / "trained.pt")
    return folder / "trained.pt"


def write_documents(documents: Sequence[Sequence[str]], path: Path) -> Path:
    """A sentence a line, and an empty line between documents."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join(map("\n".join, documents)) + "\n", encoding="utf-8")
    return path


def kept(folder: Path, measure: Callable[[], Any]) -> Any:
    """A row's figures, which an interrupted benchmark does not measure again."""
    result = folder / "result.json"
    if not result.exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "checkpoint_last.pt").unlink(missing_ok=True)
        result.write_text(json.dumps(measure()))
    return json.loads(result.read_text())


def folder_of(out: Path, name: str) -> Path:
    return out / re.sub(r"\W+", "-", name.lower())


def test_bleu(data: Path, save_dir: Path) -> float:
    """sacreBLEU of what `generate` wrote."""
    command = [*CAAR, "score", "--json"]
    command += ["--ref", str(data / "test.references"), str(save_dir / "generate.log")]
    return json.loads(subprocess.check_output(command))[0]["bleu"]
