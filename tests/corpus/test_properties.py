"""Seeded properties of the readers, of batches, and of marks and alignments on subwords."""

import csv
import io
import json
import random
from itertools import groupby, product
from xml.sax.saxutils import escape

import numpy as np
import pytest

from fairseq_caar.corpus.marks import read_marks
from fairseq_caar.corpus.readers import Corpus, read_pairs
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.data.batching import training_batches
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.data.marked import AMBIGUOUS, SUPPORTING, flag_subwords

seeds = pytest.mark.parametrize("seed", range(6))
PIECES = [
    '"',
    "'",
    ",",
    ";",
    "&",
    "&amp;",
    "<",
    "</s>",
    "@@",
    "\\",
    "é",
    "中",
    "🙂",
    "a\u2028b",
    "la",
]


def random_documents(rng):
    def sentence():
        words = (
            "".join(rng.choices(PIECES, k=rng.randint(1, 3))) for _ in range(rng.randint(1, 5))
        )
        return " ".join(words)

    return [[(sentence(), sentence()) for _ in range(rng.randint(1, 4))] for _ in range(5)]


def plain(opening, between, closing=""):
    def sides(documents):
        return {
            f"a.{language}": "".join(
                opening.format(n) + between.join(pair[side] for pair in document) + f"\n{closing}"
                for n, document in enumerate(documents)
            )
            for side, language in enumerate(("en", "fr"))
        }

    return sides


def escaped(documents, form="{}"):
    return [[tuple(form.format(escape(text)) for text in pair) for pair in d] for d in documents]


def rows(documents):
    return [(number, *pair) for number, document in enumerate(documents) for pair in document]


def table(documents):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([("doc", "en", "fr"), *rows(documents)])
    return {"a.en": text.getvalue()}


def json_lines(documents):
    objects = (dict(zip(("doc", "en", "fr"), row, strict=True)) for row in rows(documents))
    return {"a.en": "\n".join(map(json.dumps, objects))}


def wmt_xml(documents):
    text = ""
    for number, document in enumerate(escaped(documents, "<seg>{}</seg>\n")):
        source, target = map("".join, zip(*document, strict=True))
        text += (
            f'<doc id="{number}"><src lang="en">{source}</src><ref lang="fr">{target}</ref></doc>'
        )
    return {"a.en": f"<dataset>{text}</dataset>"}


WRITERS = {
    "blank": plain("", "\n", "\n"),
    "d": plain("<d>\n", "\n"),
    "joined": plain("", " _eos "),
    "iwslt-tags": lambda documents: plain("<talkid>{}</talkid>\n", "\n")(escaped(documents)),
    "sgml": lambda documents: plain('<doc docid="{}">\n', "\n", "</doc>\n")(
        escaped(documents, "<seg>{}</seg>")
    ),
    "csv": table,
    "jsonl": json_lines,
    "wmt-xml": wmt_xml,
}


@seeds
@pytest.mark.parametrize("format", WRITERS)
def test_a_reader_gives_back_the_documents_that_were_written(write, format, seed):
    rng = random.Random(seed)
    documents, start, ending = (
        random_documents(rng),
        "\ufeff" * (seed % 2),
        rng.choice(["\n", "\r\n"]),
    )
    files = WRITERS[format](documents).items()
    paths = [write(name, start + text.replace("\n", ending)) for name, text in files]
    found = groupby(read_pairs(Corpus(*paths, format=format), "en", "fr"), lambda p: p.document)
    assert [[pair[:2] for pair in document] for _, document in found] == documents


def words_in(alphabet, rng):
    """A word for each letter, spelt with it alone, so that any subword tells its word."""
    letters = rng.sample(alphabet, rng.randint(2, len(alphabet)))
    return [letter * rng.randint(1, 6) for letter in letters]


def decorated(words, rng):
    return [rng.choice(["{}", "{},", '"{}"', "({})", "{}&"]).format(word) for word in words]


@seeds
@pytest.mark.parametrize("escaping", [False, True])
def test_marks_reach_the_subwords_of_their_words_and_no_others(write, seed, escaping):
    rng, tags = random.Random(seed), {0: "{}", AMBIGUOUS: "<p>{}</p>", SUPPORTING: "<hon>{}<hoff>"}
    codes = "#version: 0.2\nb b\nc c</w>\nbb bb\né é\n"
    codec = TextSettings("en", "fr", escape=escaping, source_codes=codes).source_codec()
    for _ in range(20):
        words = words_in("bcdéжk", rng)
        kinds = {word[0]: rng.choice(list(tags)) for word in words}
        line = " ".join(decorated([tags[kinds[word[0]]].format(word) for word in words], rng))
        path = write("marks.jsonl", json.dumps({"source": line, "target": "a"}))
        subwords, flags = flag_subwords(read_marks(path).examples[0].source, codec)
        assert flags.tolist() == [kinds.get(subword[0], 0) for subword in subwords]


@seeds
def test_links_join_all_subwords_of_their_words_and_no_others(
    write, run_prepare, stored_rows, stored_text, seed
):
    rng = random.Random(seed)
    pairs = [(words_in("bcdéж", rng), words_in("klmßλ", rng)) for _ in range(30)]
    links = [
        {link for link in product(*(range(len(side)) for side in pair)) if rng.random() < 0.3}
        for pair in pairs
    ]
    for side, language in enumerate(("en", "fr")):
        write(f"x.{language}", "".join(" ".join(decorated(p[side], rng)) + "\n" for p in pairs))
    write("x.align", "".join(" ".join(f"{i}-{j}" for i, j in each) + "\n" for each in links))
    assert run_prepare(f"--train x --bpe-merges {3 * seed + 1} --max-ratio 99")[0] == 0

    stored = zip(stored_text("train", "en"), stored_text("train", "fr"), strict=True)
    found = stored_rows("data/train.align.en-fr")
    for (source, target), given, texts, row in zip(pairs, links, stored, found, strict=True):
        letters = [[subword[0] for subword in text.split()] for text in texts]
        linked = {(source[i][0], target[j][0]) for i, j in given}
        places = product(*([n for n, a in enumerate(side) if a.isalpha()] for side in letters))
        on_words = {(i, j): (letters[0][i], letters[1][j]) in linked for i, j in places}
        written = set(zip(row[::2], row[1::2], strict=True))
        assert {place: place in written for place in on_words} == on_words


@seeds
def test_batches_of_like_lengths_hold_each_sentence_once_and_take_fewer_steps(seed):
    sizes = np.random.default_rng(seed).integers(1, 60, 3000)
    dataset, indices = DocumentDataset("x", [], sizes, np.arange(0, 3000, 7)), np.arange(3000)
    plain, alike = (
        training_batches(dataset, indices, 2, 500, None, (seed, 1), like) for like in (False, True)
    )
    assert sorted(np.concatenate(alike)) == list(indices)
    assert max(sizes[rows].sum() for rows in alike) <= 500
    assert sum(sizes[rows].max() for rows in alike) < sum(sizes[rows].max() for rows in plain)
