"""How often a model prefers the right translation, with its own context and under the controls."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_caar.analysis.contrast.controls import (
    CONTEXT,
    LABELS,
    NO_CONTEXT,
    OTHER_CONTEXT,
    document_numbers,
    sum_by_document,
    with_other_context,
    without_context,
)
from fairseq_caar.analysis.contrast.scoring import Score
from fairseq_caar.corpus.contrastive import ContrastiveSet, Example
from fairseq_caar.metrics.accuracy import Accuracy
from fairseq_caar.metrics.base import mean_of
from fairseq_caar.metrics.significance import Bootstrap, estimate
from fairseq_caar.metrics.tables import Table, number

Scorer = Callable[[Sequence[Example]], Sequence[Sequence[Score]]]

_FARTHEST = 3  # greater distances share a row, as in ContraPro's evaluation


@dataclass(frozen=True)
class ContrastReport:
    """
    Attributes:
        margins: under `context` and each control, by how much each example's right translation
            outscores its best wrong one. The examples are those of `sets` in turn.
        per_token: whether scores were divided by their lengths.
    """

    sets: Sequence[ContrastiveSet]
    margins: Mapping[str, np.ndarray]
    bootstrap: Bootstrap
    per_token: bool = False

    @property
    def examples(self) -> list[Example]:
        return [example for test in self.sets for example in test.examples]

    @property
    def documents(self) -> np.ndarray:
        """A number for each example; those that share one are resampled together."""
        each = [document_numbers(test.examples) for test in self.sets]
        offsets = np.cumsum([0, *(numbers.max() + 1 for numbers in each[:-1])])
        return np.concatenate([own + offset for own, offset in zip(each, offsets, strict=True)])

    def right(self, condition: str = CONTEXT) -> np.ndarray:
        """Whether each example was answered right. A tie is wrong."""
        return self.margins[condition] > 0

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy.of(self.right())

    def p_values(self, others: Sequence[np.ndarray]) -> list[float | None]:
        """The paired permutation test of `right()` against others, such as another model's."""
        documents, ones = self.documents, np.ones(len(self.right()))
        counts = [sum_by_document(documents, right, ones) for right in (self.right(), *others)]
        return [
            found.p_value for found in estimate(counts, mean_of, self.bootstrap, permute=True)[1:]
        ]

    def breakdowns(self) -> dict[str, dict[str, list[int]]]:
        """The examples of each set, phenomenon and distance. Unknown ones are in no group."""
        examples = self.examples
        labels: dict[str, Sequence[str | None]] = {
            "set": [Path(test.name).name for test in self.sets for _ in test.examples],
            "phenomenon": [example.phenomenon for example in examples],
            "distance": [_distance_label(example.distance) for example in examples],
        }
        breakdowns = {}
        for name, own in labels.items():
            groups = defaultdict(list)
            for row, label in enumerate(own):
                if label is not None:
                    groups[label].append(row)
            breakdowns[name] = dict(sorted(groups.items()))
        return breakdowns

    def to_json(self) -> dict[str, Any]:
        overall = self._json(slice(None))
        for control, p_value in self._control_p_values().items():
            overall["controls"][control]["p_value"] = p_value
        overall["excluded"] = sum(test.excluded for test in self.sets)
        for name, groups in self.breakdowns().items():
            overall[f"by_{name}"] = [
                {name: label, **self._json(rows)} for label, rows in groups.items()
            ]
        return overall | {"signature": self._signature}

    def tables(self, decimals: int | None = None) -> list[Table]:
        def cell(condition: str, rows: slice | list[int]) -> str:
            accuracy = Accuracy.of(self.right(condition)[rows])
            value, low, high = (
                number(100 * share, 1 if decimals is None else decimals)
                for share in (accuracy.value, *accuracy.interval)
            )
            return f"{value} [{low}, {high}]"

        p_values = {c: f"{p:.4f}" for c, p in self._control_p_values().items() if p is not None}
        size = str(len(self.right()))
        rows = [
            [LABELS[c], size, cell(c, slice(None)), str((margins == 0).sum()), p_values.get(c, "")]
            for c, margins in self.margins.items()
        ]
        notes = ["Accuracy in percent, with its 95% interval; a tie counts as wrong"]
        if p_values:
            notes.append("p: against the own context")
        if excluded := sum(test.excluded for test in self.sets):
            notes.append(f"Left out {excluded} examples that occur in the training data")
        header = ["Condition", "Examples", "Accuracy", "Ties", "p"]
        tables = [Table(header, rows, [*notes, self._signature])]
        for name, groups in self.breakdowns().items():
            if len(groups) > 1:
                header = [name.capitalize(), "Examples", *(LABELS[c] for c in self.margins)]
                rows = [
                    [label, str(len(own)), *(cell(c, own) for c in self.margins)]
                    for label, own in groups.items()
                ]
                tables.append(Table(header, rows))
        return tables

    @property
    def _controls(self) -> list[str]:
        return [condition for condition in self.margins if condition != CONTEXT]

    @property
    def _signature(self) -> str:
        return f"score:{'mean' if self.per_token else 'sum'}|ci:wilson|{self.bootstrap.signature}"

    def _control_p_values(self) -> dict[str, float | None]:
        answers = [self.right(control) for control in self._controls]
        return dict(zip(self._controls, self.p_values(answers), strict=True)) if answers else {}

    def _json(self, rows: slice | list[int]) -> dict[str, Any]:
        def entry(condition: str) -> dict[str, Any]:
            ties = int((self.margins[condition][rows] == 0).sum())
            return Accuracy.of(self.right(condition)[rows]).to_json() | {"ties": ties}

        return entry(CONTEXT) | {"controls": {c: entry(c) for c in self._controls}}


def evaluate(
    scorer: Scorer,
    sets: Sequence[ContrastiveSet],
    *,
    controls: bool = True,
    per_token: bool = False,
    bootstrap: Bootstrap | None = None,
) -> ContrastReport:
    """Score every example of the sets.

    Args:
        scorer: such as a `ModelScorer`.
        per_token: compare the mean log-probabilities of the candidates, not their sums.
        bootstrap: its seed also draws the other documents.
    """
    bootstrap = replace(bootstrap or Bootstrap(), whole_documents=True)
    examples = [example for test in sets for example in test.examples]
    conditions = {CONTEXT: examples}
    if controls:
        conditions[NO_CONTEXT] = without_context(examples)
        swapped = [with_other_context(test.examples, bootstrap.seed) for test in sets]
        if all(swapped):
            conditions[OTHER_CONTEXT] = [example for own in swapped for example in own or ()]
    margins = {
        condition: np.array([_margin(scores, per_token) for scores in scorer(changed)])
        for condition, changed in conditions.items()
    }
    return ContrastReport(sets, margins, bootstrap, per_token)


def _margin(scores: Sequence[Score], per_token: bool) -> float:
    right, *wrong = (total / tokens if per_token else total for total, tokens in scores)
    return right - max(wrong)


def _distance_label(distance: int | None) -> str | None:
    if distance is None:
        return None
    return f">{_FARTHEST}" if distance > _FARTHEST else str(distance)
