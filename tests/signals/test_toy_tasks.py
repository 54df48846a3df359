"""Each signal settles what the text leaves open, and a model without it can only guess."""

import numpy as np
import pytest
import torch

from fairseq_caar import Translator
from fairseq_caar.models.passes import SOURCE_CONTEXT
from tests.signals.corpora import CELL, FURTHEST, USUAL_DOMAIN, accuracy
from tests.support import generate

FLAGS = {"tags": "--use-tags", "domains": "--use-domains", "vectors": "--use-language-model"}
DYNAMIC = "--dynamic-window 2"


def scores(task, checkpoint, kinds, flags=""):
    translations = generate(task.data, checkpoint, f"--max-len-b 20 {flags}").translations
    return {kind: accuracy(task.documents, translations, kind) for kind in kinds}


@pytest.mark.parametrize(
    ("backbone", "signal"), [*(("transformer", s) for s in FLAGS), ("ct", "vectors")]
)
def test_a_signal_solves_its_own_task_and_no_other(ambiguous, trained, backbone, signal):
    checkpoint = trained(ambiguous, backbone, "" if backbone == "ct" else FLAGS[signal])
    found = scores(ambiguous, checkpoint, FLAGS)
    assert found.pop(signal) >= 0.95
    assert max(found.values()) < 0.75


def test_without_a_domain_the_usual_translation_is_chosen(ambiguous, trained):
    translator = Translator.load(trained(ambiguous, "transformer", FLAGS["domains"]), max_len_b=20)
    documents = ambiguous.field("english")[:1] * 4
    found = translator.translate(documents, domains=[*CELL, None])
    assert [one[1] for one in found] == [f"1 {CELL[d]}." for d in (*CELL, USUAL_DOMAIN)]


def test_the_dynamic_window_finds_the_noun_and_reads_only_two_sentences(distant, trained):
    # With seed 1 the selector settles on the wrong sentences; docs/signals.md states that risk.
    checkpoint = trained(distant, "transformer", f"{DYNAMIC} --seed 2", 300)
    assert scores(distant, checkpoint, ["window"])["window"] >= 0.95

    translator = Translator.load(checkpoint, compute_dtype="fp32", device="cpu")
    batch = translator.batch(distant.field("english"), distant.field("french"))
    with torch.no_grad():
        prediction = translator.models[0](None, batch=batch, sites=[SOURCE_CONTEXT])
    read = prediction.maps[SOURCE_CONTEXT].places.first_key >= 0
    assert read.sum(1).tolist() == np.minimum(batch.positions, 2).tolist()
    distances = [FURTHEST - french.index("Une chose.") for french in distant.field("french")]
    assert read[batch.positions == FURTHEST, distances].mean() >= 0.95


def test_a_fixed_window_of_as_many_sentences_cannot_find_the_noun(distant, trained):
    checkpoint = trained(distant, "transformer", "--context-size 2", 300)
    assert scores(distant, checkpoint, ["window"])["window"] < 0.75
