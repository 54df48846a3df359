"""An experiment: its config file, with every system's settings worked out and checked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.strict_yaml import YamlFile
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.flags import Flags, limit_of, parse_flags
from fairseq_caar.experiments.schema import ConfigFile, Dimension, SystemEntry
from fairseq_caar.metrics.catalogue import METRICS

_LONGEST_NAME = 200  # bytes, as a name becomes that of a file
_STOPS = ("--max-epoch", "--max-update", "--patience", "--stop-time-hours")
_OF_TRAINING = {"flags", "checkpoint", "space", "like", "start", "start_seed", "seeds"}


@dataclass(frozen=True)
class System:
    """One row of a table: a model to train, a trained `model`, or another toolkit's `outputs`.

    Attributes:
        start: the system or the checkpoint that training continues.
        same_seed: continue that system's run with the same seed, and not its first.
        translate: arguments of `Translator.load`, but with a list for `lenpen`.
        outputs: by test set, a file for each run.
    """

    name: str
    data: Path | None = None
    flags: Flags = field(default_factory=dict)
    seeds: Sequence[int] = (1,)
    start: "System | Path | None" = None
    same_seed: bool = False
    checkpoint: str = "best"
    translate: Mapping[str, Any] = field(default_factory=dict)
    space: Mapping[str, Dimension] = field(default_factory=dict)
    model: Path | None = None
    outputs: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def is_trained(self) -> bool:
        return self.model is None and not self.outputs

    @property
    def searches(self) -> list[Mapping[str, Any]]:
        """The arguments of `Translator.load`, once for each length penalty to choose from."""
        penalties = dict.fromkeys(self.translate.get("lenpen", ()))
        return [{**self.translate, "lenpen": value} for value in penalties] or [self.translate]


class Experiment:
    """
    Args:
        data: replaces the data folder at the top of the file.
        flags: come after every system's own.

    Attributes:
        tables: the names of each table's systems. The first is its baseline.
    """

    def __init__(self, path: Path, data: Path | None = None, flags: str = "") -> None:
        self.file = YamlFile(path)
        self.config = config = self.file.validate(ConfigFile)
        self._check_names()
        self._last_flags = parse_flags(flags)
        self._shared = self._inherit(System(""), config)
        if data:
            self._shared = replace(self._shared, data=data)
        self._resolved: dict[str, System] = {}
        self.systems = {name: self._system(name, ()) for name in config.systems}
        self.tables = config.tables or {"Results": list(self.systems)}
        for title, names in self.tables.items():
            with self.file.blaming("tables", title):
                check_known(names, self.systems, "system")
                _check_distinct(names)
        with self.file.blaming("metrics"):
            check_known(config.metrics, METRICS, "metric")

    def check_inputs(self, system: System) -> None:
        """Refuse now what would otherwise fail only when the system's turn has come."""
        with self.file.blaming("systems", system.name):
            if system.is_trained and system.data is None:
                raise InputError("has no data folder; add data: to it or to the top of the file")
            if system.is_trained and not system.data.is_dir():  # type: ignore[union-attr]
                raise InputError(f"{system.data} is not a folder; make it with `caar prepare`")
            if system.is_trained and not any(limit_of(system.flags, flag) for flag in _STOPS):
                raise InputError(f"would train for ever; add one of {', '.join(_STOPS)} to flags")
            if system.model and not system.model.is_file():
                raise InputError(f"{system.model} is not a file; give a checkpoint")
            if isinstance(system.start, Path) and not system.start.is_file():
                raise InputError(
                    f"it starts from {system.start}, which is neither a system nor a checkpoint; "
                    f"the systems are {', '.join(self.systems)}"
                )
        if isinstance(system.start, System):
            self.check_inputs(system.start)

    def _check_names(self) -> None:
        sets: list[str] = []
        for section in ("systems", "validation", "tests", "contrastive"):
            for name in getattr(self.config, section):
                with self.file.blaming(section, name):
                    fits = 0 < len(name.encode()) <= _LONGEST_NAME and name.isprintable()
                    if not fits or "/" in name or name.startswith("."):
                        raise InputError("must do as a file name: short, no / and no leading dot")
                    if section != "systems":
                        sets.append(name)
                        _check_distinct(sets)

    def _system(self, name: str, waiting: tuple[str, ...]) -> System:
        """
        Args:
            waiting: the systems whose `like` or `start` has led to this one.
        """
        if name in self._resolved:
            return self._resolved[name]
        entry, place = self.config.systems[name], ("systems", name)
        with self.file.blaming(*place):
            if name in waiting:
                raise InputError(f"depends on itself: {' → '.join([*waiting, name])}")
            self._check_entry(entry)
        waiting += (name,)
        parent = self._system(entry.like, waiting) if entry.like else self._shared
        system = self._inherit(parent, entry, *place)
        changes: dict[str, Any] = {"name": name, "flags": system.flags | self._last_flags}
        changes |= {"seeds": entry.seeds or self.config.seeds, "outputs": entry.outputs}
        if entry.start in self.config.systems:
            start = self._system(entry.start, waiting)
            if start.outputs:
                with self.file.blaming(*place, "start"):
                    raise InputError(f"{start.name} has only outputs; name a system with a model")
            changes["start"] = start
        elif entry.start is not None:
            changes["start"] = Path(entry.start).expanduser() if entry.start else None
        if "start_seed" in entry.model_fields_set:
            changes["same_seed"] = entry.start_seed == "same"
        if entry.model:
            changes |= {"model": entry.model.expanduser(), "seeds": (1,)}
        self._resolved[name] = replace(system, **changes)
        return self._resolved[name]

    def _check_entry(self, entry: SystemEntry) -> None:
        given = entry.model_fields_set
        spare = given - {"outputs"} if entry.outputs else given & _OF_TRAINING
        if spare and (entry.outputs or entry.model):
            kind = "outputs" if entry.outputs else "model"
            raise InputError(f"{min(spare)} has no use beside {kind}; remove one of them")
        check_known(entry.outputs, [*self.config.validation, *self.config.tests], "test set")
        if entry.like:
            check_known([entry.like], self.config.systems, "system")
            other = self.config.systems[entry.like]
            if other.model or other.outputs:
                raise InputError(f"{entry.like} is not trained here; use start: to continue it")

    def _inherit(self, parent: System, entry: ConfigFile | SystemEntry, *place: str) -> System:
        with self.file.blaming(*place, "flags"):
            flags = parse_flags(entry.flags)
        with self.file.blaming(*place, "seeds"):
            _check_distinct(entry.seeds or ())
        for name in entry.space:
            with self.file.blaming(*place, "space", name):
                if list(parse_flags(f"{name} 1").items()) != [(name, ("1",))]:
                    raise InputError("should be one flag of fairseq-train, such as --dropout")
        given = entry.model_fields_set
        return replace(
            parent,
            data=entry.data.expanduser() if entry.data else parent.data,
            flags=parent.flags | flags,
            checkpoint=entry.checkpoint if "checkpoint" in given else parent.checkpoint,
            translate={**parent.translate, **entry.translate.model_dump(exclude_none=True)},
            space=entry.space or parent.space,
        )


def check_known(names: Iterable[str], known: Iterable[str], kind: str) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise InputError(f"there is no {kind} {name!r}; choose from {', '.join(known)}")


def _check_distinct(values: Sequence[object]) -> None:
    for place, value in enumerate(values):
        if value in values[:place]:
            raise InputError(f"{value} is given twice; keep one")
