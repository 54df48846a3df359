"""Markdown in which names, sentences and commands stay text."""

import re
from collections.abc import Sequence

from tabulate import tabulate

# An underscore inside a word marks nothing up, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$!]|(?<![^\W_])_|_(?![^\W_])")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def table(header: Sequence[str], rows: Sequence[Sequence[str]], aligned: bool = True) -> str:
    """
    Args:
        aligned: pad the columns, which does not suit long cells.
    """
    header, *rows = ([escape(cell) for cell in row] for row in (header, *rows))
    if aligned:
        return tabulate(rows, header, "github", disable_numparse=True)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def code(text: str) -> str:
    """An indented block, which nothing in it can close."""
    return "\n".join(f"    {line}" for line in text.splitlines())
