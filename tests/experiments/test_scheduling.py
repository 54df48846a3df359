"""Jobs and devices, with shell commands for jobs and a script for nvidia-smi."""

import os

import pytest

from fairseq_caar.errors import InputError
from fairseq_caar.experiments.devices import CPU, Devices, find_devices
from fairseq_caar.experiments.scheduling import Job, run_chains
from fairseq_caar.experiments.workspace import Unfinished, Workspace


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    """Install an nvidia-smi that shows a 16 GB card for each amount of used memory."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(*used):
        lines = [f"echo 'GPU-{n}, {megabytes}, 16000'" for n, megabytes in enumerate(used)]
        (tmp_path / "nvidia-smi").write_text("\n".join(["#!/bin/sh", *lines]))
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


def test_each_idle_gpu_gets_a_job_and_a_share_of_the_threads(gpus):
    gpus(300, 9000, 0)
    assert find_devices() == Devices(("GPU-0", "GPU-2"), 4)
    assert find_devices(3).slots == ("GPU-0", "GPU-2", "GPU-0")
    assert find_devices(cpu=True) == Devices((CPU,), 8)
    assert find_devices(4, cpu=True) == Devices((CPU,) * 4, 2)


def test_busy_gpus_are_used_only_if_they_are_named(gpus, monkeypatch):
    gpus(9000, 9000)
    with pytest.raises(InputError, match="every GPU is in use"):
        find_devices()
    for visible, slots in {"1": ("1",), "": (CPU,), "-1": (CPU,)}.items():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert find_devices().slots == slots


def run(folder, devices, jobs):
    """Run {name: (script, GPUs)} in the folder, and return each job's last line."""
    workspace = Workspace(folder, devices)

    def steps(name, script, gpus):
        with (yield from workspace.claim(folder / name)) as lock:
            command = ["sh", "-c", f'cd "$0"; {script}', str(folder), name]
            yield from workspace.run(Job(name, command, folder / name / "log", lock, gpus))

    run_chains([steps(name, *job) for name, job in jobs.items()], devices)
    return [(folder / name / "log").read_text().splitlines()[-1] for name in jobs]


def test_jobs_run_side_by_side_and_never_share_a_gpu(tmp_path):
    meet = "touch $1.on; until [ -e a.on -a -e b.on ]; do sleep 0.05; done; "
    show = "touch $1.off; echo $CUDA_VISIBLE_DEVICES $OMP_NUM_THREADS"
    jobs = {"a": (meet + show, 1), "b": (meet + show, 1), "c": (f"ls a.off b.off && {show}", 2)}
    first, second, third = run(tmp_path, Devices(("0", "1"), 3), jobs)
    assert (first, second) == ("0 3", "1 3") and third in ("0,1 3", "1,0 3")


def test_a_job_that_needs_more_gpus_than_there_are_fails_instead_of_waiting(tmp_path):
    with pytest.raises(Unfinished, match="asks for 4 GPUs, but has 1"):
        run(tmp_path, Devices(("0", "0"), 1), {"a": ("true", 4)})
