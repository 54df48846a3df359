"""`attention_regularized_cross_entropy`."""

import logging
import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Optional

from fairseq import utils
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from omegaconf import II, DictConfig
from torch import Tensor, nn

from fairseq_caar.compute.cross_entropy import smoothed_cross_entropy
from fairseq_caar.criterions.attention_losses import AlignmentLoss, AttentionLoss
from fairseq_caar.criterions.marked_attention import MarksLoss, comparable_sites
from fairseq_caar.data.batch import UNSCORED
from fairseq_caar.data.marked import load_marked
from fairseq_caar.data.marked_mixture import MarkedMixture
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)

DEFAULT_ALIGNMENT_WEIGHT = 0.05
DEFAULT_MARKS_WEIGHT = 2.0
DEFAULT_MARKS_PROBABILITY = 0.2


@dataclass
class AttentionRegularizedConfig(FairseqDataclass):
    label_smoothing: float = field(default=0.0, metadata={"help": "label smoothing; 0 is none"})
    alignment_weight: Optional[float] = field(
        default=None,
        metadata={
            "help": f"weight of the alignment loss (default: {DEFAULT_ALIGNMENT_WEIGHT} for CAAR "
            "when the data has alignments, else 0)"
        },
    )
    alignment_heads: Optional[int] = field(
        default=None, metadata={"help": "most heads whose mean attention is aligned (default: all)"}
    )
    marks: Optional[str] = field(
        default=None,
        metadata={
            "help": "examples with marked supporting words, to mix into training: "
            "a .jsonl file, or the prefix of files in SCAT's format"
        },
    )
    marks_probability: Optional[float] = field(
        default=None,
        metadata={
            "help": "share of the batches that are marked examples; 1 trains on them alone "
            f"(default: {DEFAULT_MARKS_PROBABILITY})"
        },
    )
    marks_weight: Optional[float] = field(
        default=None,
        metadata={
            "help": "weight of each divergence from the marks; 0 trains on their text only "
            f"(default: {DEFAULT_MARKS_WEIGHT})"
        },
    )
    marks_sites: Optional[str] = field(
        default=None,
        metadata={
            "help": "attention to regularize, with commas: encoder, cross, decoder, "
            "source_context, target_context (default: all that the model has)"
        },
    )
    marks_heads: Optional[int] = field(
        default=None,
        metadata={"help": "most heads whose mean attention is regularized (default: 1)"},
    )
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion("attention_regularized_cross_entropy", dataclass=AttentionRegularizedConfig)
class AttentionRegularizedCrossEntropy(FairseqCriterion):
    """Label-smoothed cross-entropy, plus losses on attention.

    The logged `loss` is the cross-entropy alone, as stock fairseq would report it.
    """

    def __init__(self, cfg: DictConfig, task: Any) -> None:
        super().__init__(task)
        if not hasattr(task, "use_alignments"):
            raise InputError("this criterion needs --task document_translation")
        if not 0 <= cfg.label_smoothing < 1:
            raise InputError("--label-smoothing must be at least 0 and below 1")
        self.smoothing, self.sentence_avg = cfg.label_smoothing, cfg.sentence_avg
        self.attention_losses: list[AttentionLoss] = []
        if weight := _alignment_weight(cfg, task):
            self.attention_losses.append(AlignmentLoss(weight, cfg.alignment_heads))
        _check_marks_flags(cfg)
        if cfg.marks is not None:
            self.attention_losses += _marks_losses(cfg, task.model)
            task.mixture = MarkedMixture(
                partial(load_marked, cfg.marks, task, task.model),
                cfg.marks_probability or DEFAULT_MARKS_PROBABILITY,
            )

    def forward(
        self, model: nn.Module, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        batch = sample["net_input"]["batch"].to(sample["target"].device)
        sites = [site for loss in self.attention_losses for site in loss.sites(batch)]
        prediction = model(**sample["net_input"] | {"batch": batch, "sites": sites})
        output: Any = model.output_layer
        features, targets = prediction.features.values, prediction.targets
        weights = prediction.token_weights
        if weights is not None and UNSCORED in batch.annotations:  # spare them the output layer
            scored = weights.nonzero()[:, 0]
            features, targets, weights = features[scored], targets[scored], weights[scored]
        total, nll = smoothed_cross_entropy(
            features, output.weight, output.bias, targets, self.smoothing, weights
        )
        sample_size = sample["nsentences" if self.sentence_avg else "ntokens"]
        log = {
            "loss": total.detach(),
            "nll_loss": nll,
            "ntokens": sample["ntokens"],
            "nsentences": sample["nsentences"],
            "sample_size": sample_size,
        }
        for loss in self.attention_losses:
            # Ranks must log the same keys and kinds: fairseq sums tensors and numbers apart.
            log |= {f"{loss.name}_sum": nll.new_zeros(()), f"{loss.name}_terms": 0}
            if loss.sites(batch):
                terms = loss.terms(batch, prediction.maps)
                total = total + terms.sum() * loss.factor(len(terms), sample["ntokens"])
                log |= {f"{loss.name}_sum": terms.detach().sum(), f"{loss.name}_terms": len(terms)}
        return total.clone(), sample_size, log

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        def total(key: str) -> float:
            return float(sum(log.get(key, 0) for log in logging_outputs))

        def log_bits(name: str, nats: float, count: float) -> None:
            if count:
                metrics.log_scalar(name, nats / count / math.log(2), count, round=3)

        log_bits("loss", total("loss"), total("sample_size"))
        log_bits("nll_loss", total("nll_loss"), total("ntokens"))
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))
        for key in logging_outputs[0]:
            if key.endswith("_terms"):
                name = key.removesuffix("_terms")
                log_bits(f"{name}_loss", total(f"{name}_sum"), total(key))

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True


def _alignment_weight(cfg: DictConfig, task: Any) -> float:
    """Decide whether to align, tell the user, and have the task load the links if so."""
    weight, available = cfg.alignment_weight, task.has_alignments
    if weight is not None and weight < 0:
        raise InputError("--alignment-weight must not be negative")
    if cfg.alignment_heads is not None and cfg.alignment_heads < 1:
        raise InputError("--alignment-heads must be at least 1")
    if weight and not available:
        raise InputError(
            f"--alignment-weight {weight} needs word alignments, but {task.cfg.data} has none; "
            "make them with `caar prepare --align`, or leave the flag out"
        )
    if weight is None:
        weight = DEFAULT_ALIGNMENT_WEIGHT if available and task.model.aligned_by_default else 0.0
    if weight:
        task.use_alignments()
        logger.info(f"using the data's word alignments, with --alignment-weight {weight}")
    else:
        reason = "its weight is 0" if available else "the data has no word alignments"
        logger.info(f"no alignment loss: {reason}")
        if cfg.alignment_heads is not None:
            logger.warning("--alignment-heads has no effect without an alignment loss")
    return weight


def _check_marks_flags(cfg: DictConfig) -> None:
    for name in ("probability", "weight", "sites", "heads"):
        if cfg.marks is None and cfg[f"marks_{name}"] is not None:
            raise InputError(f"--marks-{name} needs marked examples; name them with --marks")
    if cfg.marks_probability is not None and not 0 < cfg.marks_probability <= 1:
        raise InputError("--marks-probability must be above 0 and at most 1")
    if cfg.marks_weight is not None and not 0 <= cfg.marks_weight < math.inf:
        raise InputError("--marks-weight must be a number of 0 or more")
    if cfg.marks_heads is not None and cfg.marks_heads < 1:
        raise InputError("--marks-heads must be at least 1")


def _marks_losses(cfg: DictConfig, model: Any) -> list[MarksLoss]:
    """Decide which sites to regularize, and tell the user."""
    weight = DEFAULT_MARKS_WEIGHT if cfg.marks_weight is None else cfg.marks_weight
    if not weight:
        logger.info(f"training on the text of {cfg.marks} only: --marks-weight is 0")
        return []
    sites = comparable_sites(model)
    if cfg.marks_sites is not None:
        chosen = {site.strip() for site in cfg.marks_sites.split(",")}
        if not chosen <= set(sites):
            raise InputError(
                f"--marks-sites {cfg.marks_sites}: choose from this model's {', '.join(sites)}"
            )
        sites = [site for site in sites if site in chosen]
    logger.info(f"regularizing {', '.join(sites)} attention, with --marks-weight {weight}")
    if not model.target_context_size:
        logger.warning(
            "marks in the earlier translations will be unused; --context-side both uses them"
        )
    return [MarksLoss(site, weight, cfg.marks_heads or 1) for site in sites]
