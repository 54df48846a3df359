"""Rewrites docs/options.md from the flags that the code declares."""

import argparse
import dataclasses
import html
import importlib
import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fairseq.models import MODEL_REGISTRY

from fairseq_caar import cli
from fairseq_caar.criterions.attention_regularized import AttentionRegularizedConfig
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.models.options import Role, Same, flag
from fairseq_caar.tasks.config import DocumentTranslationConfig

PAGE = Path(__file__).parents[1] / "docs" / "options.md"

_INTRODUCTION = """\
# Options

Every flag that the plugin adds; `make options` writes this page from the code. fairseq's own flags
are in `fairseq-train --help`. For `caar`, a value in parentheses is the default.

[Task](#the-task) · [Criterion](#the-criterion) · [Architectures](#architectures) ·
[`caar`](#caar)"""
_MODEL_DEFAULTS = """\
An unset flag takes its value from the checkpoint that training
[starts from](training.md#starting-from-a-trained-model), else from the architecture. The last
column says what `--warm-start` takes from its checkpoint: always, in which case the flag must not
differ; only from a model of the same method; or never."""
_TAKEN = {Role.SIZE: "always", Role.METHOD: "same method", Role.TRAINING: "never"}


def render() -> str:
    parts = [
        _INTRODUCTION,
        "## The task",
        "`--task document_translation`, in training and in translating.",
        _config_table(DocumentTranslationConfig),
        "## The criterion",
        "`--criterion attention_regularized_cross_entropy`. `--optimizer fused_adam` has the "
        "flags of fairseq's `adam`.",
        _config_table(AttentionRegularizedConfig),
        "## Architectures",
        *_architectures(),
        "## `caar`",
    ]
    for name, summary in cli.COMMANDS.items():
        parts += _command(f"caar {name}", summary, command_parser(name))
    return "\n\n".join(parts) + "\n"


def command_parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"caar {name}")
    importlib.import_module(f"{cli.__name__}.{name}").add_arguments(parser)
    return parser


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        "| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in (header, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _prose(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False)


def _value(value: Any) -> str:
    if isinstance(value, Same):
        return f"as `{flag(value.name)}`"
    if isinstance(value, bool):
        return "on" if value else "off"
    return "" if value is None else str(value)


def _config_table(config: type) -> str:
    """The flags that a config adds to its base. A field without help copies one of fairseq's."""
    own = inspect.get_annotations(config)
    rows = [
        (f"`{flag(field.name)}`", _value(field.default), _prose(field.metadata["help"]))
        for field in dataclasses.fields(config)
        if field.name in own and "help" in field.metadata
    ]
    return _table(("Flag", "Default", "Meaning"), rows)


def _architectures() -> Iterator[str]:
    """Each architecture's own defaults, then a table for each set of them that share flags."""
    models = {
        name: model
        for name, model in sorted(MODEL_REGISTRY.items())
        if issubclass(model, DocumentModel) and model.__module__.startswith("fairseq_caar.")
    }
    yield _MODEL_DEFAULTS
    yield _table(
        ("`--arch`", "Its own defaults"),
        ((f"`{name}`", _own_defaults(model)) for name, model in models.items()),
    )
    owners = defaultdict(list)
    for name, model in models.items():
        for field in dataclasses.fields(getattr(model, "__dataclass")):
            if "role" in (about := field.metadata):
                meaning = about["help"]
                if isinstance(about["fallback"], Same):
                    meaning = meaning.partition(" (default")[0]
                default, taken = _value(about["fallback"]), _TAKEN[about["role"]]
                owners[f"`{flag(field.name)}`", default, _prose(meaning), taken].append(name)
    tables = defaultdict(list)
    for cells, names in owners.items():
        tables[tuple(names)].append(cells)
    transformers = tuple(name for name in models if models[name].backbone == "transformer")
    titles = {tuple(models): "Every architecture", transformers: "Every Transformer"}
    for group in sorted(tables, key=lambda group: (-len(group), group)):
        yield "### " + titles.get(group, ", ".join(f"`{name}`" for name in group))
        yield _table(("Flag", "Default", "Meaning", "`--warm-start`"), tables[group])


def _own_defaults(model: type[DocumentModel]) -> str:
    given = ((name, value) for name, value in model.defaults.items() if value is not None)
    return ", ".join(f"`{flag(name)}` {_value(value)}" for name, value in given)


def _command(title: str, summary: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    steps = [one for one in parser._actions if isinstance(one, argparse._SubParsersAction)]
    for step in steps:
        for choice in step._choices_actions:
            yield from _command(
                f"{title} {choice.dest}", choice.help or "", step.choices[choice.dest]
            )
    if steps:
        return
    yield f"### `{title}`"
    yield f"{_sentence(summary)}."
    positional, optional, *named = parser._action_groups
    general = [*positional._group_actions, *optional._group_actions[1:]]  # the first is --help
    if general:
        yield _action_table("Argument", general)
    for group in named:
        if group.description:
            yield _prose(group.description)
        yield _action_table(_sentence(group.title or ""), group._group_actions)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _action_table(title: str, actions: Iterable[argparse.Action]) -> str:
    return _table((title, "Meaning"), ((_usage(action), _help(action)) for action in actions))


def _usage(action: argparse.Action) -> str:
    """Written here, as argparse's own layout differs between versions of Python."""
    names = action.metavar or "|".join(map(str, action.choices or ())) or action.dest.upper()
    value = names if isinstance(names, str) else " ".join(names)
    if action.nargs in ("+", "*"):
        value += " ..."
    if action.nargs in ("?", "*"):
        value = f"[{value}]"
    usage = f"{', '.join(action.option_strings)} {'' if action.nargs == 0 else value}"
    return f"`{usage.strip()}`"


def _help(action: argparse.Action) -> str:
    text = _prose((action.help or "") % vars(action))
    if action.required and action.option_strings:
        return f"required; {text}" if text else "required"
    return text


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
