"""Reading tags, in SCAT's format and in JSON Lines."""

import gzip
import json
from pathlib import Path

import pytest

from fairseq_caar.corpus import mark_tags, marks
from fairseq_caar.corpus.marks import read_marks
from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.errors import InputError

DATA = Path(__file__).parents[3] / "shared/data"
PARTS = ("context.en", "en", "context.fr", "fr")
PLAIN = (
    "I saw a lamp.",
    "<p>It</p> is red.",
    "J'ai vu <hon>une lampe<hoff>.",
    "<p>Elle</p> est là.",
)


def write_scat(folder, *rows, end="\n", start=""):
    for part, lines in zip(PARTS, zip(*rows, strict=True), strict=True):
        (folder / f"set.{part}").write_bytes((start + end.join(lines) + end).encode())
    return folder / "set"


def words(sentence, kind):
    return [sentence.text[start:end] for start, end in getattr(sentence, kind)]


def target(folder, line, *other_lines):
    rows = [(*PLAIN[:3], each) for each in (line, *other_lines)]
    example = read_marks(write_scat(folder, *rows)).examples[0]
    return example.target, example.problems


def test_tags_become_spans_of_the_clean_text(tmp_path):
    (example,) = read_marks(write_scat(tmp_path, PLAIN)).examples
    assert example.source == ("It is red.", ((0, 2),), ())
    assert example.target_context == (("J'ai vu une lampe.", (), ((8, 17),)),)
    assert not example.problems


@pytest.mark.parametrize(
    ("line", "text", "marked"),
    [
        ("La  <hon>lampe<hoff> , <p>elle</p> luit.", "La lampe, elle luit.", "lampe"),
        ("Vois  l' <hon>eau<hoff>  qu'<p>il</p> boit  <hon><hoff>", "Vois l'eau qu'il boit", "eau"),
        ("<p>Il</p> a un  <hon>pr<hoff> oblème.", "Il a un problème.", "pr"),
        ("<p>Il</p> sait  <hon>que<hoff> le train part.", "Il sait que le train part.", "que"),
    ],
)
def test_the_spaces_that_scat_put_around_tags_are_taken_out(tmp_path, line, text, marked):
    sentence, problems = target(tmp_path, line, "<p>Il</p> dit que le problème reste.")
    assert (sentence.text, words(sentence, "marks"), problems) == (text, [marked], frozenset())


def test_spaces_stay_where_tags_were_added_without_padding(tmp_path):
    sentence, _ = target(tmp_path, "<p>il</p> voit l' <hon>eau<hoff> .")
    assert sentence.text == "il voit l' eau ."


@pytest.mark.parametrize(
    ("line", "problem", "pronouns"),
    [
        ("La <hon>ville et <p>il</p>", mark_tags.UNBALANCED, ["il"]),
        ("<hon>La <hon>ville<hoff><hoff> et <p>il</p>", mark_tags.UNBALANCED, ["il"]),
        ("La  <ho <hon>n> ville<hoff><hoff>  et <p>il</p>", mark_tags.CUT, ["il"]),
        ("La v<p>il</p>le et <p>il</p>", mark_tags.INSIDE_WORD, ["il"]),
        ("La ville et il", marks.NO_TARGET_WORD, []),
    ],
)
def test_a_malformed_row_keeps_its_text_and_only_certain_spans(tmp_path, line, problem, pronouns):
    sentence, problems = target(tmp_path, line)
    assert (sentence.text, sentence.marks, problems) == ("La ville et il", (), {problem})
    assert words(sentence, "pronouns") == pronouns


def test_malformed_rows_are_counted_by_kind_with_their_first_line(tmp_path):
    unbalanced = (*PLAIN[:3], "<hon><p>Elle</p>")
    found = read_marks(write_scat(tmp_path, PLAIN, unbalanced, PLAIN, unbalanced))
    assert found.malformed == {mark_tags.UNBALANCED: 2}
    assert "4 rows, 2 malformed; unbalanced or nested tags: 2 (first at line 2)" in found.report()


def test_an_empty_context_is_no_sentence(tmp_path):
    (example,) = read_marks(write_scat(tmp_path, ("", PLAIN[1], " ", PLAIN[3]))).examples
    assert example.source_context == example.target_context == ()


def test_windows_files_compressed_or_with_blank_last_lines_read_alike(tmp_path):
    clean = read_marks(write_scat(tmp_path, PLAIN, PLAIN)).examples
    prefix = write_scat(tmp_path, PLAIN, PLAIN, end="\r\n", start="\ufeff")
    french = tmp_path / "set.fr"
    (tmp_path / "set.fr.gz").write_bytes(gzip.compress(french.read_bytes() + b"\r\n\r\n"))
    french.unlink()
    assert read_marks(prefix).examples == clean


def test_files_of_unequal_length_are_refused_with_both_counts(tmp_path):
    prefix = write_scat(tmp_path, PLAIN, PLAIN, PLAIN)
    (tmp_path / "set.fr").write_text("<p>Il</p>\n")
    with pytest.raises(InputError, match=r"set.fr has 1 lines but .*set.en has 3"):
        read_marks(prefix)


def test_json_lines_keep_sentences_apart_and_mark_senses_in_any_script(tmp_path):
    row = {
        "source": ["The <hon>river<hoff> rose.", "We ran.", "The <p>bank</p> gave way."],
        "target": ["<hon>河水<hoff>上涨。", "我们跑了。", "那<p>河岸</p>塌了。"],
    }
    (tmp_path / "own.jsonl").write_text(f"\n{json.dumps(row)}\n")
    (example,) = read_marks(tmp_path / "own.jsonl").examples
    assert [words(sentence, "marks") for sentence in example.source_context] == [["river"], []]
    assert (words(example.target, "pronouns"), example.line) == (["河岸"], 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"source": ["a"', "line 1: not JSON"),
        ('{"source": ["a", "b"], "target": ["c"]}', "line 1: .* equally many"),
        ("[1]", "line 1: .* equally many"),
        ("", "no examples"),
    ],
)
def test_bad_json_lines_are_refused_by_line(tmp_path, content, message):
    (tmp_path / "own.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        read_marks(tmp_path / "own.jsonl")


@pytest.mark.skipif(not (DATA / "scat").is_dir(), reason="needs SCAT")
def test_scat_without_tags_is_the_text_that_it_was_made_from():
    examples = read_marks(DATA / "scat/highlighted.test").examples
    for side, suffix in (("source", "src"), ("target", "trg")):
        lines = read_lines(DATA / f"contrastive/lopes/OpenSubs.current.{suffix}")
        originals = {" ".join(line.split()) for line in lines}
        assert sum(getattr(example, side).text in originals for example in examples) >= 990
