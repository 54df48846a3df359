"""`fairseq-generate` with context beside stock fairseq and CTranslate2 without it.

All search with beam 4, in batches of 32 unless a column says otherwise, and all time themselves,
without start-up.
"""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

import torch
from commands import (
    OURS,
    STOCK,
    STOCK_GENERATE,
    TASK,
    as_stock,
    folder_of,
    generate,
    kept,
    run,
    untrained,
)
from corpora import languages, test_folder
from tabulate import tabulate

from fairseq_caar.compute.workers import count_workers
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.data.loading import Split
from fairseq_caar.extras import require

FIXED = 36  # tokens: an untrained model never ends a sentence by itself
PEER = "Stock fairseq"


def with_both_sides(args: Namespace) -> Path:
    """The trained model with a new target-context layer, which changes its cost but no word."""
    flags = f"--arch transformer_caar --context-side both --warm-start {args.caar}"
    return untrained(args.data, args.out / "models/small-both", OURS, flags)


def ctranslate2_speed(args: Namespace, data: Path, stock: Path, folder: Path, flags: str) -> float:
    converted = stock.with_name("ctranslate2")
    if not converted.exists():
        command = [sys.executable, "-m", "ctranslate2.converters.fairseq", "--model_path", stock]
        command += [
            "--data_dir",
            args.data,
            "--output_dir",
            converted,
            "--unsafe_deserialization",
        ]  # made just now
        command += ["--source_lang", languages(args)[0], "--target_lang", languages(args)[1]]
        run(list(map(str, command)), folder / "convert.log")
    symbols = ["<s>", "<pad>", "</s>", "<unk>", *DataFolder(data).vocabulary().source_symbols]
    dataset = Split(DataFolder(data), "test", languages(args), None).load((None, None), links=False)
    lines = (" ".join(symbols[i] for i in dataset.src[n][:-1]) for n in range(len(dataset)))
    (folder / "source").write_text("\n".join(lines), encoding="utf-8")
    command = [sys.executable, Path(__file__).with_name("ctranslate2_peer.py"), converted]
    command += [folder / "source", *flags.split()]
    return run(list(map(str, command)), folder / "translate.log").translation_speed()


def column(
    args: Namespace, name: str, data: Path, stock: Path, ours: Path, flags: str, peers: bool
) -> dict[str, float]:
    flags = f"--batch-size 32 {flags}" + " --fp16" * args.fp16

    def fairseq(plugin: list[str], checkpoint: Path, more: str, folder: Path) -> float:
        return generate(data, folder, plugin, f"{flags} {more}", checkpoint).translation_speed()

    systems = {
        PEER: partial(fairseq, STOCK_GENERATE, stock, ""),
        "CAAR": partial(fairseq, TASK, ours, ""),
    }
    if peers and not args.fp16:
        require("ctranslate2", "benchmark")
        length = f" --tokens {FIXED}" * ("--min-len" in flags)
        for label, kind in (("fp32", "float32"), ("int8", "int8")):
            systems[f"CAAR, {label}"] = partial(fairseq, TASK, ours, f"--compute-dtype {label}")
            for workers, note in ((1, ""), (count_workers(0, torch.device("cpu")), ", workers")):
                given = f"--compute-type {kind} --workers {workers}{length}"
                systems[f"CTranslate2, {label}{note}"] = partial(
                    ctranslate2_speed, args, data, stock, flags=given
                )
    folders = {key: folder_of(args.out / "translating", f"{name} {key}") for key in systems}
    return {key: kept(folders[key], partial(systems[key], folders[key])) for key in systems}


def table(args: Namespace) -> str:
    def base(name: str, plugin: list[str], flags: str) -> Path:
        return untrained(args.data, args.out / "models" / name, plugin, flags)

    stock = base("stock-base", STOCK, "--arch transformer")
    ours = base("base", OURS, "--arch transformer_caar")
    both = base("base-both", OURS, "--arch transformer_caar --context-side both")
    trained = as_stock(args.data, args.out / "models/stock-small", args.plain)
    fixed = f"--min-len {FIXED - 1} --max-len-b {FIXED - 1}"
    as_long = "--max-len-a 1 --max-len-b 0"
    short, long = (test_folder(args, args.test, lines) for lines in (256, 1000))
    openings, talks = (test_folder(args, args.talks, None, each) for each in (30, None))
    settings = {
        "Base": (short, stock, ours, fixed, True),
        "Small": (long, trained, args.caar, "", True),
        "Base, talks": (openings, stock, both, as_long, False),
        "Small, talks": (talks, trained, with_both_sides(args), "", False),
    }
    if args.fp16:  # 32 sentences leave a GPU all but idle
        settings["Small, batches of 256"] = (long, trained, args.caar, "--batch-size 256", False)
    columns = {name: column(args, name, *setting) for name, setting in settings.items()}

    def cell(speeds: dict[str, float], key: str) -> str:
        return f"{speeds[key]:,.0f} ({speeds[key] / speeds[PEER]:.1f})" if key in speeds else ""

    rows = [[key, *(cell(own, key) for own in columns.values())] for key in columns["Base"]]
    return tabulate(rows, ["Tokens/s (times stock)", *columns], "github")
