"""The `caar` command.

Each subcommand is a module here with `add_arguments(parser)` and `run(args)`. Only the one that was
asked for is imported.
"""

import argparse
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from fairseq_caar.errors import InputError

COMMANDS = {
    "prepare": "turn parallel documents into a data folder for fairseq-train",
    "align": "pair the sentences of paragraph-parallel text",
    "translate": "translate raw text with a checkpoint",
    "average": "average the weights of several checkpoints",
    "score": "score translations against references",
    "rate": "write blind rating sheets, and report what raters gave",
    "contrast": "accuracy on a contrastive set, with controls and CXMI",
    "attention": "measure and draw what a model attends to",
    "tune": "random search for the flags with the best validation BLEU",
    "compare": "train, translate and score several systems, and write one report",
    "demo": "train on a generated corpus and show context at work",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:  # which can come during a subcommand's imports too
        return 128 + signal.SIGINT


def _run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="caar", description="Document-level machine translation.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            command = importlib.import_module(f"{__name__}.{name}")
            command.add_arguments(subparser)
    args = parser.parse_args(argv)

    logging.basicConfig(format="%(message)s", stream=sys.stderr)
    logging.getLogger("fairseq_caar").setLevel(logging.INFO)
    try:
        command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again on exit, which would fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (InputError, OSError) as error:
        print(f"caar {args.command}: {error}", file=sys.stderr)
        return 1
    return 0
