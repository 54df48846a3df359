"""The places where jobs can run, found without importing torch."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from joblib import cpu_count

from fairseq_caar.errors import InputError

CPU = ""  # as a value of CUDA_VISIBLE_DEVICES

_IDLE_SHARE = 0.1  # of a GPU's memory; a desktop takes some of it


@dataclass(frozen=True)
class Devices:
    """
    Attributes:
        slots: one for each job that may run at once: a GPU's name, or `CPU`.
        threads: each slot's share of the processor.
    """

    slots: tuple[str, ...]
    threads: int

    @property
    def gpus(self) -> int:
        return len(set(self.slots) - {CPU})


def find_devices(jobs: int | None = None, cpu: bool = False) -> Devices:
    """By default a job for each free GPU, or one on the CPU. More jobs than GPUs share them."""
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be at least 1")
    names = ([] if cpu else _free_gpus()) or [CPU]
    slots = tuple(names[job % len(names)] for job in range(jobs or len(names)))
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(allowed) if allowed.isdecimal() else cpu_count(only_physical_cores=True)
    return Devices(slots, max(1, threads // len(slots)))


def _free_gpus() -> list[str]:
    """Those of CUDA_VISIBLE_DEVICES, which a user or a cluster set aside, else the idle ones."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = [name.strip() for name in visible.split(",")]
        return [name for name in names if name.isdecimal() or name.startswith(("GPU-", "MIG-"))]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["--query-gpu=uuid,memory.used,memory.total", "--format=csv,noheader,nounits"]
    answer = subprocess.run(["nvidia-smi", *query], capture_output=True, text=True)
    if answer.returncode:  # the tool without a driver or a card
        return []
    gpus = [line.split(", ") for line in answer.stdout.splitlines() if line.startswith("GPU-")]
    free = [
        name
        for name, used, total in gpus
        if not (used + total).isdecimal() or int(used) < _IDLE_SHARE * int(total)
    ]
    if gpus and not free:
        raise InputError(
            "every GPU is in use; wait, name those to share in CUDA_VISIBLE_DEVICES, or add --cpu"
        )
    return free
