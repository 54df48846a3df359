"""Giving each model the length penalty that suits it, so that none loses BLEU for brevity alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairseq_caar.experiments.config import System
from fairseq_caar.experiments.measurements import TRANSLATION, measure, plan_measurement
from fairseq_caar.experiments.scheduling import Steps
from fairseq_caar.experiments.sets import ParallelSet
from fairseq_caar.experiments.training import Model
from fairseq_caar.experiments.workspace import Workspace, read_json
from fairseq_caar.metrics.catalogue import Settings, bleu_scorer


def best_options(
    workspace: Workspace, system: System, model: Model, validation: ParallelSet, label: str
) -> Steps[Mapping[str, Any]]:
    """The one of `system.searches` with the best BLEU on `validation`; of equals, the first."""
    text, name = validation.inputs[system.name], validation.name
    tries = [
        plan_measurement(workspace, model, TRANSLATION, name, text, options)
        for options in system.searches
    ]
    yield from measure(workspace, model, tries, label)
    scorer = bleu_scorer(Settings(language=validation.language))
    outputs = (read_json(Path(each.result))["translations"] for each in tries)
    scores = [scorer.corpus_score(output, [validation.references]).score for output in outputs]
    return system.searches[scores.index(max(scores))]
