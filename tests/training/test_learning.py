"""Toy tasks that cannot be solved without context, learned through `fairseq-train`."""

import random
from dataclasses import dataclass

import numpy as np
import pytest

from fairseq_caar import Translator
from fairseq_caar.decoding.generator import DocumentScorer
from fairseq_caar.experiments.pronoun_corpus import (
    Sentence,
    make_documents,
    pronoun_accuracy,
    write_documents,
)
from tests.support import EXACT, STOCK, prepare, train

TRANSFORMER = (
    "--encoder-layers 1 --decoder-layers 2 --encoder-embed-dim 64 --encoder-ffn-embed-dim 64 "
    "--encoder-attention-heads 4 --decoder-attention-heads 4 --encoder-normalize-before "
    "--decoder-normalize-before --share-all-embeddings"
)
LSTM = "--arch lstm_caar --encoder-embed-dim 64 --lr 1e-2"
SYNONYMS = {"Paul": "vélo", "Marie": "biclou"}


def schedule(updates):
    return (
        f"--max-update {updates} --total-num-update {updates} --warmup-updates 30 "
        "--lr-scheduler polynomial_decay --disable-validation --save-interval 99"
    )


def synonym_documents(count, seed):
    """Who speaks first decides the word. From the fifth sentence on, no source window shows who."""
    generator = random.Random(seed)
    verbs = {"rolls": "roule", "shines": "brille", "squeaks": "grince"}

    def document(name):
        word, later = SYNONYMS[name], generator.choices(list(verbs), k=5)
        opening = Sentence(f"{name} has a bike.", f"{name} a un {word}.")
        return [opening, *(Sentence(f"The bike {v}.", f"Le {word} {verbs[v]}.") for v in later)]

    return [document(list(SYNONYMS)[n % 2]) for n in range(count)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learning")
    for name, count in {"train": 1500, "valid": 2, "test": 2}.items():
        documents = make_documents(count, seed=count) + synonym_documents(count // 3, seed=count)
        write_documents(documents, folder / name)
    return prepare(folder, folder / "data")


@pytest.fixture(scope="module")
def base(data, tmp_path_factory):
    flags = f"--arch transformer {TRANSFORMER} {schedule(200)}"
    return train(data, tmp_path_factory.mktemp("base"), flags, STOCK).checkpoint


@dataclass(frozen=True)
class Case:
    flags: str
    updates: int
    pronouns: bool = True
    synonyms: bool = False


CASES = {
    "caar": Case(f"--arch transformer_caar {TRANSFORMER}", 300),
    "caar-0": Case(f"--arch transformer_caar {TRANSFORMER} --context-size 0", 300, False),
    "caar-both": Case("--arch transformer_caar --context-side both BASE", 250, synonyms=True),
    "lstm": Case(LSTM, 1100),
    "lstm-0": Case(f"{LSTM} --context-size 0", 500, False),
    "lstm-both": Case(f"{LSTM} --context-side both --lr 6e-3 --clip-norm 0.5", 1000, synonyms=True),
    "concat": Case("--arch transformer_concat BASE", 400, synonyms=True),
    "lst": Case("--arch transformer_lst BASE", 700, synonyms=True),
    "han-encoder": Case("--arch transformer_han BASE", 300),
    "han-decoder": Case("--arch transformer_han --han-site decoder BASE", 500, synonyms=True),
    "cadec": Case("--arch transformer_cadec BASE", 300, synonyms=True),
}


@pytest.fixture(scope="module", params=CASES)
def learned(request, data, base, tmp_path_factory):
    case = CASES[request.param]
    flags = f"{case.flags.replace('BASE', f'--warm-start {base}')} {EXACT} {schedule(case.updates)}"
    checkpoint = train(data, tmp_path_factory.mktemp("run"), flags).checkpoint
    return case, Translator.load(checkpoint, beam=2, compute_dtype="fp32", device="cpu")


def sources(documents):
    return [[sentence.english for sentence in document] for document in documents]


def test_pronouns_are_right_with_context_and_at_chance_without(learned):
    case, translator = learned
    documents = make_documents(80, seed=99)
    translations = translator.translate(sources(documents))
    accuracy = pronoun_accuracy(documents, translations)
    if not case.pronouns:
        assert 0.4 < accuracy < 0.6
        return
    assert accuracy >= 0.95
    pairs = zip(sum(documents, []), sum(translations, []), strict=True)  # noqa: RUF017
    farthest = [one.pronoun_is_right(line) for one, line in pairs if one.distance == 3]
    assert np.mean(farthest) >= 0.95


def test_only_target_context_keeps_to_the_synonym_used_before(learned):
    case, translator = learned
    documents = synonym_documents(20, seed=99)
    other = dict(zip(SYNONYMS.values(), reversed(SYNONYMS.values()), strict=True))

    def last_scores(swap):
        targets = [[sentence.french for sentence in document] for document in documents]
        for target in targets if swap else ():
            word = target[-1].split()[1]
            target[-1] = target[-1].replace(word, other[word])
        batch = translator.batch(sources(documents), targets)
        scored = DocumentScorer(translator.models).generate(batch)
        return np.array([float(found[0]["positional_scores"].sum()) for found in scored[5::6]])

    preferred = np.mean(last_scores(swap=False) > last_scores(swap=True))
    assert preferred >= 0.95 if case.synonyms else 0.25 <= preferred <= 0.75

    # A model that writes each window anew does not see what it wrote before.
    if case.synonyms and not translator.models[0].translates_windows:
        expected = [[sentence.french for sentence in document] for document in documents]
        assert np.mean(np.array(translator.translate(sources(documents))) == expected) >= 0.95
