"""`caar translate` on 10,000 and 100,000 lines, with the demo's model so that it takes minutes."""

import subprocess
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

from commands import CAAR, folder_of, kept, run, watched_memory, write_documents
from tabulate import tabulate

from fairseq_caar.experiments.pronoun_corpus import make_documents


def measure(model: Path, text: Path) -> list[float]:
    """Seconds to the first line out and to the last, and the most memory seen in between."""
    start, first = time.perf_counter(), None
    with text.open("rb") as lines:
        command = [*CAAR, "translate", "--model", str(model)]
        with (
            subprocess.Popen(command, stdin=lines, stdout=subprocess.PIPE) as process,
            watched_memory(process.pid) as memory,
        ):
            while process.stdout.read1(1 << 20):
                first = first or time.perf_counter() - start
                last = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(f"translating {text} failed")
    return [first, last, max(memory)]


def table(args: Namespace) -> str:
    out = args.out / "scale"
    model = out / "demo/context-3/checkpoint_last.pt"
    if not model.exists():
        run([*CAAR, "demo", "--out", str(out / "demo")], out / "demo.log")
    lines = [sentence.english for one in make_documents(100_000, 1) for sentence in one]
    rows = []
    for name, size in (("One document", None), ("Documents of five", 5)):
        for count in (10_000, 100_000):
            folder, step = folder_of(out, f"{name} {count}"), size or count
            documents = [lines[start : start + step] for start in range(0, count, step)]
            text = write_documents(documents, folder / "input")
            rows.append([name, count, *kept(folder, partial(measure, model, text))])
    headers = ["", "Lines", "First line, s", "Last line, s", "Peak MB"]
    return tabulate(rows, headers, "github", [".0f", ".0f", ".1f", ".1f", ".0f"], ",")
