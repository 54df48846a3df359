"""Training and measuring the systems of an experiment."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.prose_files import write_text
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.config import Experiment, System, check_known
from fairseq_caar.experiments.devices import CPU, Devices
from fairseq_caar.experiments.length_penalty import best_options
from fairseq_caar.experiments.measurements import (
    CONTRAST,
    CXMI,
    TRANSLATION,
    measure,
    plan_measurement,
)
from fairseq_caar.experiments.scheduling import Steps, run_chains
from fairseq_caar.experiments.sets import (
    Input,
    ParallelSet,
    load_contrastive_set,
    load_parallel_set,
)
from fairseq_caar.experiments.training import Model, obtain_model
from fairseq_caar.experiments.workspace import Unfinished, Workspace, read_json
from fairseq_caar.metrics.catalogue import Settings, build_metrics
from fairseq_caar.metrics.loading import read_terms

logger = logging.getLogger(__name__)


@dataclass
class Run:
    """One system with one seed. The files of another toolkit are numbered from 1 instead.

    Attributes:
        translate: the arguments of `Translator.load` that it is measured with.
        results: by kind of measurement and name of the set.
        problem: why something is missing.
    """

    system: System
    seed: int
    model: Model | None = None
    translate: Mapping[str, Any] = field(default_factory=dict)
    results: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)
    problem: str | None = None

    @property
    def label(self) -> str:
        return (
            f"{self.system.name}, seed {self.seed}" if self.system.is_trained else self.system.name
        )


class Comparison:
    """The chosen systems on the chosen sets. Making one reads and checks all the inputs.

    Args:
        systems: by default, those that stand in a table.
        sets: by default the test sets and the contrastive ones.
    """

    def __init__(
        self, experiment: Experiment, systems: Sequence[str] = (), sets: Sequence[str] = ()
    ) -> None:
        self.experiment, config = experiment, experiment.config
        check_known(systems, experiment.systems, "system")
        check_known(sets, [*config.validation, *config.tests, *config.contrastive], "set")
        self.tables = _tables(experiment.tables, systems)
        names = set(chain(*self.tables.values()))
        self.systems = [system for name, system in experiment.systems.items() if name in names]
        for system in self.systems:
            experiment.check_inputs(system)

        sets = list(dict.fromkeys(sets or [*config.tests, *config.contrastive]))
        if not (sets and names):
            raise InputError(f"{experiment.file.path} needs at least one system and one test set")
        self.is_validation = set(sets) <= config.validation.keys()
        self.parallel = {
            name: load_parallel_set(experiment, name, self.systems)
            for name in sets
            if name not in config.contrastive
        }
        self.contrastive = {
            name: load_contrastive_set(experiment, name)
            for name in sets
            if name in config.contrastive
        }
        self._for_choosing = self._load_choosing_set()
        self._terms = read_terms(config.terms.expanduser()) if config.terms else []
        with experiment.file.blaming("metrics"):
            for name, test in self.parallel.items():
                build_metrics(self.metric_settings(name), test.references, 1)
        self.runs = {system.name: self._runs(system) for system in self.systems}

    def metric_settings(self, set_name: str) -> Settings:
        metrics = [*self.experiment.config.metrics, *(["term_f"] if self._terms else [])]
        return Settings(metrics, self.parallel[set_name].language, terms=self._terms)

    @property
    def unfinished(self) -> list[Run]:
        return [run for run in chain(*self.runs.values()) if run.problem]

    def carry_out(self, workspace: Workspace) -> None:
        """Every system's first seed comes before any second, so that a whole table exists early."""
        runs = [run for run in chain(*zip_longest(*self.runs.values())) if run]
        chains = [self._steps(workspace, run) for run in runs if not run.system.outputs]
        run_chains(chains, workspace.devices or Devices((CPU,), 1))

    def _load_choosing_set(self) -> ParallelSet | None:
        """The first validation set, if any system has several length penalties."""
        choosing = [each for each in self.systems if len(each.searches) > 1 and not each.outputs]
        if not choosing:
            return None
        if not (names := list(self.experiment.config.validation)):
            with self.experiment.file.blaming("validation"):
                raise InputError("has no set to choose lenpen on; add one, or give one lenpen")
        return load_parallel_set(self.experiment, names[0], choosing)

    def _runs(self, system: System) -> list[Run]:
        if not system.outputs:
            return [Run(system, seed) for seed in system.seeds]
        runs = [Run(system, n + 1) for n in range(max(map(len, system.outputs.values())))]
        for name in system.outputs.keys() & self.parallel.keys():
            with self.experiment.file.blaming("systems", system.name, "outputs", name):
                for run, file in zip(runs, system.outputs[name], strict=False):
                    translations = self.parallel[name].read_output(file)
                    run.results[TRANSLATION, name] = {"translations": translations}
        return runs

    def _wanted(self, system: System) -> list[tuple[str, str, Input]]:
        kinds = [TRANSLATION, CXMI] if self.experiment.config.cxmi else [TRANSLATION]
        tests = self.parallel.values()
        wanted = [(kind, test.name, test.inputs[system.name]) for kind in kinds for test in tests]
        return wanted + [(CONTRAST, name, text) for name, text in self.contrastive.items()]

    def _steps(self, workspace: Workspace, run: Run) -> Steps[None]:
        measurements = []
        try:
            run.model = model = yield from obtain_model(workspace, run.system, run.seed)
            options, *others = run.system.searches
            if others and (valid := self._for_choosing):
                options = yield from best_options(workspace, run.system, model, valid, run.label)
            run.translate = options
            measurements = [
                plan_measurement(workspace, model, *wanted, options)
                for wanted in self._wanted(run.system)
            ]
            yield from measure(workspace, model, measurements, run.label)
        except (Unfinished, InputError) as error:
            run.problem = str(error)
        for each in measurements:
            if Path(each.result).exists():
                run.results[each.kind, each.name] = read_json(Path(each.result))
        if workspace.devices:
            folder = workspace.path / "systems" / run.system.name / f"seed{run.seed}"
            _publish(folder, run, list(self.parallel))


def _tables(tables: dict[str, list[str]], chosen: Sequence[str]) -> dict[str, list[str]]:
    """The tables with only the chosen systems, less those that then add nothing to an earlier."""
    if not chosen:
        return tables
    kept: dict[str, list[str]] = {}
    for title, names in tables.items():
        names = [name for name in names if name in chosen]
        if names and not any(set(names) <= set(earlier) for earlier in kept.values()):
            kept[title] = names
    if not set(chosen) <= set(chain(*kept.values())):
        kept["Chosen systems"] = list(dict.fromkeys(chosen))
    return kept


def _publish(folder: Path, run: Run, sets: Sequence[str]) -> None:
    """Put the run's model and translations under its name, in place of those of other settings."""
    model, link = run.model, folder / "model.pt"
    if model is None or link.resolve() != model.checkpoint:
        for stale in [link, *folder.glob("*.txt")]:
            stale.unlink(missing_ok=True)
        if model:
            folder.mkdir(parents=True, exist_ok=True)
            link.symlink_to(model.checkpoint)
    for name in sets:
        if result := run.results.get((TRANSLATION, name)):
            write_text(folder / f"{name}.txt", "".join(f"{t}\n" for t in result["translations"]))
        else:
            (folder / f"{name}.txt").unlink(missing_ok=True)
