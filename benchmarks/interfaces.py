"""Seconds from start to end through each interface, with the trained small models."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from commands import CAAR, STOCK_GENERATE, TASK, as_stock, folder_of, kept, run, write_documents
from corpora import documents, languages, test_folder
from tabulate import tabulate
from translating import with_both_sides

from fairseq_caar.corpus.readers import read_segments

IN_PYTHON = """
import sys
from fairseq_caar import Translator
documents = [text.splitlines() for text in sys.stdin.read().split("\\n\\n")]
for document in Translator.load(sys.argv[1]).translate(documents):
    print(*document, "", sep="\\n")
"""


def measure(command: list, folder: Path, text: Path) -> list[float | None]:
    done = run(list(map(str, command)), folder / "output", text)
    return [done.seconds, done.megabytes or None]


def table(args: Namespace) -> str:
    out, (source, target) = args.out / "interfaces", languages(args)
    talks = [[pair.source for pair in talk] for talk in documents(args, args.talks)]
    lines = [
        segment.text for path in args.text for segment in read_segments(path, language=source)
    ][:5000]
    inputs = {
        "One sentence": [lines[:1]],
        "Talks": talks,
        "One long document": [lines],
        "Its first 300 sentences": [lines[:300]],
        "Documents of two sentences": [lines[n : n + 2] for n in range(0, len(lines), 2)],
    }
    one, many, long, opening, short = inputs
    interactive = [sys.executable, "-m", "fairseq_cli.interactive", args.data, "-s", source]
    interactive += ["-t", target, "--beam", 4, "--buffer-size", 2000, "--batch-size", 32]
    stock = [
        *STOCK_GENERATE,
        "--path",
        as_stock(args.data, args.out / "models/stock-small", args.plain),
    ]
    stock += ["--tokenizer", "moses", "--bpe", "subword_nmt", "--bpe-codes", args.data / "bpecodes"]
    model, translate = ["--model", args.caar], [*CAAR, "translate", "--model"]
    commands = {
        "stock `fairseq-interactive`": ([*interactive, *stock], [one, many]),
        "`fairseq-interactive`": ([*interactive, *TASK, "--path", args.caar], [one, many]),
        "`Translator`": ([sys.executable, "-c", IN_PYTHON, args.caar], [many]),
        "`caar translate`": ([*translate, args.caar], [one, many, long, short]),
        "`caar translate`, both sides": (
            [*translate, with_both_sides(args)],
            [many, opening, short],
        ),
    }
    prefix = test_folder(args, args.talks, None).with_name("test")
    reference = prefix.with_suffix(f".{target}")
    talk = write_documents(talks[:1], out / "talk")
    commands |= {
        "`caar score`": ([*CAAR, "score", "--ref", reference, f"{prefix}.{source}"], [many]),
        "`caar contrast --cxmi`": ([*CAAR, "contrast", *model, "--cxmi", prefix], [many]),
        "`caar attention page`": (
            [*CAAR, "attention", "page", *model, talk, "--out", out / "page.html"],
            ["One talk"],
        ),
        "`caar --help`": ([*CAAR, "--help"], [""]),
    }
    inputs |= {"One talk": talks[:1], "": []}
    rows = []
    for interface, (command, names) in commands.items():
        for name in names:
            folder = folder_of(out, f"{interface} {name}")
            text = write_documents(inputs[name], folder / "input")
            figures = kept(folder, partial(measure, command, folder, text))
            rows.append([interface, name, sum(map(len, inputs[name])) or None, *figures])
    headers = ["Interface", "Input", "Sentences", "Seconds", "Peak MB"]
    return tabulate(rows, headers, "github", [",.0f"] * 3 + [".2f", ",.0f"], ",")
