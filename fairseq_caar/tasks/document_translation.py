"""The `document_translation` task: where fairseq's commands meet the plugin."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.data.iterators import EpochBatchIterator
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.tasks import FairseqTask, register_task
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.checkpoints.loading import (
    Checkpoint,
    check_dictionaries,
    load_checkpoint,
    stored_signals,
    task_state,
)
from fairseq_caar.checkpoints.warm_start import freeze_base, warm_start
from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.signals import Signals
from fairseq_caar.corpus.vocabulary import Vocabulary, find_languages
from fairseq_caar.data.annotating import Annotator
from fairseq_caar.data.batch import Batch
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.data.loading import Split
from fairseq_caar.data.marked_mixture import MarkedMixture
from fairseq_caar.decoding.forced import Hypothesis
from fairseq_caar.decoding.generator import DocumentScorer
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.models.signals import SignalModel
from fairseq_caar.modules.memory import Memory
from fairseq_caar.tasks import text
from fairseq_caar.tasks.config import DocumentTranslationConfig, check_flags, resumed_checkpoint
from fairseq_caar.tasks.generation import build_generator
from fairseq_caar.tasks.iteration import batch_iterator
from fairseq_caar.tasks.signals import ensemble_signals, training_signals
from fairseq_caar.tasks.typed_lines import TypedLines
from fairseq_caar.tasks.validation import ValidationBleu, log_bleu

logger = logging.getLogger(__name__)


def _dictionary(symbols: Sequence[str]) -> Dictionary:
    dictionary = Dictionary()
    for symbol in symbols:
        dictionary.add_symbol(symbol)
    return dictionary


@register_task("document_translation", dataclass=DocumentTranslationConfig)
class DocumentTranslationTask(FairseqTask):
    """Translation in which a sentence may see the earlier sentences of its document.

    Training batches are short runs of sentences. All other batches are chunks of whole documents,
    which `valid_step` and `inference_step` work through with the full context.

    Attributes:
        signals, reads_paragraphs: what the models that it has built need, taken together.
    """

    model: DocumentModel  # the last one built
    mixture: MarkedMixture | None = None  # set by the criterion

    def __init__(self, cfg: DictConfig, vocabulary: Vocabulary) -> None:
        super().__init__(cfg)
        check_flags(cfg)
        self.vocabulary = vocabulary
        self.languages = cfg.source_lang, cfg.target_lang
        self.src_dict = _dictionary(vocabulary.source_symbols)
        self.tgt_dict = _dictionary(vocabulary.target_symbols)
        self._with_alignments = False
        self.signals, self.reads_paragraphs = Signals(), False
        self._stored_signals = Signals()
        self._typed_lines: TypedLines
        self._bleu = None
        if cfg.eval_bleu or cfg.best_checkpoint_metric == "bleu":
            self._bleu = ValidationBleu(cfg, self.tgt_dict, vocabulary.text)

    @classmethod
    def setup_task(cls, cfg: DictConfig, **kwargs: Any) -> "DocumentTranslationTask":
        if not cfg.data:
            raise InputError("give the data folder as the first argument")
        path = Path(utils.split_paths(cfg.data)[0])
        if path.is_dir() and not (cfg.source_lang and cfg.target_lang):
            cfg.source_lang, cfg.target_lang = find_languages(path)
        task = cls(cfg, DataFolder(path, cfg.source_lang, cfg.target_lang).vocabulary())
        for name in utils.split_paths(cfg.path) if cfg.path else ():
            checkpoint = load_checkpoint(name.replace(".pt", f"{cfg.checkpoint_suffix}.pt"))
            checkpoint.require_ours()
            check_dictionaries(checkpoint, task.vocabulary, path)
        return task

    @property
    def source_dictionary(self) -> Dictionary:
        return self.src_dict

    @property
    def target_dictionary(self) -> Dictionary:
        return self.tgt_dict

    def max_positions(self) -> tuple[int, int]:
        return self.cfg.max_source_positions, self.cfg.max_target_positions

    def state_dict(self) -> dict[str, Any]:
        return task_state(self.vocabulary, self.signals)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Called with each checkpoint's state, just before its model is built."""
        self._stored_signals = stored_signals(state_dict)

    # Models

    def build_model(self, cfg: DictConfig, from_checkpoint: bool = False) -> DocumentModel:
        architecture = ARCH_MODEL_REGISTRY[cfg._name]
        if not issubclass(architecture, DocumentModel):
            raise InputError(
                f"--arch {cfg._name} cannot read documents; for a plain model use "
                "transformer_caar or lstm_caar with --no-caar --context-size 0"
            )
        if from_checkpoint:
            architecture.resolve_options(cfg, None, resuming=False)
            self._adopt(super().build_model(cfg, from_checkpoint), self._stored_signals)
            self.model.set_context(self.cfg.context_size, self.cfg.context_side)
            return self.model

        if str(self.cfg.compute_dtype) == "int8":
            raise InputError("--compute-dtype int8 is for translation only; train with auto")
        if self.cfg.domain is not None:
            raise InputError("--domain is for translation only; train with --use-domains")
        resumed = resumed_checkpoint(self.cfg)
        start = self._starting_checkpoint(resumed or cfg.warm_start)
        if start and resumed:
            start.require_ours()
        architecture.resolve_options(cfg, start, resuming=resumed is not None)
        kinds = architecture.signal_kinds(cfg) if issubclass(architecture, SignalModel) else []
        shards = range(1, len(utils.split_paths(self.cfg.data)) + 1)
        splits = [self._split(self.cfg.train_subset, epoch) for epoch in shards]
        self._adopt(super().build_model(cfg), training_signals(kinds, splits, start, bool(resumed)))
        self.model.set_compute_dtype(str(self.cfg.compute_dtype))
        if start and not resumed:
            grows = isinstance(self.model, SignalModel)
            warm_start(self.model, self.model.with_new_labels(start) if grows else start)
        if cfg.freeze_base:
            if start is None:
                raise InputError("--freeze-base would freeze random weights; add --warm-start")
            freeze_base(self.model)
        return self.model

    def _adopt(self, model: DocumentModel, signals: Signals) -> None:
        if isinstance(model, SignalModel):
            model.add_signals(signals)
        self.model, self.signals = model, ensemble_signals(self.signals, signals)
        self.reads_paragraphs |= model.reads_paragraphs
        self.__dict__.pop("annotator", None)

    def _starting_checkpoint(self, path: Path | str | None) -> Checkpoint | None:
        if path is None:
            return None
        checkpoint = load_checkpoint(path)
        check_dictionaries(checkpoint, self.vocabulary, Path(self.cfg.data), self.languages)
        return checkpoint

    # Data

    def _split(self, name: str, epoch: int = 1) -> Split:
        """Of several folders, training takes one each epoch in turn; all else is in the first."""
        paths = utils.split_paths(self.cfg.data)
        path = paths[(epoch - 1) % len(paths) if name == self.cfg.train_subset else 0]
        impl = self.cfg.dataset_impl and str(self.cfg.dataset_impl)
        return Split(DataFolder(path, *self.languages), name, self.languages, impl)

    @property
    def has_alignments(self) -> bool:
        return self._split(self.cfg.train_subset).has_alignments

    def use_alignments(self) -> None:
        self._with_alignments = True

    @cached_property
    def annotator(self) -> Annotator:
        annotator = Annotator(self.signals, self.vocabulary.text, str(self.model.device))
        annotator.configure(self.cfg.domain)
        return annotator

    def annotate(self, batch: Batch) -> Batch:
        """With the signals that the models read, worked out from the source's token ids."""
        if not self.signals.kinds:
            return batch
        subwords = [[self.src_dict[i] for i in ids[:-1].tolist()] for ids in batch.source.split()]
        annotated = replace(batch, annotations={**batch.annotations, **self.annotator(subwords)})
        return annotated.to(batch.source.values.device)

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any
    ) -> None:
        files = self._split(split, epoch)
        if combine and self._split(f"{split}1").exists:
            raise InputError(
                f"{split} and {split}1 of {files.folder.path} cannot be combined here; "
                "give `caar prepare` both corpora for one split"
            )
        if self.cfg.load_alignments and split == self.cfg.train_subset and not self.has_alignments:
            raise InputError(f"{self.cfg.data} has no alignments; use `caar prepare --align`")
        dataset = files.load((self.src_dict, self.tgt_dict), self._with_alignments)
        dataset.annotations |= files.signals(dataset, self.annotator)
        dataset.for_training = "data_selector" in kwargs  # which only the trainer passes
        if self._bleu and not dataset.for_training:
            dataset.references = files.folder.references(split)
        if self.reads_paragraphs:
            dataset.keep_paragraphs(files.folder.paragraph_starts(split, len(dataset)))
        documents = int(dataset.begins_document.sum())
        logger.info(f"{split}: {len(dataset):,} sentences in {documents:,} documents")
        if documents == len(dataset) and self.model.context_size:
            logger.warning(
                f"context will be unused: every line of {split} is a document of its own; "
                f"{files.folder.path / split}.docids should give a document id for each line"
            )
        self.datasets[split] = dataset

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[Tensor], list[int]]:
        encoded = list(map(encode_fn, lines))
        tokens, lengths = super().get_interactive_tokens_and_lengths(encoded, str)
        self._typed_lines.expect(tokens, encoded)
        return tokens, lengths

    def build_dataset_for_inference(
        self, src_tokens: list[Tensor], src_lengths: list[int], constraints: Tensor | None = None
    ) -> DocumentDataset:
        dataset = DocumentDataset("the input", src_tokens, np.array(src_lengths), np.array([0]))
        dataset.constraints = constraints
        return dataset

    def get_batch_iterator(self, dataset: DocumentDataset, **options: Any) -> EpochBatchIterator:
        return batch_iterator(self, dataset, **options)

    # Validation

    def valid_step(
        self, sample: dict[str, Any], model: Any, criterion: Any
    ) -> tuple[Tensor, int, dict[str, Any]]:
        """Keeps no state between calls, as an idle rank replays a batch whose logs are dropped."""
        batch: Batch = sample["net_input"]["batch"].to(self.model.device)
        memory, results = Memory(), []
        for piece in batch.pieces(self.cfg.max_tokens_valid or math.inf, self.cfg.batch_size_valid):
            results.append(super().valid_step(piece.sample(memory), self.model, criterion))
            memory.keep_only(piece.within_reach(self.model.context_size)[-1])
        losses, sizes, logs = zip(*results, strict=True)
        log = {key: sum(each[key] for each in logs) for key in logs[0]}
        if self._bleu:
            generator = self.build_generator([self.model], self._bleu.search_options)
            best = [found[0]["tokens"] for found in generator.generate(batch)]
            log |= self._bleu.statistics(best, batch.reference.split(), sample.get("references"))
        return torch.stack(losses).sum(), sum(sizes), log

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        log_bleu(logging_outputs)

    # Translation

    def build_generator(
        self, models: Sequence[DocumentModel], args: Any, **kwargs: Any
    ) -> DocumentScorer:
        self._typed_lines = TypedLines(self.reads_paragraphs)
        return build_generator(self, models, args, **kwargs)

    def inference_step(
        self,
        generator: DocumentScorer,
        models: Sequence[DocumentModel],
        sample: dict[str, Any],
        prefix_tokens: Tensor | None = None,
        constraints: Tensor | None = None,
    ) -> list[list[Hypothesis]]:
        inputs = sample["net_input"]
        batch = inputs.get("batch") or self._typed_lines.batch(inputs["src_tokens"], self.annotator)
        return generator.generate(batch, prefix_tokens, constraints)

    def build_tokenizer(self, args: Any) -> Any:
        # fairseq's own BLEU splits at spaces, so after --remove-bpe it must be given tokens.
        if self.cfg.post_process and self.cfg.scoring == "bleu" and self.datasets:
            return super().build_tokenizer(args)
        return super().build_tokenizer(args) or self._own(text.Tokenizer)

    def build_bpe(self, args: Any) -> Any:
        return super().build_bpe(args) or self._own(text.Subwords)

    def _own(self, step: type) -> Any:
        settings = self.vocabulary.text
        return None if settings is None or self.cfg.pretokenized else step(settings)
