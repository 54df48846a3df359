import random
from pathlib import Path

import pytest

from fairseq_caar.corpus.pharaoh import count_links, parse_links
from fairseq_caar.corpus.prepare import links, pipeline
from fairseq_caar.corpus.word_alignment import symmetrize


@pytest.fixture
def linked_subwords(stored_rows, stored_text):
    """For each pair of a split, the subwords that its links join."""

    def linked(split):
        sides = [[line.split() for line in stored_text(split, side)] for side in ("en", "fr")]
        return [
            {(source[i], target[j]) for i, j in zip(row[::2], row[1::2], strict=True)}
            for row, source, target in zip(
                stored_rows(f"data/{split}.align.en-fr"), *sides, strict=True
            )
        ]

    return linked


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("intersection", [(0, 0), (1, 1)]),
        ("grow-diag", [(0, 0), (1, 1), (1, 2)]),
        ("grow-diag-final-and", [(0, 0), (1, 1), (1, 2), (4, 5)]),
        ("union", [(0, 0), (1, 1), (1, 2), (4, 5), (6, 0)]),
    ],
)
def test_symmetrization_adds_neighbours_and_then_links_of_free_words(method, expected):
    assert symmetrize("0-0 1-1 1-2 4-5", "0-0 1-1 6-0", method) == expected


def test_error_rate_follows_och_and_ney():
    gold = parse_links("1-1 2-2 3p3", "gold", base=1)
    assert count_links([[(0, 0), (2, 2), (0, 1)]], [gold]).error_rate == pytest.approx(1 - 3 / 5)


def test_users_links_reach_every_subword_and_skip_dropped_pairs(
    write, run_prepare, linked_subwords
):
    write("x.csv", "en,fr\nab c.,X YZ\nlost,\nd e,V W\nf,U\n")
    write("links", "0-1 1-0\n\n1-1 0p0\n\n")
    write("codes", "#version: 0.2\nq q\n")
    run_prepare("--train x.csv,alignments=links --bpe-codes codes")
    first = {("a@@", "Y@@"), ("a@@", "Z"), ("b", "Y@@"), ("b", "Z"), ("c", "X"), (".", "X")}
    assert linked_subwords("train") == [first, {("e", "W")}, set()]


def test_gold_links_may_count_tokens_from_one_and_include_possible_ones(
    write, run_prepare, linked_subwords
):
    write("x.csv", "en,fr\na b.,A B!\n")
    write("y.csv", "en,fr\nc,C\n")
    write("links", "1-1 3p3\n")
    run_prepare(
        "--train x.csv,alignments=links y.csv --valid y.csv "
        "--alignment-base 1 --alignment-unit tokens --possible-links"
    )
    assert linked_subwords("train") == [{("a", "A"), (".", "!")}, set()]
    assert not list(Path("data").glob("valid.align.*"))


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ("0-0\n1-1\n", "links, line 2: the link 1-1 does not fit a pair of 1 and 1 words"),
        ("0-0\n0:0\n", "links, line 2: '0:0' is not a link"),
        ("0-0\n", "links has 1 lines but x.csv has 2"),
    ],
)
def test_links_that_do_not_fit_the_text_are_refused(write, run_prepare, links, message):
    write("x.csv", "en,fr\na,A\nb,B\n")
    write("links", links)
    status, printed = run_prepare("--train x.csv,alignments=links")
    assert status == 1 and message in printed
    assert not Path("data").exists()


def test_eflomal_finds_the_words_of_a_reordered_cipher(write, run_prepare, linked_subwords):
    pytest.importorskip("eflomal")
    rng = random.Random(0)
    sentences = [rng.sample("abcdefghij", 3) for _ in range(150)]
    rows = [f"{' '.join(words)},{' '.join(words[1:] + words[:1]).upper()}\n" for words in sentences]
    write("train.csv", "en,fr\n" + "".join(rows))
    write("valid.csv", "en,fr\n" + rows[0] + "a,\n")
    run_prepare("--train train.csv --valid valid.csv --align")
    links = [link for pair in linked_subwords("train") for link in pair]
    assert sum(source.upper() == target for source, target in links) > 0.95 * max(len(links), 450)
    assert [bool(pair) for pair in linked_subwords("valid")] == [True, False]


@pytest.fixture
def eflomal_runs(monkeypatch):
    """The source lines of each run of a stand-in, which links the first words."""
    runs = []

    def align(sources, _):
        runs.append(list(sources))
        return [("0-0\n", "0-0\n")] * len(runs[-1])

    monkeypatch.setattr(links, "align_both_ways", align)
    return runs


def test_training_links_owe_nothing_to_held_out_pairs(write, run_prepare, eflomal_runs):
    for name, text in {"x.en": "a b\n", "x.fr": "c d\n", "y.en": "b a\n", "y.fr": "d c\n"}.items():
        write(name, text)
    assert run_prepare("--train x --test y --align --bpe-merges 0")[0] == 0
    assert eflomal_runs == [["a b"], ["b a", "a b"]]


@pytest.mark.parametrize(("target", "runs"), [("c d\n", 1), ("c e\n", 2)], ids=["same", "changed"])
def test_a_stopped_run_keeps_its_alignments_for_the_same_text(
    write, run_prepare, eflomal_runs, monkeypatch, stored_rows, target, runs
):
    def interrupt(*_):
        raise KeyboardInterrupt

    write("x.en", "a b\n")
    write("x.fr", "c d\n")
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "write_manifest", interrupt)
        assert run_prepare("--train x --align --bpe-merges 0")[0] != 0
    write("x.fr", target)
    assert run_prepare("--train x --align --bpe-merges 0")[0] == 0
    assert len(eflomal_runs) == runs
    assert stored_rows("data/train.align.en-fr") == [[0, 0]]
    assert not list(Path().glob(".data*"))
