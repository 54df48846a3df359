"""Optional dependencies."""

import importlib
from types import ModuleType

from fairseq_caar.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it.

    Its package on PyPI must have the module's name. That command is given too, as whoever installed
    a wheel or a git URL has no checkout.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name or module} is not installed; run `pip install {module}`, "
            f'or `pip install ".[{extra}]"` in the fairseq_caar checkout'
        ) from error
