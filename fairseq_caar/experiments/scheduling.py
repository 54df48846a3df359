"""Running many chains of commands side by side, on the devices that there are.

A chain is a generator. It yields a `Job` and is sent that job's exit status, or it yields None to
say that it must wait. Earlier chains go first.
"""

import logging
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

from fairseq_caar.experiments.devices import CPU, Devices

logger = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Job:
    """
    Attributes:
        log: receives the command and its output, after what it holds already.
        lock: the process inherits it, and so keeps its folder locked even if it outlives us.
        gpus: how many different ones it needs, where there are any.
    """

    label: str
    command: Sequence[str]
    log: Path
    lock: IO[Any]
    gpus: int = 1


Steps = Generator[Job | None, int | None, T]


@dataclass(eq=False)
class _Chain:
    steps: Steps[None]
    job: Job | None = None
    process: subprocess.Popen | None = None
    slots: list[str] = field(default_factory=list)
    is_over: bool = False

    def advance(self, status: int | None = None) -> None:
        self.process, self.slots = None, []
        try:
            self.job = self.steps.send(status)
        except StopIteration:
            self.job, self.is_over = None, True


def run_chains(all_steps: Sequence[Steps[None]], devices: Devices) -> None:
    """Return when all have ended. Ctrl-C and SIGTERM end the running jobs too."""
    chains, free = list(map(_Chain, all_steps)), list(devices.slots)
    try:
        with _exit_on_sigterm():
            while chains:
                for chain in chains:
                    if chain.process and (status := chain.process.poll()) is not None:
                        free += chain.slots
                        chain.advance(status)
                _fill(chains, free, devices.threads)
                if chains := [chain for chain in chains if not chain.is_over]:
                    time.sleep(_POLL_SECONDS)
    finally:
        _stop(chains)


def _fill(chains: Sequence[_Chain], free: list[str], threads: int) -> None:
    for chain in chains:
        if not free:
            return
        if chain.process or chain.is_over:
            continue
        if chain.job is None:
            chain.advance()
        if chain.job is None:
            continue
        slots = [CPU] if CPU in free else list(dict.fromkeys(free))[: chain.job.gpus]
        if CPU not in slots and len(slots) < chain.job.gpus:
            return  # later jobs must not keep taking the GPUs that this one waits for
        for slot in slots:
            free.remove(slot)
        chain.slots, chain.process = slots, _start(chain.job, slots, threads)


def _start(job: Job, slots: Sequence[str], threads: int) -> subprocess.Popen:
    variables = {"CUDA_VISIBLE_DEVICES": ",".join(slots), "OMP_NUM_THREADS": str(threads)}
    line = shlex.join([*(f"{name}={value}" for name, value in variables.items()), *job.command])
    logger.info(f"{job.label}; log in {job.log}")
    with job.log.open("ab", buffering=0) as log:
        log.write(os.fsencode(f"\n$ {line}\n"))
        return subprocess.Popen(
            job.command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            env=os.environ | variables,
            pass_fds=[job.lock.fileno()],
        )


def _stop(chains: Sequence[_Chain]) -> None:
    processes = [chain.process for chain in chains if chain.process]
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        process.kill()
    for chain in chains:
        chain.steps.close()


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    def leave(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    usual = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
