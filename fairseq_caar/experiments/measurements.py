"""Having a model measured: all that is missing by one process, and each result stored by itself."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fairseq_caar.experiments.digests import digest
from fairseq_caar.experiments.scheduling import Job, Steps
from fairseq_caar.experiments.sets import Input
from fairseq_caar.experiments.training import Model
from fairseq_caar.experiments.workspace import Unfinished, Workspace, write_json

TRANSLATION, CXMI, CONTRAST = "translation", "cxmi", "contrast"

_AFFECT_SCORING = ("context_size", "context_side", "domain", "compute_dtype")


@dataclass(frozen=True)
class Measurement:
    """
    Attributes:
        name: of the set.
        location: see `Input`.
        options: arguments of `Translator.load`.
        result: the JSON file to write.
    """

    kind: str
    name: str
    location: dict[str, Any]
    options: dict[str, Any]
    result: str


def plan_measurement(
    workspace: Workspace,
    model: Model,
    kind: str,
    name: str,
    text: Input,
    options: Mapping[str, Any],
) -> Measurement:
    used = {key: v for key, v in options.items() if kind == TRANSLATION or key in _AFFECT_SCORING}
    result = _folder(workspace, model) / f"{kind}-{digest([text.digest, used])}.json"
    return Measurement(kind, name, text.location, used, str(result))


def measure(
    workspace: Workspace, model: Model, measurements: Sequence[Measurement], label: str
) -> Steps[None]:
    def missing() -> list[Measurement]:
        return [each for each in measurements if not Path(each.result).exists()]

    if not missing():
        return
    folder = _folder(workspace, model)
    with (yield from workspace.claim(folder)) as lock:
        if not (wanted := missing()):
            return
        if not model.checkpoint.exists():
            raise Unfinished(f"{model.checkpoint} is gone; delete its folder to train it again")
        request = {"checkpoint": str(model.checkpoint), "measurements": list(map(asdict, wanted))}
        path = folder / f"request-{digest(request)}.json"
        write_json(path, request)
        command = [sys.executable, "-m", f"{__package__}.measuring", str(path)]
        names = ", ".join(dict.fromkeys(each.name for each in wanted))
        job = Job(f"Measuring {label}, on {names}", command, folder / "measure.log", lock)
        yield from workspace.run(job)


def _folder(workspace: Workspace, model: Model) -> Path:
    return workspace.path / "measurements" / model.digest
