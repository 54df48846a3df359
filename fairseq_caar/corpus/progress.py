"""Progress on standard error: a bar on a terminal, and a line now and then in a log file."""

import sys
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from tqdm import tqdm

BAR_DELAY_SECONDS = 2
LOG_INTERVAL_SECONDS = 10

_latest: WeakValueDictionary[str, tqdm] = WeakValueDictionary()


def progress(
    what: str,
    unit: str,
    items: Iterable | None = None,
    total: int | None = None,
    hidden: bool = False,
) -> tqdm:
    """Iterate over it, or use it as a context and call `update`.

    A short job shows nothing, and neither does a part of a job of the same name.
    """
    outer = _latest.get(what)
    hidden = hidden or (outer is not None and not outer.disable)  # closing disables it
    options = {"desc": what, "unit": f" {unit}", "total": total, "disable": hidden}
    options |= {"leave": False, "miniters": 1}
    if sys.stderr.isatty():
        bar = _Bar(items, delay=BAR_DELAY_SECONDS, **options)
    else:
        seconds = LOG_INTERVAL_SECONDS
        bar = _Lines(items, delay=seconds, mininterval=seconds, ncols=0, **options)
    if not hidden:
        _latest[what] = bar
    return bar


class _Bar(tqdm):
    monitor_interval = 0  # no thread, which would make a later fork unsafe


class _Lines(_Bar):
    def display(self, msg: str | None = None, pos: Any = None) -> bool:
        if msg is None:  # anything else is to wipe a bar
            print(self, file=sys.stderr, flush=True)
        return False
