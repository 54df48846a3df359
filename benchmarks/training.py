"""`fairseq-train` with CAAR, context and the alignment loss, beside stock fairseq without them."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from commands import OURS, STOCK, STOCK_SMALL, folder_of, kept, train
from epoch import updates_in_an_epoch
from tabulate import tabulate

# Our flags, stock fairseq's, and how many updates stock makes.
ROWS = {
    "Base": ("--arch transformer_caar", "--arch transformer", 12),
    "Base, fp32": ("--arch transformer_caar --compute-dtype fp32", "--arch transformer", 12),
    "Small": ("--arch transformer_caar_small", STOCK_SMALL, 40),
    "Small, fp32": ("--arch transformer_caar_small --compute-dtype fp32", STOCK_SMALL, 40),
    "LSTM": ("--arch lstm_caar", "--arch lstm --encoder-layers 2 --decoder-layers 2", 24),
}
ON_A_GPU = 5  # times as many
WHOLE_RUN = 160  # stock's updates


def steady(data: Path, folder: Path, plugin: list[str], flags: str, updates: int) -> list[float]:
    """Target tokens a second after the first quarter of the updates, and peak memory."""
    flags += f" --lr 1e-4 --max-update {updates} --log-interval {updates // 4}"
    done = train(data, folder, plugin, f"{flags} --disable-validation --no-save")
    return [done.training_speed(), done.megabytes]


def whole(data: Path, folder: Path, plugin: list[str], flags: str, updates: int) -> list[float]:
    """A short run from start to end, with validation and saving."""
    flags += (
        f" --lr 2e-3 --lr-scheduler polynomial_decay --max-update {updates}"
        f" --total-num-update {updates} --warmup-updates {updates // 3}"
    )
    done = train(data, folder, plugin, flags)
    return [updates, done.seconds, done.logged("valid_nll_loss")[-1]]


def table(args: Namespace) -> str:
    out, precision, rows = args.out / "training", " --fp16" * args.fp16, []
    for name, (ours, stock, updates) in ROWS.items():
        if args.fp16 and "fp32" in name:
            continue
        updates *= ON_A_GPU if args.fp16 else 1
        results = []
        for folder, *run in (
            (folder_of(out, f"stock {name.split(',')[0]}"), STOCK, stock + precision, updates),
            (folder_of(out, name), OURS, ours + precision, 2 * updates),
        ):
            results.append(kept(folder, partial(steady, args.data, folder, *run)))
        (theirs, their_memory), (speed, memory) = results
        rows.append([name, theirs, speed, speed / theirs, their_memory, memory])
    headers = ["", "Stock, tokens/s", "CAAR, tokens/s", "Ratio", "Stock, MB", "CAAR, MB"]
    tables = [tabulate(rows, headers, "github", [",.0f"] * 3 + [".2f", ",.0f", ",.0f"])]

    our_epoch, stock_epoch, _ = updates_in_an_epoch(args.data)
    runs = {
        "Stock fairseq": (STOCK, STOCK_SMALL + precision, WHOLE_RUN),
        "CAAR": (OURS, ROWS["Small"][0] + precision, round(WHOLE_RUN * our_epoch / stock_epoch)),
    }
    rows = []
    for name, run in runs.items():
        folder = folder_of(out, f"whole {name}")
        rows.append([name, *kept(folder, partial(whole, args.data, folder, *run))])
    headers = ["Equally many tokens", "Updates", "Seconds", "Validation loss, bits"]
    return "\n\n".join([*tables, tabulate(rows, headers, "github", [".0f"] * 3 + [".2f"])])
