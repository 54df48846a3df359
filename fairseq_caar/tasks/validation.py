"""Validation: the loss with the full context, and BLEU by the decoding of `fairseq-generate`."""

import json
import logging
import math
from collections.abc import Sequence
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.dataclass.configs import GenerationConfig
from fairseq.logging import metrics
from fairseq.tasks import FairseqTask
from omegaconf import DictConfig
from sacrebleu.metrics import BLEU
from torch import Tensor

from fairseq_caar.corpus.bpe import join_subwords
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.data.batch import Batch
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.catalogue import Settings, bleu_scorer
from fairseq_caar.modules.memory import Memory
from fairseq_caar.tasks.config import search_options

logger = logging.getLogger(__name__)

_ORDERS = range(4)
_STATISTICS = [
    "_bleu_sys_len",
    "_bleu_ref_len",
    *(f"_bleu_counts_{n}" for n in _ORDERS),
    *(f"_bleu_totals_{n}" for n in _ORDERS),
]


class ValidationBleu:
    """sacreBLEU of detokenised text, or with `--eval-tokenized-bleu` of Moses tokens.

    Its statistics are plain counts in the logging output, so the trainer sums them over ranks.
    """

    def __init__(self, cfg: DictConfig, dictionary: Dictionary, text: TextSettings | None) -> None:
        if text is None:  # a stock folder says nothing about its text
            tokenizer = "moses" if cfg.eval_bleu_detok == "moses" else "none"
            text = TextSettings(cfg.source_lang, cfg.target_lang, tokenizer, escape=True)
        self.cfg, self.dictionary, self.codec = cfg, dictionary, text.target_codec()
        self.search_options = _search_options(cfg.eval_bleu_args)
        settings = Settings(
            language=cfg.target_lang,
            tokenize="none" if cfg.eval_tokenized_bleu else None,
            lowercase=cfg.eval_bleu_lowercase or text.lowercase,
        )
        try:
            self.metric = bleu_scorer(settings)
        except InputError as error:
            raise InputError(
                str(error).replace("--tokenize char", "--eval-tokenized-bleu")
            ) from error

    def _text(self, tokens: Tensor, unknown: str) -> str:
        line = self.dictionary.string(
            tokens.cpu(), self.cfg.eval_bleu_remove_bpe, False, None, unknown
        )
        words = join_subwords(line.split())
        return " ".join(words) if self.cfg.eval_tokenized_bleu else self.codec.detokenize(words)

    def statistics(
        self, hypotheses: Sequence[Tensor], targets: Sequence[Tensor], raw: list[str] | None
    ) -> dict[str, int]:
        """
        Args:
            raw: the references as they were written, which beat `targets` when there are any.
        """
        translations = [self._text(tokens, self.dictionary.unk_string()) for tokens in hypotheses]
        if raw is None:  # an unknown word must not match one in the hypothesis
            references = [self._text(tokens, "UNKNOWNTOKENINREF") for tokens in targets]
        elif self.cfg.eval_tokenized_bleu:
            references = [" ".join(self.codec.literal.tokenize(line)) for line in raw]
        else:
            references = raw
        if self.cfg.eval_bleu_print_samples:
            logger.info(f"example hypothesis: {translations[0]}")
            logger.info(f"example reference: {references[0]}")
        bleu = self.metric.corpus_score(translations, [references])
        values = [bleu.sys_len, bleu.ref_len, *bleu.counts, *bleu.totals]
        return dict(zip(_STATISTICS, values, strict=True))


def validate(
    task: Any, sample: dict[str, Any], criterion: Any, bleu: ValidationBleu | None
) -> tuple[Tensor, int, dict[str, Any]]:
    """Keeps no state between calls, as an idle rank replays a batch whose logs are dropped."""
    model, cfg = task.model, task.cfg
    batch: Batch = sample["net_input"]["batch"].to(model.device)
    memory, results = Memory(), []
    for piece in batch.pieces(cfg.max_tokens_valid or math.inf, cfg.batch_size_valid):
        results.append(FairseqTask.valid_step(task, piece.sample(memory), model, criterion))
        memory.keep_only(piece.within_reach(model.context_size)[-1])
    losses, sizes, logs = zip(*results, strict=True)
    log = {key: sum(each[key] for each in logs) for key in logs[0]}
    if bleu:
        generator = task.build_generator([model], bleu.search_options)
        best = [found[0]["tokens"] for found in generator.generate(batch)]
        log |= bleu.statistics(best, batch.reference.split(), sample.get("references"))
    return torch.stack(losses).sum(), sum(sizes), log


def log_bleu(logging_outputs: list[dict[str, Any]]) -> None:
    """Add `bleu` to the metrics, if these are the logs of validation."""
    if _STATISTICS[0] not in logging_outputs[0]:
        return
    for name in _STATISTICS:
        metrics.log_scalar(name, int(sum(log[name] for log in logging_outputs)))

    def bleu(meters: Any) -> float:
        length, reference_length, *counts = (int(meters[name].sum) for name in _STATISTICS)
        score = BLEU.compute_bleu(counts[:4], counts[4:], length, reference_length, "exp").score
        return round(score, 2)

    metrics.log_derived("bleu", bleu)


def _search_options(text: str) -> GenerationConfig:
    example = """write it like '{"beam": 4, "lenpen": 0.6}'"""
    try:
        given = {**json.loads(text)}
    except (ValueError, TypeError) as error:
        raise InputError(f"--eval-bleu-args is not a JSON object; {example}") from error
    try:
        return search_options(given)
    except InputError as error:
        raise InputError(f"--eval-bleu-args: {error}") from error
