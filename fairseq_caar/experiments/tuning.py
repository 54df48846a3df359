"""Random search over a system's flags, drawn and recorded by Optuna.

A trial is a training like any other, so one that was cut short carries on from its checkpoint.
"""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL

from fairseq_caar.errors import InputError
from fairseq_caar.experiments.config import Experiment, System, check_known
from fairseq_caar.experiments.digests import digest
from fairseq_caar.experiments.flags import Flags, to_arguments
from fairseq_caar.experiments.scheduling import Steps, run_chains
from fairseq_caar.experiments.schema import Dimension
from fairseq_caar.experiments.training import Model, obtain_model, starting_model, training_settings
from fairseq_caar.experiments.workspace import Unfinished, Workspace, try_lock

logger = logging.getLogger(__name__)

DEFAULT_SPACE = {
    "--caar-kernel-size": Dimension(choices=["1", "3", "5", "7"]),
    "--context-size": Dimension(low=1, high=5, integer=True),
    "--refinement-exponent": Dimension(low=0.25, high=4, log=True),
    "--alignment-weight": Dimension(low=0.01, high=0.5, log=True),
}
_SELECTING: Flags = {
    "--eval-bleu": (),
    "--best-checkpoint-metric": ("bleu",),
    "--maximize-best-checkpoint-metric": (),
}
_MOSES: Flags = {"--eval-tokenized-bleu": (), "--eval-bleu-lowercase": ()}
_FIRST_TRY = "first_try"  # of a trial that repeats a failed one: that one's number


@dataclass(frozen=True)
class Trial:
    """
    Attributes:
        number: in Optuna's study.
        flags: the drawn ones, as a shell takes them.
        bleu: the best of its validations; None if it failed, and `problem` says why.
    """

    number: int
    flags: str
    bleu: float | None
    checkpoint: str | None = None
    command: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Search:
    """
    Attributes:
        study: its name in `storage`.
        trials: the best first, and failed ones last.
    """

    system: str
    metric: str
    storage: str
    study: str
    trials: list[Trial]


def system_to_tune(experiment: Experiment, name: str | None) -> System:
    """The system with its search space, and with the flags that make BLEU select."""
    trained = [name for name, system in experiment.systems.items() if system.is_trained]
    if name is None and len(trained) != 1 and "caar" not in trained:
        raise InputError(f"say which system to tune with --system: {', '.join(trained) or 'none'}")
    name = name or ("caar" if "caar" in trained else trained[0])
    check_known([name], trained, "system to train called")
    system = experiment.systems[name]
    experiment.check_inputs(system)
    moses = experiment.config.select_on == "moses_bleu"
    for flag in system.flags.keys() & {"--disable-validation", *(() if moses else _MOSES)}:
        raise InputError(f"{name} cannot select on {experiment.config.select_on}; remove {flag}")
    flags = {"--eval-bleu-args": ('{"beam": 4}',), **system.flags, **_SELECTING}
    space = dict(system.space or DEFAULT_SPACE)
    if not system.space and system.data and not any(system.data.glob("*.align.*")):
        logger.warning(f"{system.data} has no alignments, so --alignment-weight is not searched")
        del space["--alignment-weight"]
    return replace(system, flags=flags | (_MOSES if moses else {}), space=space, checkpoint="best")


def tune(workspace: Workspace, system: System, trials: int, metric: str) -> Search:
    """Every trial trains with the system's first seed, which also seeds the draws."""
    assert workspace.devices is not None
    if trials < 1:
        raise InputError("--trials must be at least 1")
    folder, seed = workspace.path / "tuning", system.seeds[0]
    if (lock := try_lock(folder)) is None:
        raise InputError(f"another search is running in {workspace.path}; wait for it to end")
    with lock:
        space = {flag: dimension.model_dump() for flag, dimension in system.space.items()}
        settings = training_settings(system, seed, _start(workspace, system, seed))
        name, url = f"{system.name}-{digest([settings, space])}", _open_storage(folder)
        study = optuna.create_study(
            storage=url, study_name=name, direction="maximize", load_if_exists=True
        )
        distributions = {flag: _distribution(system.space[flag]) for flag in sorted(space)}
        results: list[Trial] = []

        def steps(trial: FrozenTrial) -> Steps[None]:
            results.append((yield from _run_trial(workspace, system, study, trial)))

        drawn = _draw(study, distributions, trials, seed)
        run_chains(list(map(steps, drawn)), workspace.devices)
    results.sort(key=lambda trial: (trial.bleu is None, -(trial.bleu or 0), trial.number))
    return Search(system.name, metric, url, name, results)


def _start(workspace: Workspace, system: System, seed: int) -> Model | None:
    found = []

    def steps() -> Steps[None]:
        found.append((yield from starting_model(workspace, system, seed)))

    assert workspace.devices is not None
    try:
        run_chains([steps()], workspace.devices)
    except Unfinished as error:
        raise InputError(f"{system.name} cannot be tuned, as {error}") from error
    return found[0]


def _open_storage(folder: Path) -> str:
    """The tables are made under another name, as Optuna cannot open a half-made database."""

    def url(path: Path) -> str:
        return URL.create("sqlite", database=str(path)).render_as_string()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    path = folder / "optuna.db"
    if not path.exists():
        for leftover in folder.glob("new.db*"):
            leftover.unlink()
        storage = optuna.storages.RDBStorage(url(folder / "new.db"))
        storage.remove_session()
        storage.engine.dispose()
        (folder / "new.db").rename(path)
    return url(path)


def _distribution(dimension: Dimension) -> BaseDistribution:
    if dimension.low is None or dimension.high is None:
        return CategoricalDistribution(dimension.choices)
    if dimension.integer:
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
    return FloatDistribution(dimension.low, dimension.high, dimension.log)


def _draw(
    study: optuna.Study, distributions: dict[str, BaseDistribution], count: int, seed: int
) -> list[FrozenTrial]:
    """The first `count` draws, each as its latest trial. A failed one gets another try."""
    latest: dict[int, FrozenTrial] = {}
    for trial in study.trials:
        if trial.params.keys() == distributions.keys():
            latest[trial.user_attrs.get(_FIRST_TRY, trial.number)] = trial
        elif trial.state is TrialState.RUNNING:  # killed while it was being drawn
            study.tell(trial.number, state=TrialState.FAIL)
    while len(latest) < count:
        # A sampler's state is not stored, so one seed would repeat its draws after a restart.
        study.sampler = optuna.samplers.RandomSampler(int(digest([seed, len(latest)])[:8], 16))
        number = study.ask(distributions).number
        latest[number] = study.get_trials(deepcopy=False)[number]
    chosen = dict(list(latest.items())[:count])
    for number, trial in chosen.items():
        if trial.state is TrialState.FAIL:
            again = optuna.trial.create_trial(
                state=TrialState.RUNNING,
                params=trial.params,
                distributions=distributions,
                user_attrs={_FIRST_TRY: number},
            )
            study.add_trial(again)
            chosen[number] = study.get_trials(deepcopy=False)[-1]
    return list(chosen.values())


def _as_flags(params: Mapping[str, Any]) -> Flags:
    """Real numbers are rounded to four digits. The choices `on` and `off` are for a switch."""
    words = {
        flag: f"{value:.4g}" if isinstance(value, float) else str(value)
        for flag, value in sorted(params.items())
    }
    return {flag: () if word == "on" else (word,) for flag, word in words.items() if word != "off"}


def _run_trial(
    workspace: Workspace, system: System, study: optuna.Study, trial: FrozenTrial
) -> Steps[Trial]:
    drawn = _as_flags(trial.params)
    fixed = {flag: values for flag, values in system.flags.items() if flag not in trial.params}
    variant = replace(system, name=f"trial {trial.number} of {system.name}", flags=fixed | drawn)
    flags = shlex.join(to_arguments(drawn))
    try:
        model = yield from obtain_model(workspace, variant, system.seeds[0])
        if not (curve := model.training["curves"]["valid_bleu"]):
            raise Unfinished("it never validated; check --validate-after-updates")
    except (Unfinished, InputError) as error:
        study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)
        return Trial(trial.number, flags, None, problem=str(error))
    bleu = max(value for _, value in curve)
    if trial.state is TrialState.RUNNING:
        study.tell(trial.number, bleu)
        logger.info(f"Trial {trial.number}: {bleu:.2f} BLEU with {flags}")
    return Trial(trial.number, flags, bleu, str(model.checkpoint), model.training["command"])
