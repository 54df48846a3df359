"""The flags of the subcommands that load a checkpoint."""

import argparse
import gc
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairseq_caar.translator import Translator

MODEL_OPTIONS = (
    "context_size",
    "context_side",
    "compute_dtype",
    "device",
    "domain",
    "tagger",
    "language_model",
)
_SEARCH_OPTIONS = ("beam", "lenpen", "batch_size", "max_tokens", "search_workers")


def add_model_options(
    group: argparse._ActionsContainer,
    dtypes: Sequence[str] = ("auto", "fp32", "bf16"),
    dtype: str | None = None,
) -> None:
    """
    Args:
        dtypes, dtype: the choices of `--compute-dtype`, and its default if that is not `auto`.
    """
    add = group.add_argument
    add("--context-size", type=int, metavar="K", help="earlier sentences to see (as in training)")
    add("--context-side", choices=("source", "both"), help="(as in training)")
    add("--compute-dtype", choices=dtypes, default=dtype, help=f"({dtype or 'auto'})")
    add("--device", help="such as cpu or cuda:1 (the GPU, if there is one)")
    add("--domain", metavar="NAME", help="of all the text, for a model that uses one (none)")
    add("--tagger", metavar="PIPELINE", help="spaCy's, by name or folder (as in training)")
    add("--language-model", metavar="NAME", help="by name or folder (as in training)")


def given(args: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := vars(args).get(name)) is not None}


def load_translator(paths: Path | str | Sequence[Path], args: argparse.Namespace) -> "Translator":
    from fairseq_caar.translator import Translator  # here, so that --help does not wait for torch

    gc.freeze()  # a collection would walk all that torch and fairseq have imported
    return Translator.load(paths, **given(args, MODEL_OPTIONS + _SEARCH_OPTIONS))
