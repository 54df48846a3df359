"""`caar tune`: a config file in, the best flags of a random search out."""

import argparse
import json
from dataclasses import asdict

from fairseq_caar.cli.compare import add_experiment_arguments
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.config import Experiment
from fairseq_caar.experiments.devices import find_devices
from fairseq_caar.experiments.workspace import Workspace, write_json
from fairseq_caar.extras import require
from fairseq_caar.metrics.tables import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_experiment_arguments(parser)
    parser.add_argument("--system", metavar="NAME", help="the one to tune (the only one, or caar)")
    parser.add_argument("--trials", type=int, metavar="N", help="in all (the config's, or 20)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    require("optuna", "tune")
    from fairseq_caar.experiments.tuning import system_to_tune, tune

    experiment = Experiment(args.config, args.data, args.flags)
    system = system_to_tune(experiment, args.system)
    workspace = Workspace(args.out, find_devices(args.jobs, args.cpu))
    trials = experiment.config.trials if args.trials is None else args.trials
    search = tune(workspace, system, trials, experiment.config.select_on)
    write_json(args.out / "tuning" / f"{system.name}.json", asdict(search))
    best = search.trials[0]
    if best.bleu is None:
        raise InputError(f"every trial failed. Trial {best.number}: {best.problem}")
    if args.json:
        print(json.dumps(asdict(search), indent=2))
        return
    rows = [
        [str(trial.number), "failed" if trial.bleu is None else f"{trial.bleu:.2f}", trial.flags]
        for trial in search.trials
    ]
    notes = [f"Best flags: {best.flags}", f"Its checkpoint: {best.checkpoint}"]
    print(Table(["Trial", f"Validation {search.metric}", "Flags"], rows, notes).to_text())
