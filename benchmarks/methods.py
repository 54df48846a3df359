"""Every method at the small size beside stock fairseq: speed and peak memory.

Each continues for a few updates from a trained checkpoint, so that translations have real lengths.
"""

from argparse import Namespace
from functools import partial
from pathlib import Path

from commands import (
    OURS,
    PLAIN_FLAGS,
    STOCK,
    STOCK_GENERATE,
    STOCK_SMALL,
    TASK,
    as_stock,
    folder_of,
    generate,
    kept,
    train,
)
from corpora import test_folder
from tabulate import tabulate

PLAIN, PEER = "sentence level", "stock fairseq"
METHODS = {
    PLAIN: f"--arch transformer_caar {PLAIN_FLAGS}",
    PEER: STOCK_SMALL,
    "CAAR": "--arch transformer_caar",
    "CAAR, both sides": "--arch transformer_caar --context-side both",
    "concat, source": "--arch transformer_concat --context-side source",
    "concat": "--arch transformer_concat",
    "concat, k to k": "--arch transformer_concat --k-to-k",
    "LST": "--arch transformer_lst",
    "HAN, encoder": "--arch transformer_han",
    "HAN, both": "--arch transformer_han --han-site both",
    "HAN, paragraph": "--arch transformer_han --han-site paragraph",
    "CADec": "--arch transformer_cadec",
    "DCA": "--arch transformer_dca",
    "CAAR, dynamic window": "--arch transformer_caar --dynamic-window 3",
}
# These run on --annotated, and so does a sentence-level model to compare them with.
WITH_SIGNALS = {
    "sentence level, annotated data": METHODS[PLAIN],
    "CT": "--arch transformer_ct",
    "CAAR, tags": "--arch transformer_caar --use-tags",
    "CAAR, domains": "--arch transformer_caar --use-domains",
    "CAAR, language model": "--arch transformer_caar --use-language-model",
}
METHODS |= WITH_SIGNALS
JOINED = [name for name in METHODS if name.startswith(("concat", "LST"))]
TRAINING = "--lr 1e-5 --max-update 16 --log-interval 4 --disable-validation"


def measure(args: Namespace, name: str, folder: Path) -> list[float]:
    precision = " --fp16" * args.fp16
    data, test = args.data, test_folder(args, args.test, 391)
    if name in WITH_SIGNALS:
        data = test = args.annotated
    flags, searching = f"{METHODS[name]} {TRAINING}{precision}", f"--batch-size 32{precision}"
    if name == PEER:
        trained = train(data, folder, STOCK, f"{flags} --no-save")
        stock = as_stock(data, args.out / "models/stock-small", args.plain)
        translated = generate(test, folder, STOCK_GENERATE, searching, stock)
    else:
        start = args.joined if name in JOINED else args.plain
        trained = train(data, folder, OURS, f"{flags} --warm-start {start}")
        translated = generate(test, folder, TASK, searching)
    speeds = trained.training_speed(), translated.translation_speed()
    return [speeds[0], trained.megabytes, speeds[1], translated.megabytes]


def table(args: Namespace) -> str:
    rows = []
    for name in METHODS:
        if (args.annotated or name not in WITH_SIGNALS) and (args.joined or name not in JOINED):
            folder = folder_of(args.out / "methods", name)
            rows.append([name, *kept(folder, partial(measure, args, name, folder))])
    headers = ["", "Training, tokens/s", "Peak MB", "Translating, tokens/s", "Peak MB"]
    return tabulate(rows, headers, "github", ",.0f")
