"""fairseq's count of validations without a better score, which it does not save.

It has no hook either: the count lives in attributes of its function `should_stop_early`.
"""

import sys
from collections.abc import Mapping
from typing import Any


def _attributes() -> dict[str, Any]:
    for module in ("__main__", "fairseq_cli.train"):  # the first, under `python -m`
        if function := getattr(sys.modules.get(module), "should_stop_early", None):
            return vars(function)
    return {}


def read_patience() -> dict[str, Any]:
    """`best` and `num_runs`, or nothing before the first validation with `--patience`."""
    return dict(_attributes())


def set_patience(count: Mapping[str, Any]) -> None:
    _attributes().clear()
    _attributes().update(count)
