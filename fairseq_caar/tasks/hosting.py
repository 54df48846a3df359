"""What the plugin needs of the process that hosts it."""

import gc
import sys
from pathlib import Path
from types import TracebackType

import fairseq

import fairseq_caar
from fairseq_caar.checkpoints.loading import allow_fairseq_types
from fairseq_caar.compute.process import tune_process
from fairseq_caar.errors import InputError


def join_fairseq() -> None:
    tune_process()
    allow_fairseq_types()
    _answer_to_user_dir()
    if Path(sys.argv[0]).name.startswith("fairseq-") or "fairseq_cli" in sys.argv[0]:
        _report_input_errors_plainly()
        gc.freeze()  # a collection would walk all that torch and fairseq have imported


def _answer_to_user_dir() -> None:
    """Let `--user-dir fairseq_caar` work in a process that has imported the package already.

    fairseq looks for it in the working folder, where it may find a clone, and then beside itself.
    It compares that path with ours without normalising it.
    """
    beside_fairseq = Path(fairseq.__file__).parent / ".." / fairseq_caar.__name__
    if beside_fairseq.exists() and beside_fairseq.samefile(fairseq_caar.__path__[0]):
        fairseq_caar.__path__.append(str(beside_fairseq))
    clone = Path(fairseq_caar.__name__).absolute()
    if (clone / fairseq_caar.__name__ / "__init__.py").is_file():
        fairseq_caar.__path__.append(str(clone))


def _report_input_errors_plainly() -> None:
    """In fairseq's commands, show the message of an `InputError` without a traceback."""
    usual = sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, InputError):
            print(f"error: {error}", file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report
