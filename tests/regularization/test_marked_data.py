"""From spans to subwords, and from examples to batches."""

import json

import numpy as np
import pytest
from fairseq.data import Dictionary

from fairseq_caar.corpus.mark_tags import MarkedText
from fairseq_caar.corpus.marks import read_marks
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.data.batch import UNSCORED
from fairseq_caar.data.marked import AMBIGUOUS, SUPPORTING, MarkedDataset, flag_subwords
from fairseq_caar.data.marked_mixture import MarkedMixture
from fairseq_caar.errors import InputError

CODES = "#version: 0.2\ne l\nl e</w>\ne a\nea u</w>\n"
ORDINARY = range(1000)  # the mixture needs only the size of the ordinary data


@pytest.mark.parametrize(
    ("settings", "pronoun", "support"),
    [
        ({}, "elle", "eau"),
        ({"target_codes": CODES}, "el@@ le", "eau"),
        ({"escape": True, "lowercase": True, "normalize_punctuation": True}, "elle", "eau"),
        ({"tokenizer": "none"}, "qu'elle", "l'eau,"),
    ],
)
def test_marks_survive_tokenisation_and_bpe(settings, pronoun, support):
    text = "« Œufs & lait… » et l'eau, dès qu'elle bout."
    spans = [((text.index(word), text.index(word) + len(word)),) for word in ("elle", "eau")]
    codec = TextSettings("en", "fr", **settings).target_codec()
    subwords, flags = flag_subwords(MarkedText(text, *spans), codec)
    assert subwords == codec.encode(text)
    assert " ".join(np.array(subwords)[flags == AMBIGUOUS]) == pronoun
    assert " ".join(np.array(subwords)[flags == SUPPORTING]) == support


def test_a_split_hyphen_is_not_marked_with_its_neighbours():
    codec = TextSettings("en", "fr", split_hyphens=True).target_codec()
    subwords, flags = flag_subwords(MarkedText("Va-t-il là", ((5, 7),), ((0, 2),)), codec)
    assert subwords == ["Va", "@-@", "t", "@-@", "il", "là"]
    assert flags.tolist() == [SUPPORTING, 0, 0, 0, AMBIGUOUS, 0]


def dataset(path, context_size=3, limit=100):
    dictionaries = Dictionary(), Dictionary()
    text = TextSettings("en", "fr")
    return MarkedDataset(read_marks(path), text, dictionaries, context_size, (limit, limit))


@pytest.fixture(scope="module")
def marked(toy_marks):
    return dataset(toy_marks["train"])


def epoch(marked, probability, seed=(1, 1)):
    ordinary = [np.array([n]) for n in range(80)]
    batches = MarkedMixture(lambda: marked, probability).mix(ORDINARY, ordinary, 100, None, seed)
    return [(batch - len(ORDINARY)).tolist() for batch in batches if batch[0] not in ORDINARY]


@pytest.mark.parametrize(("probability", "count"), [(0.2, 20), (0.5, 80), (0.75, 240)])
def test_marked_batches_make_up_the_given_share(marked, probability, count):
    assert len(epoch(marked, probability)) == count


def test_at_probability_one_an_epoch_has_each_example_once_and_whole(marked):
    batches = epoch(marked, 1)
    assert sorted(index for batch in batches for index in batch) == list(range(len(marked)))
    assert all(marked.begins_document[batch[0]] for batch in batches)
    assert all(marked.sizes[batch].sum() <= 100 for batch in batches)


def test_the_mixture_depends_on_seed_and_epoch_alone(marked):
    first = epoch(marked, 0.2)
    assert epoch(marked, 0.2, (1, 2)) != first != epoch(marked, 0.2, (2, 1))
    assert epoch(marked, 0.2) == first


def test_only_the_ambiguous_sentence_is_scored_and_counted(marked):
    sample = marked.collater(list(range(marked.counts[:2].sum())))
    unscored = sample["net_input"]["batch"].annotations[UNSCORED].values.tolist()
    assert unscored == [n for count in marked.counts[:2] for n in [1] * (count - 1) + [0]]
    assert (sample["nsentences"], sample["ntokens"]) == (2, 10)  # Elle est rouge . </s>


def test_context_beyond_the_model_s_reach_is_left_out(toy_marks):
    assert set(dataset(toy_marks["test"], context_size=1).counts) == {2}


def test_examples_that_are_too_long_are_reported(tmp_path, caplog):
    rows = [{"source": ["a " * n, "<p>it</p>"], "target": ["b", "<p>il</p>"]} for n in (2, 9, 3)]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert dataset(tmp_path / "own.jsonl", limit=5).lines.tolist() == [1, 3]
    assert "the first at line 2, have a sentence over the limits of 5 source" in caplog.text
    with pytest.raises(InputError, match=r"3 rows, the first at line 1, .* leaves none"):
        dataset(tmp_path / "own.jsonl", limit=2)
