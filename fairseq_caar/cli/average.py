"""`caar average`: one checkpoint from the mean of the weights of several."""

import argparse
from pathlib import Path

from fairseq_caar.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="CHECKPOINT",
        help="files or, with --last or --best, the --save-dir of a training",
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--last", type=int, metavar="N", help="the N that were saved last")
    choice.add_argument("--best", type=int, metavar="N", help="the N that validated best")
    parser.add_argument(
        "--ema", action="store_true", help="take the moving averages of --store-ema as the weights"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="what to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing --out")


def run(args: argparse.Namespace) -> None:
    count = args.last if args.best is None else args.best
    if count is None and any(path.is_dir() for path in args.inputs):
        raise InputError("say which checkpoints of the folder to take, with --last N or --best N")
    if count is not None and (count < 1 or len(args.inputs) > 1 or not args.inputs[0].is_dir()):
        raise InputError("--last and --best take a number of at least 1, and one folder")
    if args.out.exists() and not args.overwrite:
        raise InputError(f"{args.out} exists; choose another --out, or add --overwrite")

    import fairseq_caar.quiet  # noqa: F401 (here, so that --help does not wait for torch)
    from fairseq_caar.checkpoints.averaging import choose_checkpoints, write_average
    from fairseq_caar.checkpoints.loading import load_checkpoint
    from fairseq_caar.corpus.prose_files import refuse_to_overwrite

    if count is None:
        checkpoints = list(map(load_checkpoint, args.inputs))
    else:
        checkpoints = choose_checkpoints(args.inputs[0], count, best=args.best is not None)
    refuse_to_overwrite((checkpoint.path for checkpoint in checkpoints), [args.out])
    write_average(checkpoints, args.out, args.ema)
