"""Long jobs report on standard error, be it a terminal or a file; short ones say nothing."""

import io
import sys
from pathlib import Path

import pytest

from fairseq_caar.cli import main
from fairseq_caar.corpus import progress
from fairseq_caar.corpus.translating.lines import LineSource, translate_lines

STORIES = Path(__file__).parents[1] / "examples" / "uzbek_english"


@pytest.fixture
def every_job_is_long(monkeypatch, tmp_path):
    for name in ("BAR_DELAY_SECONDS", "LOG_INTERVAL_SECONDS"):
        monkeypatch.setattr(progress, name, 0)
    monkeypatch.chdir(tmp_path)
    for language in ("en", "fr"):
        Path(f"text.{language}").write_text("the cat sat on the mat\nthe end\n")


@pytest.mark.parametrize(
    ("arguments", "steps"),
    [
        (
            "prepare -s en -t fr --train text --out data",
            ["tokenising", "learning subwords", "splitting words", "writing train"],
        ),
        ("score --ref text.en text.fr", ["BLEU: 100%", "TER: 100%"]),
        (f"align -s uz -t en {STORIES}/uz {STORIES}/en --out stories", ["aligning: 100%"]),
    ],
    ids=["prepare", "score", "align"],
)
def test_each_step_reports_in_whole_lines_to_a_log(every_job_is_long, capsys, arguments, steps):
    assert main(arguments.split()) == 0
    out, err = capsys.readouterr()
    assert all(step in err and step not in out for step in steps)
    assert "\r" not in err


@pytest.mark.parametrize("terminal", [False, True])
def test_translating_counts_the_lines_of_a_file(every_job_is_long, capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    translate_lines(LineSource(Path("text.en")), lambda lines: ["x"] * len(lines), io.BytesIO())
    err = capsys.readouterr().err
    assert "translating" in err and "0/2" in err
    assert ("\r" in err) == terminal


def test_a_short_job_shows_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 10**6)
    assert list(progress.progress("counting", "numbers", range(3))) == [0, 1, 2]
    assert capsys.readouterr() == ("", "")


def test_a_part_of_a_job_does_not_report_beside_the_whole(every_job_is_long, capsys):
    for _ in progress.progress("embedding", "blocks", range(2)):
        assert list(progress.progress("embedding", "batches", range(3))) == [0, 1, 2]
    err = capsys.readouterr().err
    assert "blocks" in err and "batches" not in err

    list(progress.progress("embedding", "batches", range(3)))
    assert "batches" in capsys.readouterr().err
