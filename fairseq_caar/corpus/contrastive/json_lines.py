"""This project's own form of a contrastive set: one JSON object a line."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt

from fairseq_caar.corpus.contrastive.examples import Example
from fairseq_caar.corpus.contrastive.records import Text, validate
from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.corpus.readers.json_text import parse_json
from fairseq_caar.errors import InputError


def _as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


_Context = Annotated[list[str], BeforeValidator(_as_list)]


class _Row(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    source: Text
    correct: Text
    incorrect: Annotated[list[Text], Field(min_length=1), BeforeValidator(_as_list)]
    source_context: _Context = []
    target_context: _Context = []
    phenomenon: str | None = None
    distance: NonNegativeInt | None = None
    document: str | None = None
    id: Any = None


def read_json_lines(path: Path, encoding: str = "utf-8") -> list[Example]:
    return [
        _example(parse_json(line, path, number), f"{path}, line {number}")
        for number, line in enumerate(read_lines(path, encoding), 1)
        if line.strip()
    ]


def format_json_lines(examples: Iterable[Example]) -> str:
    rows = (
        _Row(
            source=example.source,
            correct=example.candidates[0],
            incorrect=list(example.candidates[1:]),
            source_context=list(example.source_context),
            target_context=list(example.target_context),
            phenomenon=example.phenomenon,
            distance=example.distance,
            document=example.document,
        ).model_dump(exclude_defaults=True)
        for example in examples
    )
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _example(value: Any, where: str) -> Example:
    row = validate(_Row, value, where)
    if len(row.target_context) not in (0, len(row.source_context)):
        raise InputError(
            f'{where}: "target_context" has {len(row.target_context)} sentences but '
            f'"source_context" has {len(row.source_context)}; give each its translation'
        )
    return Example(
        row.source,
        (row.correct, *row.incorrect),
        tuple(row.source_context),
        tuple(row.target_context),
        row.phenomenon or None,
        row.distance,
        row.document or None,
    )
