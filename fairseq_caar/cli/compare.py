"""`caar compare`: a config file in, trained systems and one report out."""

import argparse
import logging
from pathlib import Path

from fairseq_caar.errors import InputError
from fairseq_caar.experiments.comparison import Comparison
from fairseq_caar.experiments.config import Experiment
from fairseq_caar.experiments.devices import find_devices
from fairseq_caar.experiments.report import score_tables, write_report
from fairseq_caar.experiments.results import build_report
from fairseq_caar.experiments.workspace import Workspace

logger = logging.getLogger(__name__)


def add_experiment_arguments(parser: argparse.ArgumentParser) -> None:
    """Those that `caar tune` has too."""
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="a YAML file; see docs/experiments.md")
    add("--out", type=Path, required=True, metavar="FOLDER", help="work found here is not redone")
    add("--data", type=Path, metavar="FOLDER", help="replaces data: at the top of the config")
    add(
        "--flags",
        default="",
        help="for every fairseq-train, after the config's. Write it as --flags='--fp16'",
    )
    add("--jobs", type=int, metavar="N", help="at once (one for each free GPU, or one on the CPU)")
    add("--cpu", action="store_true", help="use no GPU")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_experiment_arguments(parser)
    add = parser.add_argument
    add("--systems", nargs="+", default=[], metavar="NAME", help="only these (all in a table)")
    sets = parser.add_mutually_exclusive_group().add_argument
    sets("--validation", action="store_true", help="the validation sets, and no test set")
    sets("--sets", nargs="+", default=[], metavar="NAME", help="only these (tests and contrastive)")
    add("--report-only", action="store_true", help="start nothing; report what is finished")


def run(args: argparse.Namespace) -> None:
    experiment = Experiment(args.config, args.data, args.flags)
    if args.validation and not experiment.config.validation:
        raise InputError(f"{args.config} names no validation set; add one under validation:")
    sets = list(experiment.config.validation) if args.validation else args.sets
    comparison = Comparison(experiment, args.systems, sets)
    workspace = Workspace(args.out, None if args.report_only else find_devices(args.jobs, args.cpu))
    comparison.carry_out(workspace)
    report = build_report(comparison)
    page = write_report(report, args.out)
    for title, table in score_tables(report):
        print(f"{title}\n\n{table.to_text()}\n", flush=True)
    logger.info(f"The report is in {page}")
    problems = [f"{label}: {problem}" for label, problem in report.unfinished.items()]
    if problems and not args.report_only:
        raise InputError("\n".join(["these runs failed; run again to retry them", *problems]))
    for problem in problems:
        logger.warning(problem)
