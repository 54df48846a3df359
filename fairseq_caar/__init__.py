"""Document-level machine translation as a fairseq plugin."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairseq_caar.translator import Translator

__all__ = ["Translator"]


def __getattr__(name: str) -> Any:
    # Lazy, so that the text-only commands start without torch and fairseq.
    if name == "Translator":
        from fairseq_caar.translator import Translator

        return Translator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _fairseq_is_loading_plugins() -> bool:
    loader = getattr(sys.modules.get("fairseq.utils"), "import_user_module", None)
    return hasattr(loader, "memo")  # which its first --user-dir creates


# Beside a clone named fairseq_caar, `--user-dir fairseq_caar` means the clone. fairseq then imports
# the installed package, but looks for tasks/ in the clone's root, and would register nothing.
if _fairseq_is_loading_plugins():
    importlib.import_module("fairseq_caar.tasks")
