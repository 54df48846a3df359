"""What `caar prepare` stores, read back with fairseq's and NumPy's own readers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from fairseq.data import Dictionary
from fairseq.data.indexed_dataset import MMapIndexedDataset

from fairseq_caar.cli import main
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.language_model import MULTILINGUAL_MODEL, LanguageModel
from fairseq_caar.corpus.prepare import pipeline
from fairseq_caar.corpus.readers import read_segments
from fairseq_caar.corpus.tagging import Tagger
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.errors import InputError
from tests.signals.tools import build_tagger

ENGLISH = "It is red.\nToo long for one word here\nI bought a lamp.\n"
FRENCH = "Il est rouge.\nNon\nJ'ai une lampe.\n"
TAGS = "PRON AUX ADJ PUNCT\nX X X X X X\nPRON VERB DET NOUN\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Prepare x.en and x.fr, with further files; returns what went to standard error."""
    monkeypatch.chdir(tmp_path)

    def prepare(flags="--train x", fails=False, **files):
        for suffix, text in ({"en": ENGLISH, "fr": FRENCH} | files).items():
            Path(f"x.{suffix}").write_bytes(text.encode())
        merges = [] if "--like" in flags else ["--bpe-merges", "1"]
        command = ["prepare", "-s", "en", "-t", "fr", "--out", "data", "--overwrite", *merges]
        assert main([*command, *flags.split()]) == fails
        assert Path("data").exists() != fails
        return capsys.readouterr().err

    return prepare


def stored_tags(split="train"):
    """Each sentence's words, as (word, the tags of its subwords)."""
    names = [
        "",
        *json.loads(Path("data/caar.json").read_text())["signals"][split]["labels"]["tags"],
    ]
    dictionary, sentences = Dictionary.load("data/dict.en.txt"), []
    text, tags = (MMapIndexedDataset(f"data/{split}.{name}.en") for name in ("en-fr", "tags"))
    for row in range(len(text)):
        words, word, seen = [], "", set()
        for token, tag in zip(text[row], tags[row], strict=True):
            word, seen = word + dictionary[token], seen | {names[tag]}
            if not word.endswith("@@"):
                words.append(f"{word.replace('@@', '')}/{'+'.join(seen)}")
                word, seen = "", set()
        sentences.append(" ".join(words))
    return sentences


@pytest.mark.parametrize(
    "tags", [TAGS, "\ufeff" + TAGS.replace("\n", "\r\n\r\n"), TAGS.replace(" ", "\t").strip()]
)
def test_tags_of_tokens_or_of_spaced_words_reach_every_subword_past_the_filter(run, tags):
    run(tags=tags)
    assert stored_tags() == [
        "It/PRON is/AUX red/ADJ ./PUNCT </s>/",
        "I/PRON bought/VERB a/DET lamp/NOUN ./NOUN </s>/",
    ]


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        (TAGS.replace("DET ", ""), "x.tags, for line 3 of x.en: 3 tags"),
        (TAGS + "X\n", "x.tags has 4 lines but x.en has 3"),
        ("PRON AUX ADJ\n", "x.tags has 1 lines but x.en has 3"),
    ],
)
def test_tags_that_do_not_fit_are_refused(run, tags, message):
    assert message in run(tags=tags, fails=True)


def test_a_corpus_without_tags_beside_one_with_them_needs_a_tagger(run):
    assert "add --tagger" in run("--train x x,tags=", tags=TAGS, fails=True)
    run(f"--train x x,tags= --tagger {build_tagger(Path('tagger'))}", tags=TAGS)
    assert stored_tags()[::2] == [
        "It/PRON is/AUX red/ADJ ./PUNCT </s>/",
        "It/PRON is/AUX red/NOUN ./PUNCT </s>/",
    ]


def test_spacy_s_own_tokens_are_carried_onto_ours():
    pytest.importorskip("en_core_web_sm")
    text = TextSettings("en", "fr", escape=True, split_hyphens=True)
    words = text.source_codec().tokenize('We don\'t like "well-known" dogs.')
    assert words[1:8] == ["don", "&apos;t", "like", "&quot;", "well", "@-@", "known"]
    expected = "PRON AUX PART VERB PUNCT ADV PUNCT VERB PUNCT NOUN PUNCT"
    assert Tagger("en_core_web_sm", text).tag([words, []]) == [expected.split(), []]


def test_a_tagger_s_name_cannot_import_a_package(tmp_path, monkeypatch):
    pytest.importorskip("spacy")
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    (tmp_path / "trap-1.dist-info").mkdir()
    (tmp_path / "trap-1.dist-info/METADATA").write_text("Name: trap\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="trap is not installed"):
        Tagger("trap", TextSettings("en", "fr"))


def test_a_pipeline_that_cannot_tag_the_source_is_refused(tmp_path):
    pytest.importorskip("spacy").blank("en").to_disk(tmp_path / "blank")
    with pytest.raises(InputError, match="gives no tags"):
        Tagger(str(tmp_path / "blank"), TextSettings("en", "fr"))
    with pytest.raises(InputError, match="tags en, but the source is fr"):
        Tagger(str(build_tagger(tmp_path / "tagger")), TextSettings("fr", "en"))


def test_stored_vectors_are_the_language_model_s_mean_states(ambiguous):
    transformers, folder = pytest.importorskip("transformers"), ambiguous.folder / "language_model"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    stored = np.load(ambiguous.data / "test.vectors.en.npy", mmap_mode="r")
    assert stored.dtype == np.float16
    for row, sentence in zip(stored, ambiguous.field("english")[0], strict=False):
        with torch.no_grad():
            states = model(**tokenizer(sentence, return_tensors="pt")).last_hidden_state
        np.testing.assert_allclose(row, states[0].mean(0), atol=2e-3)


def test_code_that_comes_with_a_language_model_is_not_run(tmp_path):
    pytest.importorskip("transformers")
    (tmp_path / "trap.py").write_text("raise SystemExit('run')")
    classes = {"AutoConfig": "trap.Config", "AutoModel": "trap.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "trap", "auto_map": classes}))
    with pytest.raises(InputError, match="cannot load the language model"):
        LanguageModel(str(tmp_path))


def test_a_cross_lingual_model_gives_translations_like_vectors(run):
    try:
        LanguageModel(MULTILINGUAL_MODEL)
    except InputError:
        pytest.skip(f"cannot load {MULTILINGUAL_MODEL}")
    lines = "The lamp is broken.\nWe voted today.\nLa lampe est cassée.\nNous avons voté.\n"
    run(f"--train x --language-model {MULTILINGUAL_MODEL}", en=lines, fr=lines)
    vectors = np.load("data/train.vectors.en.npy").astype(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarity = vectors[:2] @ vectors[2:].T
    assert vectors.shape == (4, 384)
    assert similarity.diagonal().min() > 0.7 > 0.4 > np.fliplr(similarity).diagonal().max()
    assert DataFolder("data").signals("train").language_model.name == MULTILINGUAL_MODEL


def test_alignments_beside_the_text_are_picked_up_unless_left_out(run):
    run("--train x --bpe-merges 0", align="0-0 2-2\n0-0\n3-2\n")
    assert MMapIndexedDataset("data/train.align.en-fr")[0].tolist()[:4] == [0, 0, 2, 2]
    run("--train x,alignments=")
    assert not list(Path("data").glob("*.align.*"))


@pytest.mark.parametrize("ending", ["", "\n"])
def test_blank_lines_after_the_last_document_id_are_ignored(run, ending):
    run(docids="a\na\nb\n\n\n", en=ENGLISH + ending, fr=FRENCH + ending)
    segments = read_segments(Path("x.en"), docids=Path("x.docids"))
    assert [segment.document for segment in segments][:3] == ["a", "a", "b"]
    Path("data/train.docids").write_text("a\nb\n\n \n")
    assert DataFolder("data").document_starts("train", 2).tolist() == [0, 1]


def test_a_stopped_run_keeps_its_vectors(run, ambiguous, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    flags = f"--train x --language-model {ambiguous.folder / 'language_model'}"
    run(flags)
    (vectors,) = Path("data").glob("*.npy")
    expected = np.load(vectors)
    shutil.rmtree("data")
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "write_manifest", stop)
        assert main(
            [
                "prepare",
                "-s",
                "en",
                "-t",
                "fr",
                "--out",
                "data",
                "--bpe-merges",
                "1",
                *flags.split(),
            ]
        )
    monkeypatch.setattr(LanguageModel, "features", stop)
    run(flags)
    assert np.array_equal(np.load(vectors), expected)
