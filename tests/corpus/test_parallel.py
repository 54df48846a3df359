"""The workers of `caar prepare`."""

import subprocess
import sys

GROWING = """
import os, time
from fairseq_caar.corpus.prepare.parallel import ordered_map

def grow(job):
    vars(os).setdefault("hoard", []).append(b"x" * 320_000_000 if hasattr(os, "used") else b"")
    os.used = time.sleep(1.1)
    return job.start, os.getpid()

starts, workers = zip(*ordered_map(grow, (range(n, n + 30_000) for n in range(8)), 2))
print(*starts, len(set(workers)) > 2)
"""


def test_a_worker_that_grows_is_replaced_without_a_warning_or_a_loss():
    done = subprocess.run([sys.executable, "-c", GROWING], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0 1 2 3 4 5 6 7 True\n", "")
