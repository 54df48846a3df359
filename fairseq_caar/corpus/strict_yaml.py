"""YAML as plain data, checked against a schema, with the line of every value.

The text is only parsed, never constructed, so no tag can build an object or run code. Nor are
types guessed: the schema converts each value, and Norwegian's `no` stays a language.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from fairseq_caar.corpus.readers.files import read_whole
from fairseq_caar.errors import InputError

Place = tuple[str | int, ...]  # the keys and list indices that lead to a value
Model = TypeVar("Model", bound=pydantic.BaseModel)

_PLAIN_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}
_INTEGER = re.compile(r"0|[1-9][0-9]{0,17}")
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")
_CURES = {
    "missing": "this key is missing; add it",
    "too_short": "is empty; fill it in or remove it",
    "path_type": "should be a path; put it in quotation marks",
    **dict.fromkeys(("list_type", "tuple_type"), "should be a list; start each item with '- '"),
    **dict.fromkeys(("dict_type", "model_type", "dataclass_type"), "should be 'key: value' lines"),
}


class YamlFile:
    """One YAML document. Tags, aliases and repeated keys are refused."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {(): 1}
        self._seen: set[yaml.Node] = set()
        text = read_whole(path)
        try:
            root = yaml.compose(text, yaml.BaseLoader)
            self._data = {} if root is None else self._plain(root, ())
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(
                f"{path}, line {line}: not valid YAML ({error.problem}); indent with spaces, "
                "close all brackets, and quote any value that holds ': '"
            ) from error
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not YAML text; check the path") from error

    def validate(self, schema: type[Model]) -> Model:
        """Convert the data, or raise `InputError` for its first fault."""
        try:
            return schema.model_validate(self._data)
        except pydantic.ValidationError as error:
            # A misspelt key is also a missing one, but the spelling is the cure.
            fault = min(error.errors(), key=lambda fault: fault["type"] not in _UNKNOWN_KEY)
            if fault["type"] in _UNKNOWN_KEY:
                cure = f"unknown key; choose from {', '.join(_keys(schema, fault['loc'][:-1]))}"
            else:
                cure = _CURES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            raise self._error(fault["loc"], cure) from error

    @contextmanager
    def blaming(self, *place: str | int) -> Iterator[None]:
        """Put the file, line and key of one value before the message of any `InputError`."""
        try:
            yield
        except InputError as error:
            raise self._error(place, str(error)) from error

    def _error(self, place: Place, message: str) -> InputError:
        nearest = next(place[:n] for n in range(len(place), -1, -1) if place[:n] in self._lines)
        keys = [key for key in place if isinstance(key, str) and key != "[key]"]
        where = f"{self.path}, line {self._lines[nearest]}"
        return InputError(": ".join([where, *keys[-1:], message]))

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        if node.tag not in _PLAIN_TAGS:
            raise self._error(place, f"the tag {node.tag} is not allowed; write a plain value")
        if node in self._seen:  # nested aliases can expand without bound
            raise self._error(place, "aliases are not allowed; write the value out")
        self._seen.add(node)
        if isinstance(node, yaml.ScalarNode):
            is_integer = node.style is None and _INTEGER.fullmatch(node.value)
            return int(node.value) if is_integer else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._child(item, item, (*place, n)) for n, item in enumerate(node.value)]
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(place, "has a key that is not a name; check its brackets")
            mapping[key.value] = self._child(key, value, (*place, key.value))
        return mapping

    def _child(self, start: yaml.Node, value: yaml.Node, place: Place) -> Any:
        earlier = self._lines.get(place)
        self._lines[place] = start.start_mark.line + 1
        if earlier is not None:
            raise self._error(place, f"already given on line {earlier}; keep one")
        return self._plain(value, place)


def _keys(schema: type[pydantic.BaseModel], place: Place) -> list[str]:
    """The keys that the schema allows at a place."""
    node = root = schema.model_json_schema()
    for step in place:
        if "properties" in node:
            node = node["properties"][step]
        else:
            node = node.get("items") or node["additionalProperties"]
        if "$ref" in node:
            node = root["$defs"][node["$ref"].rpartition("/")[2]]
    return list(node["properties"])
