"""The study's probe of how much earlier translations can tell."""

import math
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

PROBE = str(Path(__file__).parents[2] / "examples/europarl_en_fr/cache_probe.py")


def test_the_cache_holds_the_earlier_sentences_of_the_window_and_no_others():
    probe = runpy.run_path(PROBE)
    # Three sentences of one word, all from the same state, which the model gives a half each.
    half = torch.full((3,), math.log(0.5))
    text = probe["Forced"](torch.ones(3, 2), torch.tensor([7, 8, 7]), torch.arange(3), half)
    even = probe["MODEL_LOGITS"].index(0)  # the model then weighs as much as each cached word
    found = [probe["gains"](text, text, window, torch.zeros(2))[even] for window in (1, 2)]
    expected = [math.log(0.5 * 0.5), math.log(0.5 * ((0.5 + 1) / 3) / 0.5)]
    assert found == pytest.approx(expected, abs=1e-5)


def test_the_probe_runs_on_a_checkpoint_and_raw_text(toy, toy_checkpoint, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", str(toy_checkpoint), str(toy.text / "test")])
    runpy.run_path(PROBE, run_name="__main__")
    figures = re.findall(r"earlier (\w[\w ]+): -?\d+\.\d+ nats", capsys.readouterr().out)
    assert figures == ["references"] * 2 + ["own translations"] * 2
