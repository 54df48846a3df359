"""The process that measures one checkpoint: `python -m fairseq_caar.experiments.measuring FILE`.

CXMI and contrastive results are sums by document, which is what the bootstrap resamples.
"""

import logging
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairseq_caar.translator import Translator

# isort: split

from fairseq_caar.analysis.contrast import ModelScorer, evaluate, measure_cxmi, read_sets
from fairseq_caar.checkpoints.loading import check_dictionaries, load_checkpoint
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.readers import Pair
from fairseq_caar.corpus.signals import DOMAIN
from fairseq_caar.corpus.translating import Line
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.errors import InputError
from fairseq_caar.experiments.measurements import CONTRAST, CXMI, TRANSLATION, Measurement
from fairseq_caar.experiments.sets import read_corpus, read_references
from fairseq_caar.experiments.workspace import read_json, write_json

logger = logging.getLogger(__name__)

_RARE_LETTERS = "ʔʕʘʡʢ"


class _Subject:
    """A model, and the text of one measurement."""

    def __init__(self, checkpoint: Path, measurement: Measurement) -> None:
        self.checkpoint, self.location = checkpoint, measurement.location
        self.translator = Translator.load(checkpoint, **measurement.options)
        self.task, self.text = self.translator.task, self.translator.text

    def translate(self) -> dict[str, Any]:
        pairs, dataset = self._read()
        if dataset is None:
            own = self.task.annotator.domain is None
            lines = [
                Line(p.document, p.source, p.paragraph, p.domain if own else None, p.tags)
                for p in pairs
            ]
            start, translations = time.perf_counter(), self.translator.stream().translate(lines)
        else:
            start, translations = time.perf_counter(), self._translate_split(dataset)
        seconds = time.perf_counter() - start
        (model,) = self.translator.models
        on_cpu = model.device.type == "cpu"
        return {
            "translations": translations,
            "sources": [pair.source for pair in pairs],
            "seconds": seconds,
            "device": f"CPU × {torch.get_num_threads()}" if on_cpu else "GPU",
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
        }

    def cxmi(self) -> dict[str, Any]:
        pairs, _ = self._read()
        # The scorer takes one label for all the text.
        domains, known = {pair.domain for pair in pairs}, self.task.signals.labels.get(DOMAIN, ())
        if self.task.annotator.domain is None and len(domains) == 1 and domains <= set(known):
            self.task.annotator.configure(domains.pop())
        report = measure_cxmi(ModelScorer(self.translator), pairs)
        return _by_document(report.documents, report.log_probabilities)

    def contrast(self) -> dict[str, Any]:
        report = evaluate(ModelScorer(self.translator), read_sets(self.location["path"]))
        return _by_document(report.documents, {c: report.right(c) for c in report.margins})

    def _read(self) -> tuple[list[Pair], DocumentDataset | None]:
        """The raw pairs, and for a split its token ids and stored signals too."""
        languages = self.text.source_lang, self.text.target_lang
        if "corpus" in self.location:
            return read_corpus(self.location["corpus"], languages), None
        data, split = Path(self.location["data"]), self.location["split"]
        folder = DataFolder(data, *languages)
        check_dictionaries(load_checkpoint(self.checkpoint), folder.vocabulary(), data)
        self.task.cfg.data = str(data)
        self.task.load_dataset(split)
        dataset = self.task.dataset(split)
        references, ids = read_references(data, split)
        names, indices = folder.domains(split, len(dataset)) or ([], np.full(len(dataset), -1))
        domains, sources = [*names, None], self._sources(dataset)
        rows = enumerate(zip(sources, references, ids, indices, strict=True), 1)
        return [Pair(s, t, line, id, domain=domains[d]) for line, (s, t, id, d) in rows], dataset

    def _sources(self, dataset: DocumentDataset) -> list[str]:
        """Text that is read as these token ids again. `<unk>` itself would become three tokens."""
        dictionary, codec = self.task.source_dictionary, self.text.source_codec()
        symbols = list(dictionary.symbols)
        unknown = (letter for letter in _RARE_LETTERS if letter not in dictionary)
        symbols[dictionary.unk()] = next(unknown, _RARE_LETTERS[0])
        return [
            codec.decode(symbols[token] for token in dataset.src[row][:-1].tolist())
            for row in range(len(dataset))
        ]

    def _translate_split(self, dataset: DocumentDataset) -> list[str]:
        """As `fairseq-generate` does."""
        models, symbols, codec = (
            self.translator.models,
            self.task.tgt_dict,
            self.text.target_codec(),
        )
        generator = self.task.build_generator(models, self.translator.search)
        limits = models[0].max_positions()
        batches = self.task.get_batch_iterator(dataset, max_positions=limits)
        hidden, translations = {symbols.bos(), symbols.eos()}, [""] * len(dataset)
        for sample in batches.next_epoch_itr(shuffle=False):
            found = self.task.inference_step(generator, models, sample)
            for row, (best, *_) in zip(sample["id"].tolist(), found, strict=True):
                tokens = (token for token in best["tokens"].tolist() if token not in hidden)
                translations[row] = codec.decode(symbols[token] for token in tokens)
        return translations


def _by_document(documents: np.ndarray, values: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {
        "sizes": np.bincount(documents).tolist(),
        "sums": {name: np.bincount(documents, own).tolist() for name, own in values.items()},
    }


_KINDS: dict[str, Callable[[_Subject], dict[str, Any]]] = {
    TRANSLATION: _Subject.translate,
    CXMI: _Subject.cxmi,
    CONTRAST: _Subject.contrast,
}


def main(request_file: Path) -> int:
    """One measurement's fault does not hold up the others. It is the last thing in the log."""
    request, faults = read_json(request_file), []
    for measurement in (Measurement(**fields) for fields in request["measurements"]):
        try:
            result = _KINDS[measurement.kind](_Subject(Path(request["checkpoint"]), measurement))
            write_json(Path(measurement.result), {"options": measurement.options, **result})
        except InputError as error:
            faults.append(f"{measurement.kind} of {measurement.name}: {error}")
    for fault in faults:
        logger.error(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    sys.exit(main(Path(sys.argv[1])))
