"""Every interface works the signals out alike, or says what to supply."""

import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from fairseq_caar import Translator
from fairseq_caar.checkpoints.loading import load_checkpoint
from fairseq_caar.cli import main
from fairseq_caar.corpus.translating import Line
from fairseq_caar.decoding.generator import DocumentScorer
from fairseq_caar.errors import InputError
from fairseq_caar.tasks.reading import SourceReader
from tests.signals import corpora
from tests.signals.tools import build_language_model, build_tagger
from tests.support import (
    EXACT,
    LSTM,
    TRANSFORMER,
    caar,
    generate,
    interactive,
    prepare,
    shaken,
    train,
    weights,
)

EVERY = "--use-tags --use-domains --use-language-model --dynamic-window 1 --context-size 3"
SHORT = "--max-len-a 0 --max-len-b 6"
load = partial(Translator.load, beam=3, compute_dtype="fp32", device="cpu", max_len_b=6)


@pytest.fixture(scope="module")
def tagged(ambiguous, tmp_path_factory):
    """A few documents, with a tagger's tags and the vectors; one word is in no dictionary."""
    folder = tmp_path_factory.mktemp("tagged")
    odd = [replace(s, english=s.english.replace(".", " Ωω.")) for s in ambiguous.documents[0]]
    documents = [[replace(s, tags="") for s in one] for one in (*ambiguous.documents[:5], odd)]
    for split in ("train", "valid", "test"):
        corpora.write(documents, folder / split)
    tagger = build_tagger(folder / "tagger", {"ωω": "SYM", "and": "CCONJ", "came": "VERB"})
    prepare(folder, folder / "data", "--like", ambiguous.data, "--tagger", tagger, "--max-ratio", 0)
    return replace(ambiguous, folder=folder, documents=documents)


@pytest.fixture(scope="module", params=[TRANSFORMER, LSTM], ids=["transformer", "lstm"])
def swayed(request, tagged, tmp_path_factory):
    """A model in which every signal sways every score."""
    folder = tmp_path_factory.mktemp("swayed")
    training = train(tagged.data, folder, f"{request.param} {EVERY} --max-update 1")
    return shaken(training.checkpoint, folder / "shaken.pt")


def forced_scores(translator, batch):
    return [float(found[0]["score"]) for found in DocumentScorer(translator.models).generate(batch)]


def test_raw_text_and_token_ids_get_the_signals_that_preparation_stored(tagged, swayed):
    expected = generate(tagged.data, swayed, "--score-reference").scores
    translator, domains = load(swayed), [one[0] for one in tagged.field("domain")]
    batch = translator.batch(tagged.field("english"), tagged.field("french"), domains=domains)
    assert forced_scores(translator, batch) == pytest.approx(expected, abs=1e-3)

    known = batch.select(np.arange(20))
    from_ids = translator.task.annotate(replace(known, annotations={})).annotations
    for kind in ("tags", "vectors"):
        torch.testing.assert_close(from_ids[kind].values, known.annotations[kind].values)
    for kind, given in batch.annotations.items():
        other = batch.annotations | {kind: given.like(given.values.roll(5, 0))}
        moved = forced_scores(translator, replace(batch, annotations=other))
        assert moved != pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("domain", ["prison", ""])
def test_every_interface_gives_the_same_translations(tagged, swayed, domain):
    flags = f"{SHORT} --domain '{domain}'"
    expected, sources = generate(tagged.data, swayed, flags), tagged.field("english")
    found = load(swayed, domain=domain).translate(sources)
    assert [line for document in found for line in document] == expected.translations
    lines = [line for document in sources for line in (*document, "")]
    typed = interactive(tagged.data, swayed, lines, f"{flags} --buffer-size 7").scores
    kept = [score for score, line in zip(typed, lines, strict=True) if line]
    assert kept == pytest.approx(expected.scores, abs=1e-3)
    assert generate(tagged.data, swayed, SHORT).scores != pytest.approx(expected.scores, abs=1e-3)


def test_each_signal_joins_the_aggregate_as_the_formula_says(tagged, swayed):
    translator = load(swayed)
    model, batch = translator.models[0], translator.batch(tagged.field("english"))
    (module,) = model.refined_layers().values()
    states = batch.source.like(torch.randn(len(batch.source.values), 32))
    features = {k: signal(batch.annotations[k], states) for k, signal in model.signals.items()}
    silent = {k: replace(feature, table=0 * feature.table) for k, feature in features.items()}
    added = sum(module.aggregation.signals[k](f.table[f.rows]) for k, f in features.items())
    with_them, without = (module.source_terms(states, None, f).values for f in (features, silent))
    expected = added @ module.relevance.weight[:, module.state_width :].T
    if module.rank:
        expected = torch.cat([expected, module.source_factor(added) / module.rank**0.5], 1)
    torch.testing.assert_close(with_them - without, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("backbone", [TRANSFORMER, LSTM])
def test_adding_signals_to_a_trained_model_changes_nothing_at_first(tagged, backbone, tmp_path):
    plain = train(tagged.data, tmp_path / "plain", f"{backbone} --context-size 1 --max-update 1")
    start = shaken(plain.checkpoint, tmp_path / "start.pt")
    flags = f"{backbone} {EVERY} --warm-start {start} --max-update 1"
    warm = train(tagged.data, tmp_path / "warm", f"{flags} --lr 0").checkpoint
    before, after = (generate(tagged.data, c, "--score-reference").scores for c in (start, warm))
    assert after == pytest.approx(before, abs=1e-4)


def test_fine_tuning_adds_a_domain_that_starts_as_no_label(tagged, swayed, tmp_path):
    splits = [f"--{name}={tagged.folder / name},domain=${{law}}" for name in ("train", "valid")]
    caar("prepare", "--like", swayed, *splits, "--out", tmp_path / "data")
    start = load_checkpoint(swayed)
    flags = f"--arch {start.architecture} {EXACT} --warm-start {swayed} --max-update 1 --lr 0"
    tuned = train(tmp_path / "data", tmp_path / "tuned", flags).checkpoint
    known = start.signals.labels["domain"]
    assert load_checkpoint(tuned).signals.labels["domain"] == [*known, "${law}"]
    name = "signals.domain.embedding.weight"
    assert torch.equal(weights(tuned)[name], start.weights[name][[*range(len(known) + 1), 0]])
    with pytest.raises(InputError, match="different labels"):
        load([swayed, tuned])


def test_a_checkpoint_names_its_signals_in_plain_data(tagged, swayed):
    stored = torch.load(swayed, weights_only=True)["task_state"]["fairseq_caar"]["signals"]
    assert sorted(stored["labels"]["tags"]) == ["CCONJ", "NOUN", "SYM", "VERB"]
    assert set(stored["labels"]["domain"]) == {one[0] for one in tagged.field("domain")}
    assert stored["tagger"] == str(tagged.folder / "tagger")
    assert stored["language_model"]["name"].endswith("language_model")


def test_a_moved_language_model_is_accepted_and_another_is_not(ambiguous, trained, tmp_path):
    checkpoint = trained(ambiguous, "transformer", "--use-language-model")
    sources = ambiguous.field("english")[:3]
    moved = shutil.copytree(ambiguous.folder / "language_model", tmp_path / "moved")
    found = load(checkpoint, language_model=str(moved)).translate(sources)
    assert found == load(checkpoint).translate(sources)
    other = build_language_model(tmp_path / "other", ["a"], seed=1)
    with pytest.raises(InputError, match="gives other vectors"):
        load(checkpoint, language_model=str(other)).translate(sources)
    with pytest.raises(InputError, match="If it has moved"):
        load(checkpoint, language_model=str(tmp_path / "gone")).translate(sources)
    flags = f"--test={ambiguous.folder / 'test'}", "--like", checkpoint, "--overwrite"
    for name, message in ((other, "cannot stand in"), ("", "caar prepare --like")):
        caar("prepare", *flags, "--language-model", name, "--out", tmp_path / "data")
        with pytest.raises(InputError, match=message):
            generate(tmp_path / "data", checkpoint)


@pytest.fixture
def translate(ambiguous, trained, capsys):
    def run(signal, *flags):
        checkpoint, text = trained(ambiguous, "transformer", signal), ambiguous.folder / "test"
        command = ["translate", "--model", checkpoint, f"{text}.en", "--docids", f"{text}.docids"]
        capsys.readouterr()
        status = main([str(part) for part in (*command, *flags)])
        printed = capsys.readouterr()
        return printed.err + printed.out if status else printed.out.splitlines()

    return run


@pytest.mark.parametrize("kind", ["tags", "domains"])
def test_caar_translate_takes_labels_from_a_file(ambiguous, translate, kind):
    found = translate(f"--use-{kind}", f"--{kind}", ambiguous.folder / f"test.{kind}")
    assert corpora.accuracy(ambiguous.documents, found, kind) >= 0.95


def test_caar_translate_takes_one_domain_for_all(translate):
    assert set(translate("--use-domains", "--domain", "prison")[1::4]) == {"1 cachot."}


def test_caar_translate_says_what_to_supply(ambiguous, translate, tmp_path):
    assert "--tags FILE" in translate("--use-tags")
    assert "one of medical, phones, prison" in translate("--use-domains", "--domain", "law")
    assert "leave out --domain" in translate("--use-tags", "--domain", "law")
    lines = (ambiguous.folder / "test.tags").read_text().splitlines()
    (tmp_path / "tags").write_text("\n".join([*lines[:-1], "PRON"]))
    message = translate("--use-tags", "--tags", tmp_path / "tags")
    assert f"test.en, line {len(lines)}: 1 tags" in message
    assert message.count("\n") == 1  # and no translation


def test_tags_follow_their_words_when_a_long_line_is_cut(ambiguous, trained):
    translator = load(trained(ambiguous, "transformer", "--use-tags"))
    lines, tags = ["It left.", "One cell."], ["PRON VERB PUNCT", "NUM NOUN PUNCT"]
    reader = SourceReader(translator.task, translator.text)
    line = Line(0, " ".join(lines), tags=" ".join(tags))
    pieces = reader.pieces(line, len(reader.whole(line).subwords))
    assert [" ".join(piece.tags) for piece in pieces] == tags


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--use-tags", "PREFIX.tags file, or --tagger"),
        ("--use-domains", "domain=NAME"),
        ("--use-language-model", "--language-model NAME"),
        ("--arch transformer_ct", "--language-model NAME"),
        ("--dynamic-window 3 --context-size 3", "would read all"),
        ("--domain law", "for translation only"),
    ],
)
def test_training_says_what_a_signal_needs(distant, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        train(distant.data, tmp_path, f"{TRANSFORMER} {flags} --max-update 1")


def test_importing_the_translator_leaves_logging_alone():
    program = (
        "from fairseq_caar import Translator; import logging, sys;"
        "assert (logging.root.level, logging.root.handlers) == (logging.WARNING, []);"
        "assert 'spacy' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
