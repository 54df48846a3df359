"""What a split offers, or a model reads, beside the text: tags, domains and sentence vectors."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairseq_caar.errors import InputError

# The kinds of signal, which are also their names in `Batch.annotations`.
TAGS = "tags"  # a label for each source token
DOMAIN = "domain"  # a label for each sentence
VECTORS = "vectors"  # a language model's vector for each source sentence

NO_LABEL = 0  # the named labels count from 1


@dataclass(frozen=True)
class VectorSource:
    """A language model.

    Attributes:
        probe: the start of its vector for a fixed sentence. That tells it from another model of the
            same name, and knows it under another name.
    """

    name: str
    width: int
    probe: Sequence[float]

    def matches(self, other: "VectorSource") -> bool:
        return self.width == other.width and np.allclose(self.probe, other.probe, 0.01, 0.01)


@dataclass(frozen=True)
class Signals:
    """
    Attributes:
        labels: the names of the `TAGS` and of the `DOMAIN`s, in the order of their ids.
        tagger: the spaCy pipeline behind the tags; None if they came from files.
    """

    labels: Mapping[str, list[str]] = dataclasses.field(default_factory=dict)
    tagger: str | None = None
    language_model: VectorSource | None = None

    @property
    def kinds(self) -> list[str]:
        return [*self.labels, *([VECTORS] if self.language_model else [])]

    def only(self, kinds: Collection[str]) -> "Signals":
        return Signals(
            {kind: names for kind, names in self.labels.items() if kind in kinds},
            self.tagger if TAGS in kinds else None,
            self.language_model if VECTORS in kinds else None,
        )

    def extended(self, other: "Signals") -> "Signals":
        """With what `other` has besides. Labels keep their ids; the tools are `other`'s."""
        ours, theirs = self.language_model, other.language_model
        if ours and theirs and not ours.matches(theirs):
            raise InputError(
                f"the vectors of {theirs.name} cannot stand in for those of {ours.name}; use one "
                "language model throughout, as `caar prepare --like CHECKPOINT` does"
            )
        labels = dict(self.labels)
        for kind, names in other.labels.items():
            labels[kind] = list(dict.fromkeys([*labels.get(kind, ()), *names]))
        return Signals(labels, (other if TAGS in other.labels else self).tagger, theirs or ours)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Signals":
        model = stored.get("language_model")
        labels, tagger = dict(stored.get("labels", {})), stored.get("tagger")
        return cls(
            {kind: list(map(str, names)) for kind, names in labels.items()},
            None if tagger is None else str(tagger),
            VectorSource(str(model["name"]), int(model["width"]), list(map(float, model["probe"])))
            if model
            else None,
        )
