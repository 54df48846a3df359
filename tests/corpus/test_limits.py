"""Input beyond the stated limits is refused, without ever being held in memory."""

import gzip
import os
import resource
import subprocess
import sys

import pytest

from fairseq_caar.corpus.bpe import Segmenter, join_subwords
from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.corpus.readers.json_text import read_json
from fairseq_caar.errors import InputError

MEMORY_CAP = 700_000_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("prepare -s en -t fr --train huge --out data", "huge.en, line 1: over the limit"),
        ("score --ref huge.en huge.fr", "huge.en, line 1: over the limit"),
        ("score --ref huge.sgm huge.fr", "huge.sgm is over the limit of 200 MB"),
        ("align -s en -t fr huge.en huge.fr --out x", "huge.en is over the limit of 200 MB"),
    ],
)
def test_a_line_of_two_gigabytes_is_refused_under_a_memory_cap(write, arguments, message):
    member = gzip.compress(b"word " * 2_000_000)
    for suffix in ("en", "fr", "sgm"):
        write(f"huge.{suffix}.gz", member * 200)
    result = subprocess.run(
        [sys.executable, "-m", "fairseq_caar", *arguments.split()],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread takes memory
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    assert result.returncode == 1
    assert message in result.stderr and "Traceback" not in result.stderr


def test_a_line_at_the_limit_is_read_whole_and_a_longer_one_is_named(write):
    line = "é" * 1_000_000
    assert list(read_lines(write("fits", f"a\r\n{line}\r\nb"))) == ["a", line, "b"]
    for ending in ("x\n", "\r\rx\n", "x"):
        with pytest.raises(InputError, match="long, line 2: over the limit of 1,000,000"):
            list(read_lines(write("long", f"a\n{line}{ending}")))
    assert read_json(write("one-line.json", f'["{line}"]')) == [line]


def test_a_word_of_any_length_is_segmented_without_loss():
    word = "abc" * 1111
    assert join_subwords(Segmenter("#version: 0.2\na b\n").segment(word)) == [word]
