"""Importing this imports fairseq without letting it set up the logging of the whole program."""

import importlib
import logging
import warnings

from fairseq_caar.errors import InputError

# Several of fairseq's modules call basicConfig, which leaves a root logger with a handler alone.
_placeholder = logging.NullHandler()
logging.root.addHandler(_placeholder)
try:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"`torch\.jit\.\w+` is deprecated")  # for fairseq to mend
        warnings.simplefilter("ignore", SyntaxWarning)  # likewise
        importlib.import_module("fairseq")
except ModuleNotFoundError as error:
    if error.name != "fairseq":
        raise
    raise InputError(
        "fairseq is not installed; on Python 3.10 run `conda install -c conda-forge fairseq`, "
        "and on later versions `pip install fairseq-fixed`"
    ) from error
finally:
    logging.root.removeHandler(_placeholder)
