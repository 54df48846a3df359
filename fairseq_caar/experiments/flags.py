"""The flags of `fairseq-train` as a mapping, in which a later value replaces an earlier one."""

import re
import shlex

from fairseq_caar.errors import InputError

Flags = dict[str, tuple[str, ...]]

_FLAG = re.compile(r"--?[A-Za-z][\w-]*(?:=.*)?", re.DOTALL)
_NOT_OURS_TO_RESUME = (
    "would keep an interrupted run from carrying on; use start: to continue a model"
)
_RESERVED = {
    "--seed": "is set by seeds:",
    "--warm-start": "is set by start:",
    **dict.fromkeys(
        ("--save-dir", "--user-dir", "--task", "--log-format", "--checkpoint-suffix"),
        "is set for each run; leave it out",
    ),
    **dict.fromkeys(
        ("-s", "-t", "--source-lang", "--target-lang"), "comes from the data folder; leave it out"
    ),
    **dict.fromkeys(("--no-save", "--no-last-checkpoints"), "would leave no model; leave it out"),
    **dict.fromkeys(
        (
            *("--restore-file", "--continue-once", "--no-save-optimizer-state"),
            *(f"--reset-{part}" for part in ("optimizer", "lr-scheduler", "meters", "dataloader")),
        ),
        _NOT_OURS_TO_RESUME,
    ),
}
_COUNTS = ("--distributed-world-size", "--max-update", "--max-epoch", "--max-tokens")


def parse_flags(text: str) -> Flags:
    """Split as a shell would, with nothing expanded. Flags that a run sets itself are refused."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"{str(error).lower()}; write flags as in a shell") from error
    flags: Flags = {}
    name = None
    for word in words:
        if _FLAG.fullmatch(word):
            name, *values = word.split("=", 1)
            if name in _RESERVED:
                raise InputError(f"{name} {_RESERVED[name]}")
            flags[name] = tuple(values)
        elif name is None or word.startswith(("#", "–", "—", "“", "‘")):
            raise InputError(
                f"{word!r} is neither a flag nor its value; write `--name value`, with plain "
                "hyphens and quotation marks, and put comments above the key"
            )
        else:
            flags[name] += (word,)
    for name in _COUNTS:
        if name in flags and not " ".join(flags[name]).isdecimal():
            raise InputError(f"{name} needs one whole number")
    return flags


def to_arguments(flags: Flags) -> list[str]:
    return [word for name, values in flags.items() for word in (name, *values)]


def limit_of(flags: Flags, name: str) -> str:
    """The value of a flag such as `--max-update`; empty if fairseq would read it as no limit."""
    value = value_of(flags, name)
    return "" if value in ("0", "-1") else value


def value_of(flags: Flags, name: str, default: str = "") -> str:
    return " ".join(flags.get(name, ())) or default
