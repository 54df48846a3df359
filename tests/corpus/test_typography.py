"""Typeset text reads like typed text to a model that has seen only one of the two."""

from pathlib import Path

import pytest

from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.tagging import given_tags
from fairseq_caar.corpus.text import TextSettings

TYPED = "L'oeuvre d'art \"fine\" - enfin... 10 2"
TYPESET = "L’œuvre d’art “ﬁne” – en\u00adfin… １０ 2"


def codec_knowing(text, **settings):
    plain = TextSettings("en", "fr", **settings)
    words = plain.target_codec().tokenize(text)
    return plain.for_dictionaries([[], words]).target_codec(), words


@pytest.mark.parametrize("settings", [{}, {"escape": True}, {"lowercase": True}], ids=str)
def test_unknown_typography_gives_the_tokens_of_the_typed_text(settings):
    codec, words = codec_knowing(TYPED, **settings)
    assert codec.tokenize(TYPESET) == words


@pytest.mark.parametrize(
    ("known", "line", "expected"),
    [
        (TYPESET, TYPESET, TYPESET),
        ("l’art", "l'art", "l’art"),
        ("10 2", "10² ≥ 你", "10² ≥ 你"),
        ("abc", "a’b", "a’b"),
    ],
)
def test_a_character_changes_only_if_it_is_unknown_and_has_a_known_equal(known, line, expected):
    assert codec_knowing(known)[0].normalize(line) == expected


def test_a_capital_is_known_to_a_lower_cased_dictionary():
    assert codec_knowing("œuvre o", lowercase=True)[0].tokenize("Œuvre") == ["œuvre"]


@pytest.mark.parametrize("tags", ["DET DET NOUN ADJ", "NOUN ADJ"])
def test_tags_for_the_users_tokens_or_words_follow_the_stand_ins(tags):
    codec, words = codec_knowing("l'art vieux")
    assert given_tags(codec, "l’art vieux", words, tags) == [tags.split()[0], "NOUN", "ADJ"]


@pytest.fixture
def corpora(write):
    for name, text in (("typed", TYPED), ("typeset", TYPESET)):
        write(
            f"{name}.en",
            "It's a work of art, so fine\n" if name == "typed" else "It’s a work of art, so ﬁne\n",
        )
        write(f"{name}.fr", f"{text}\n")


def test_a_test_set_is_stored_as_the_model_would_read_it(corpora, run_prepare, stored_text):
    assert run_prepare("--train typed --test typeset --bpe-merges 0")[0] == 0
    for language in ("en", "fr"):
        assert stored_text("test", language) == stored_text("train", language)
    assert Path("data/test.references").read_text(encoding="utf-8") == f"{TYPESET}\n"
    codec = DataFolder(Path("data")).vocabulary().text.target_codec()
    assert [" ".join(codec.encode(TYPESET))] == stored_text("test", "fr")


def test_fine_tuning_data_teaches_no_unknown_word(corpora, run_prepare, stored_text):
    assert run_prepare("--train typed --bpe-merges 0")[0] == 0
    assert run_prepare("--like data --train typeset --out tuned")[0] == 0
    assert stored_text("train", "fr", "tuned") == stored_text("train", "fr")


def test_links_between_the_users_tokens_follow_the_stand_ins(write, run_prepare, stored_rows):
    write("a.en", "the art is old\n"), write("a.fr", "l'art est vieux\n")
    write("b.en", "the art is old\n"), write("b.fr", "l’art est vieux\n")  # l ’ art est vieux
    write("b.links", "0-0 0-1 1-2 3-4\n")
    flags = "--train a --test b,alignments=b.links --alignment-unit tokens --bpe-merges 0"
    assert run_prepare(flags)[0] == 0
    assert stored_rows("data/test.align.en-fr") == [[0, 0, 1, 1, 3, 3]]  # l' art est vieux
