"""The inputs with which a mutation fuzzer crashed a parser. Each now gets a message, or is read."""

import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from fairseq_caar.corpus.bpe import read_codes
from fairseq_caar.corpus.contrastive import read_sets
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.marks import read_marks
from fairseq_caar.corpus.readers import Corpus, read_lines, read_pairs, read_segments
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.generate_output import parse_generate_output
from fairseq_caar.metrics.ratings.reading import read_ratings
from fairseq_caar.metrics.ratings.study import Key
from fairseq_caar.metrics.segment_scores import read_segment_scores

LONG_NUMBER = "9" * 5000


def pairs(path):
    return list(read_pairs(Corpus(path), "en", "fr"))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.jsonl", pairs),
        ("a.jsonl", read_marks),
        ("a.jsonl", read_sets),
        ("a.json", read_sets),
        ("key.json", Key.load),
        ("caar.json", lambda path: DataFolder(path.parent)),
    ],
)
@pytest.mark.parametrize(
    "text",
    ["[" * 100_000, f"[{LONG_NUMBER}]", '{"source": "\\ud83d", "target": "a"}'],
    ids=["nested", "long number", "half an emoji"],
)
def test_json_that_python_cannot_hold_is_named(write, name, read, text):
    with pytest.raises(InputError, match=name):
        read(write(name, text))


def test_an_emoji_that_is_escaped_whole_is_read(write):
    assert pairs(write("a.jsonl", json.dumps({"en": "🙂", "fr": "a"})))[0].source == "🙂"


@pytest.mark.parametrize(
    ("offset", "value"),
    [(8, 1), (8, 64), (10, 99), (6, 123), (46, 0)],
    ids=["password", "strong encryption", "compression", "version", "empty name"],
)
def test_a_zip_file_that_python_cannot_open_is_named(write, offset, value):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("text", "a\n")
    data = bytearray(buffer.getvalue())
    data[data.index(b"PK\x01\x02") + offset] = value
    with pytest.raises(InputError, match=r"a\.zip"):
        list(read_lines(write("a.zip", bytes(data)) / "text"))


def test_a_damaged_workbook_is_named(write):
    buffer = io.BytesIO()
    openpyxl.Workbook().save(buffer)
    data = bytearray(buffer.getvalue())
    start = data.index(b"sheet1.xml") + 12
    data[start : start + 40] = b"\xff" * 40
    with pytest.raises(InputError, match=r"a\.xlsx is not a readable"):
        read_ratings(Key(["a"], ["r"], []), [write("a.xlsx", bytes(data))])


def test_an_xml_prefix_that_is_not_declared_is_named(write):
    unit = '<tu><tuv xml:lang="en"><seg>a<x:hi>b</x:hi></seg></tuv></tu>'
    with pytest.raises(InputError, match=r"a\.tmx is not well-formed"):
        list(read_segments(write("a.tmx", f"<tmx>{unit}</tmx>"), language="en"))


@pytest.mark.parametrize("codes", ["#version: 0.2\0", "#version: 0.3\na b\n", "a  3\n"])
def test_codes_that_subword_nmt_would_die_of_are_named(write, codes):
    with pytest.raises(InputError, match=r"codes, line 1"):
        read_codes(write("codes", codes))
    text = {"source_lang": "en", "target_lang": "fr", "source_codes": codes}
    write("caar.json", json.dumps({"format_version": 1, "text": text}))
    with pytest.raises(InputError, match=r"caar\.json is damaged"):
        DataFolder(Path())


@pytest.mark.parametrize(
    ("raters", "length"), [([], 1), (True, 1), (["r"], {}), (["r"], 10**30), (["r"], -1)]
)
def test_a_key_with_impossible_values_is_named(write, raters, length):
    passage = dict.fromkeys(("code", "rater", "system", "document"), "A")
    passage |= {"first_segment": 1, "length": length}
    key = {"version": 1, "systems": ["A"], "raters": raters, "passages": [passage]}
    with pytest.raises(InputError, match=r"cannot read the key key\.json"):
        Key.load(write("key.json", json.dumps(key)))


def test_a_number_of_thousands_of_digits_is_no_id(write):
    assert parse_generate_output(["D-0\t-1\ta", f"D-{LONG_NUMBER}\t-1\tb"], "out") == ["a"]
    with pytest.raises(InputError, match="scores, line 1"):
        read_segment_scores(write("scores", f"a\tSegment {LONG_NUMBER}\tscore: 1"), "a")


@pytest.mark.parametrize("unit", ["<!--", "<![CDATA[", "a", "a <hon>"])
def test_a_long_run_of_one_opening_is_read(write, unit):
    """Patterns that began afresh at each would take hours."""
    run = unit * (300_000 // len(unit))
    (segment,) = read_segments(write("a.sgm", f"<doc {'a' * 300_000}><seg>{run}</seg></doc>"))
    assert segment.text == run
    for name in ("en", "context.en", "fr", "context.fr"):
        write(f"h.{name}", f"a  <hon>b<hoff> {run[:100_000] if name == 'en' else ''}\n")
    assert len(read_marks("h").examples) == 1
