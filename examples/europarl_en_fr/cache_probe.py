"""How much do a document's earlier translations say about the next one?

A sentence-level model is given a continuous cache (Grave et al. 2017), which needs no training: it
raises the probability of each word that an earlier, similar decoder state went on to write. The
cache is filled once from the references and once from the model's own translations.
"""

import argparse
from itertools import groupby, product
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_caar import Translator
from fairseq_caar.corpus.contrastive.documents import read_documents

WINDOWS = (3, 16)
SHARPNESSES = (5, 10, 20)
MODEL_LOGITS = (-1, 0, 1, 2, 3, 4)


class Forced(NamedTuple):
    """For each target token of a document: the state that predicts it, and its sentence's place."""

    states: Tensor
    tokens: Tensor
    places: Tensor
    log_probabilities: Tensor


def force(translator: Translator, sources: list[str], targets: list[str]) -> Forced:
    (model,) = translator.models
    batch = translator.batch([sources], [targets])
    found = model(None, batch=batch, sites=[])
    logits = model.output_layer(found.features.values).float()
    own = -F.cross_entropy(logits, found.targets, reduction="none")
    places = torch.from_numpy(batch.reference.owners)
    return Forced(found.features.values.float(), found.targets, places, own)


def gains(reference: Forced, cache: Forced, window: int, centre: Tensor) -> Tensor:
    """The nats that the cache adds to a document, for each sharpness and logit of the model."""
    queries, keys = (F.normalize(side.states - centre, dim=1) for side in (reference, cache))
    distances = reference.places[:, None] - cache.places
    closeness = (queries @ keys.T - 1).masked_fill(
        (distances < 1) | (distances > window), -torch.inf
    )
    misses = reference.tokens[:, None] != cache.tokens
    own, totals = reference.log_probabilities, []
    for sharpness in SHARPNESSES:
        scores = sharpness * closeness
        hits, every = scores.masked_fill(misses, -torch.inf).logsumexp(1), scores.logsumexp(1)
        for logit in MODEL_LOGITS:
            mixed = hits.logaddexp(own + logit) - every.logaddexp(torch.tensor(float(logit)))
            totals.append((mixed - own).sum())
    return torch.stack(totals)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a sentence-level checkpoint")
    parser.add_argument("corpus", help="validation documents, named as for `caar prepare`")
    args = parser.parse_args()
    translator = Translator.load(args.model, device="cpu")
    _, pairs = read_documents(
        args.corpus, (translator.text.source_lang, translator.text.target_lang)
    )
    documents = [list(run) for _, run in groupby(pairs, key=lambda pair: pair.document)]
    sources = [[pair.source for pair in document] for document in documents]
    texts = {
        "references": [[pair.target for pair in document] for document in documents],
        "own translations": translator.translate(sources),
    }
    forced = {
        name: [force(translator, *sides) for sides in zip(sources, targets, strict=True)]
        for name, targets in texts.items()
    }
    centre = torch.cat([document.states for document in forced["references"]]).mean(0)
    for name, window in product(forced, WINDOWS):
        both = zip(forced["references"], forced[name], strict=True)
        best = torch.stack([gains(*sides, window, centre) for sides in both]).sum(0).max()
        print(f"{window} earlier {name}: {best / len(pairs):.3f} nats a sentence")


if __name__ == "__main__":
    main()
