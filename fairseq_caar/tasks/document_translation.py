"""The `document_translation` task: where fairseq's commands meet the plugin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.data.iterators import EpochBatchIterator
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.tasks import FairseqTask, register_task
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.checkpoints.loading import (
    check_dictionaries,
    load_checkpoint,
    stored_signals,
    task_state,
)
from fairseq_caar.checkpoints.saving import progress_record
from fairseq_caar.corpus.signals import Signals
from fairseq_caar.corpus.vocabulary import Vocabulary
from fairseq_caar.data.annotating import Annotator
from fairseq_caar.data.batch import Batch
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.data.marked_mixture import MarkedMixture
from fairseq_caar.decoding.forced import Hypothesis
from fairseq_caar.decoding.generator import DocumentScorer
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.models.signals import SignalModel
from fairseq_caar.tasks import text
from fairseq_caar.tasks.config import (
    DocumentTranslationConfig,
    check_flags,
    check_search,
    check_search_input,
    command_flags,
)
from fairseq_caar.tasks.datasets import find_split, load_split, read_vocabulary, training_splits
from fairseq_caar.tasks.generation import build_generator
from fairseq_caar.tasks.iteration import batch_iterator
from fairseq_caar.tasks.patience import read_patience
from fairseq_caar.tasks.signals import ensemble_signals
from fairseq_caar.tasks.starting import Start
from fairseq_caar.tasks.trainer_flags import check_hardware_flags
from fairseq_caar.tasks.typed_lines import TypedLines
from fairseq_caar.tasks.validation import ValidationBleu, log_bleu, validate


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
        trains: whether the command is fairseq-train.
    """

    model: DocumentModel  # the last one built
    mixture: MarkedMixture | None = None  # set by the criterion
    trains = False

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
        check_hardware_flags(command_flags(cfg))
        check_search(command_flags(cfg).generation)
        task = cls(cfg, read_vocabulary(cfg))
        for name in utils.split_paths(cfg.path) if cfg.path else ():
            checkpoint = load_checkpoint(name.replace(".pt", f"{cfg.checkpoint_suffix}.pt"))
            checkpoint.require_ours()
            check_dictionaries(checkpoint, task.vocabulary, Path(cfg.data))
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
        progress = progress_record({"patience": read_patience()}) if self.trains else {}
        return task_state(self.vocabulary, self.signals) | progress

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
        self.trains, start = True, Start(self, cfg)
        self._adopt(super().build_model(cfg), start.signals(training_splits(self.cfg)))
        self.model.set_compute_dtype(str(self.cfg.compute_dtype))
        start.initialize(self.model)
        return self.model

    def _adopt(self, model: DocumentModel, signals: Signals) -> None:
        if isinstance(model, SignalModel):
            model.add_signals(signals)
        self.model, self.signals = model, ensemble_signals(self.signals, signals)
        self.reads_paragraphs |= model.reads_paragraphs
        self.__dict__.pop("annotator", None)

    # Data

    @property
    def has_alignments(self) -> bool:
        return find_split(self.cfg, self.cfg.train_subset).has_alignments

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
        dataset = load_split(self, split, epoch, combine, self._with_alignments)
        dataset.for_training = "data_selector" in kwargs  # which only the trainer passes
        if self._bleu and not dataset.for_training:
            dataset.references = find_split(self.cfg, split).folder.references(split, len(dataset))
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
        return validate(self, sample, criterion, self._bleu)

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        log_bleu(logging_outputs)

    # Translation

    def build_generator(
        self, models: Sequence[DocumentModel], args: Any, **kwargs: Any
    ) -> DocumentScorer:
        if self.cfg.path:  # one of fairseq's commands
            references = any(dataset.tgt is not None for dataset in self.datasets.values())
            check_search_input(command_flags(self.cfg).generation, references, not self.datasets)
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
        scorer = getattr(command_flags(self.cfg).scoring, "_name", None)
        if self.cfg.post_process and scorer == "bleu" and self.datasets:
            return super().build_tokenizer(args)
        return super().build_tokenizer(args) or self._own(text.Tokenizer)

    def build_bpe(self, args: Any) -> Any:
        return super().build_bpe(args) or self._own(text.Subwords)

    def _own(self, step: type) -> Any:
        settings = self.vocabulary.text
        return None if settings is None or self.cfg.pretokenized else step(settings)
