"""Whatever form the files have, the same segments are compared."""

import unicodedata
from pathlib import Path

import pytest

from fairseq_caar.errors import InputError
from fairseq_caar.metrics.loading import load_test_set
from fairseq_caar.metrics.segment_scores import read_segment_scores

REFERENCE = ["Une lampe.", "Elle est cassée.", "Un vélo."]
HYPOTHESES = ["La lampe.", "Il est cassé.", "Le vélo."]


def load(system, reference="ref", **options):
    [loaded], [wanted], ids = load_test_set([system], [reference], **options)
    return list(loaded.segments), list(wanted), ids


def generate_output(translations):
    lines = ["INFO | fairseq_cli.generate | loading model(s) from checkpoint_best.pt"]
    for sentence, best in translations:
        lines += [f"S-{sentence}\tsource", f"T-{sentence}\ttarget"]
        for text in (best, "second best"):
            lines += [f"H-{sentence}\t-0.5\tsub@@ words", f"D-{sentence}\t-0.5\t{text}"]
            lines.append(f"P-{sentence}\t-0.1 -0.9")
    return [*lines, "Generate test with beam=4: BLEU4 = 1.00"]


def sgml(documents):
    return [
        f'<doc docid="{name}">{"".join(f"<seg>{text}</seg>" for text in texts)}</doc>'
        for name, texts in documents.items()
    ]


def test_generate_output_gives_the_best_detokenised_line_in_order_of_id(write):
    translations = [f"sentence {n}" for n in range(11)] + [""]
    write("ref", ["x"] * 12)
    write("out", generate_output(sorted(enumerate(translations), key=lambda each: -each[0])))
    assert load("out")[0] == translations


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([2, 0], "the first one missing is D-1"),
        ([1, 0], "out has 2 segments but ref has 3"),
        ([0, 1, 2, 0, 1, 2], "line 29: sentence 0 is translated a second time"),
    ],
)
def test_generate_output_must_hold_each_sentence_once(write, ids, message):
    write("ref", REFERENCE)
    with pytest.raises(InputError, match=message):
        load(write("out", generate_output((n, "text") for n in ids)))


@pytest.mark.parametrize("lines", [HYPOTHESES[:2], [*HYPOTHESES, "x"], ["a", "", "b", "c"]])
def test_files_of_unequal_length_are_refused_with_both_counts(refusal, write, lines):
    message = refusal("score", "--ref", write("ref", REFERENCE), write("hyp", lines))
    assert f"hyp has {len(lines)} segments but ref has 3" in message


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n".join(HYPOTHESES),
        "\n".join(HYPOTHESES) + "\n\n \n",
        unicodedata.normalize("NFD", "\n".join(HYPOTHESES)),
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(write, text):
    write("ref", REFERENCE)
    Path("hyp").write_bytes(text.encode())
    assert load("hyp") == (HYPOTHESES, REFERENCE, None)


def test_decomposed_accents_can_be_kept(write):
    write("ref", ["é"])
    assert load(write("hyp", ["e\u0301"]), compose=False)[0] == ["e\u0301"]


def test_an_empty_translation_is_a_segment(write):
    write("ref", REFERENCE)
    assert load(write("hyp", ["a", "", ""]))[0] == ["a", "", ""]


@pytest.mark.parametrize("mark", ["", "<d>"])
@pytest.mark.parametrize("marked", [True, False])
def test_lines_between_documents_are_boundaries_not_segments(write, mark, marked):
    def with_marks(lines):
        return [mark, *lines[:2], mark, lines[2]]

    write("ref", with_marks(REFERENCE))
    write("hyp", with_marks(HYPOTHESES) if marked else HYPOTHESES)
    assert load("hyp") == (HYPOTHESES, REFERENCE, ["1", "1", "2"])


def test_an_empty_reference_line_beside_a_translation_is_a_segment_and_is_reported(write, caplog):
    write("ref", ["a", "", "b"])
    assert load(write("hyp", HYPOTHESES)) == (HYPOTHESES, ["a", "", "b"], None)
    assert "ref, line 2 is empty" in caplog.text


def test_text_with_empty_lines_between_documents_fits_an_sgml_reference(write):
    write("ref.sgm", sgml({"a": REFERENCE[:2], "b": REFERENCE[2:]}))
    write("hyp", [*HYPOTHESES[:2], "", HYPOTHESES[2]])
    assert load("hyp", "ref.sgm") == (HYPOTHESES, REFERENCE, ["a", "a", "b"])


def test_sgml_documents_are_matched_by_id(write):
    write("ref.sgm", sgml({"a": REFERENCE[:2], "b": REFERENCE[2:]}))
    write("hyp.sgm", sgml({"b": HYPOTHESES[2:], "a": HYPOTHESES[:2]}))
    assert load("hyp.sgm", "ref.sgm")[0] == HYPOTHESES


def test_a_system_in_wmt_xml_must_be_named(write):
    def version(tag, attributes, lines):
        return f"<{tag} {attributes}>{''.join(f'<seg>{x}</seg>' for x in lines)}</{tag}>"

    parts = [
        version("src", 'lang="en"', "abc"),
        version("ref", 'lang="fr" translator="A"', REFERENCE),
        version("hyp", 'lang="fr" system="ours"', HYPOTHESES),
    ]
    write("all.xml", ['<dataset><doc id="d">', *parts, "</doc></dataset>"])
    assert load("all.xml#ours", "all.xml") == (HYPOTHESES, REFERENCE, ["d"] * 3)
    with pytest.raises(InputError, match="xml#NAME"):
        load("all.xml", "all.xml")


def test_columns_of_a_table_are_named_after_a_hash(write):
    write("t.csv", ["gold,ours", *map(",".join, zip(REFERENCE, HYPOTHESES, strict=True))])
    assert load("t.csv#ours", "t.csv#gold")[:2] == (HYPOTHESES, REFERENCE)
    with pytest.raises(InputError, match="csv#COLUMN"):
        load("t.csv#ours", "t.csv")


def test_what_comet_prints_for_several_systems_is_matched_by_name(write):
    write("ref", REFERENCE)
    lines = [
        f"runs/{name}\tSegment {n}\tscore: 0.{digit}{n}00"
        for n in range(3)
        for name, digit in (("b", 5), ("a", 7))
    ]
    scores = Path(write("comet", [*lines, "runs/b\tscore: 0.5100", "runs/a\tscore: 0.7100"]))
    names = [write(name, HYPOTHESES) for name in "ab"]
    systems, _, _ = load_test_set(names, ["ref"], segment_scores=[("COMET", scores)] * 2)
    assert [s.segment_scores["COMET"] for s in systems] == [[0.7, 0.71, 0.72], [0.5, 0.51, 0.52]]


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("COMET", ["0.1", "nan", "0.3"], "scores, line 2"),
        ("COMET", ["0,1", "0,2", "0,3"], "scores, line 1"),
        ("COMET", ["0.1", "0.2"], "scores has 2 segments but ref has 3"),
        ("bleu", ["1", "2", "3"], "'bleu' is taken"),
    ],
)
def test_bad_segment_scores_are_refused(refusal, write, name, lines, message):
    flags = ["--segment-scores", name, write("scores", lines)]
    assert message in refusal("score", "--ref", write("ref", REFERENCE), "ref", *flags)


def test_subwords_left_in_a_translation_are_reported(caar, write, caplog):
    caar("score", "--ref", write("ref", REFERENCE), write("hyp", ["La lam@@ pe ."] * 3))
    assert "hyp looks tokenised" in caplog.text


def test_one_systems_comet_scores_are_not_taken_for_anothers(tmp_path):
    (tmp_path / "comet").write_text("out/a.fr\tSegment 0\tscore: 0.5\n")
    assert read_segment_scores(tmp_path / "comet", "renamed.fr", systems=["renamed.fr"]) == [0.5]
    with pytest.raises(InputError, match=r"scores out/a\.fr.*b\.fr"):
        read_segment_scores(tmp_path / "comet", "b.fr", systems=["a.fr", "b.fr"])
