"""What the task, the criterion and the decoder need of every architecture."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from fairseq.data import Dictionary
from fairseq.models import ARCH_MODEL_REGISTRY, BaseFairseqModel
from omegaconf import DictConfig
from torch import Tensor

from fairseq_caar.checkpoints.loading import Checkpoint
from fairseq_caar.compute.linear import Linear, supports_int8
from fairseq_caar.data.batch import INTACT, UNSCORED, Batch, unpadded
from fairseq_caar.errors import InputError
from fairseq_caar.models.options import Role, resolve
from fairseq_caar.models.passes import ALIGNMENT, DecoderPass, Forced, Pass, Stepwise
from fairseq_caar.modules.attention import AttentionMap
from fairseq_caar.modules.embedding import EOS, UNK, TokenEmbedding
from fairseq_caar.modules.memory import Memory
from fairseq_caar.modules.ragged import Ragged

CONTEXT_SIDES = ("source", "both")
_RUN_TOKENS = 128


@dataclass
class Prediction:
    """The decoder's output on given targets.

    Attributes:
        features: the input of the output layer, for each of `targets`.
        maps: the attention that was asked for.
        token_weights: a factor for each token's loss.
    """

    features: Ragged
    targets: Tensor
    maps: dict[str, AttentionMap]
    token_weights: Tensor | None = None


class DocumentModel(BaseFairseqModel):
    """An encoder that fills a `Memory`, and a decoder that reads it.

    Class attributes:
        backbone: the kind of stock model that it extends, and can be warm-started from.
        method: architectures that differ only in size share this name.
        defaults: its option values, where they differ from the options' own.
        sides: the values of `--context-side` that it can be trained with.
        copies: for `--warm-start`, prefixes of new weights, and of those that they start from.

    Attributes:
        context_size, context_side: as set for this run; `cfg` has those of training.
        aligned_by_default: whether word alignments are used when the data has them.
        needs_long_runs: whether most of its training must have a full window.
        reads_paragraphs: whether a sentence sees all of its paragraph, later sentences included.
        steps_in_training: whether an update takes a step for each token of its longest sentence.
        translates_windows: whether the search writes the earlier sentences again before each.
    """

    backbone: ClassVar[str]
    method: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]]
    sides: ClassVar[tuple[str, ...]] = CONTEXT_SIDES
    copies: ClassVar[Mapping[str, str]] = {}
    aligned_by_default = False
    needs_long_runs = False
    reads_paragraphs = False
    steps_in_training = False
    translates_windows = False

    def __init__(self, cfg: DictConfig, source: Dictionary, target: Dictionary) -> None:
        super().__init__()
        self.cfg = cfg
        self.context_size: int = cfg.context_size
        self.context_side: str = cfg.context_side
        if cfg.context_side not in self.sides:
            raise InputError(
                f"{cfg._name} takes only --context-side {self.sides[0]}; leave the flag out"
            )
        if cfg.share_all_embeddings and (
            source.symbols != target.symbols or cfg.encoder_embed_dim != cfg.decoder_embed_dim
        ):
            raise InputError(
                "--share-all-embeddings needs a joint dictionary and equal embedding widths; "
                "use --share-decoder-input-output-embed instead"
            )

    def encode(self, run: Pass) -> None:
        """Store what the decoder, and later sentences, need of `run.batch.source`."""
        raise NotImplementedError

    def decode(self, run: DecoderPass) -> Tensor:
        """The features that predict the token after each of `run.tokens`, [rows, width].

        On a `Forced` pass, store what later sentences need of the target too.
        """
        raise NotImplementedError

    def predict(self, batch: Batch, memory: Memory, sites: Collection[str] = ()) -> Prediction:
        """Run the decoder on `batch.target`. The batch must have been encoded into `memory`."""
        run = Forced(batch, memory, sites)
        features, weights = run.target.like(self.decode(run)), None
        if UNSCORED in batch.annotations:
            weights = run.target.spread(1 - batch.annotations[UNSCORED].values.flatten().float())
        return Prediction(features, run.target.values, run.maps, weights)

    def start(self, batch: Batch, memory: Memory, beam_size: int) -> Stepwise:
        """Begin a search. The batch must have been encoded into `memory`."""
        return Stepwise(batch, memory, beam_size)

    def remember(self, batch: Batch, memory: Memory) -> None:
        """Make `batch.target` the target context of later sentences."""
        self.predict(batch, memory)

    def written(self, run: Forced, like: Tensor) -> Tensor:
        """A state only predicts its token. This unit-scale vector says which one was written."""
        vectors = F.embedding(run.target.values, self.output_layer.weight).to(like.dtype)
        return F.layer_norm(vectors, vectors.shape[1:])

    @property
    def attention_sites(self) -> list[str]:
        """The attention that can be asked for, by the names in `passes.py`."""
        return [ALIGNMENT]

    @classmethod
    def build_model(cls, cfg: DictConfig, task: Any) -> "DocumentModel":
        if cfg.context_size is None:
            raise InputError(f"--arch {cfg._name} needs --task document_translation")
        return cls(cfg, task.source_dictionary, task.target_dictionary)

    @classmethod
    def resolve_options(cls, cfg: DictConfig, start: Checkpoint | None, resuming: bool) -> None:
        """Fill in the unset options, given the checkpoint that training starts from."""
        inherited = set(Role) if resuming else {Role.SIZE}
        if start is not None:
            theirs = ARCH_MODEL_REGISTRY.get(start.architecture)
            backbone = getattr(theirs, "backbone", start.architecture)
            if not backbone.startswith(cls.backbone):
                raise InputError(
                    f"{start.path} holds a {start.architecture} model, which --arch {cfg._name} "
                    f"cannot start from; give a {cls.backbone} checkpoint"
                )
            if getattr(theirs, "method", None) == cls.method and start.options["context_size"]:
                inherited.add(Role.METHOD)
        resolve(cfg, getattr(cls, "__dataclass"), cls.defaults, start, inherited)

    def embeddings(
        self, source: Dictionary, target: Dictionary
    ) -> tuple[TokenEmbedding, TokenEmbedding]:
        first = TokenEmbedding(len(source), self.cfg.encoder_embed_dim)
        if self.cfg.share_all_embeddings:
            return first, first
        return first, TokenEmbedding(len(target), self.cfg.decoder_embed_dim)

    @property
    def output_layer(self) -> Linear:
        return self.decoder.output_projection

    @property
    def device(self) -> torch.device:
        return self.output_layer.weight.device

    def run_length(self, sentence_tokens: float) -> int:
        """The most consecutive sentences in a training batch, by default, given their mean size.

        A long run has few sentences that lack their context. But its sentences resemble each
        other, and the sentence-level weights learn less from them than from a mixed batch.
        """
        longest = 4 * self.context_size + 1
        if self.needs_long_runs or self.cfg.freeze_base:
            return longest
        return min(max(round(_RUN_TOKENS / sentence_tokens), self.context_size + 1), longest)

    @property
    def target_context_size(self) -> int:
        """How many earlier translations a sentence sees."""
        return self.context_size if self.context_side == "both" else 0

    def set_context(self, size: int | None, side: str | None) -> None:
        """Run with other context than in training. None keeps the value of training."""
        if size and not self.cfg.context_size:
            raise InputError(
                "this model was trained with --context-size 0 and has no layers for context; "
                "leave the flag out, or add them by training with --warm-start"
            )
        if side == "both" and self.cfg.context_side != "both":
            raise InputError(
                "this model was trained on source context only; leave --context-side out, "
                "or train it with --context-side both and --warm-start"
            )
        self.context_size = self.cfg.context_size if size is None else size
        self.context_side = side or self.cfg.context_side

    def set_compute_dtype(self, name: str) -> None:
        """One of `COMPUTE_DTYPES`, for the device that the model is on."""
        if self.output_layer.weight.dtype != torch.float32:  # fairseq's --fp16 wins
            name = "auto"
        if name == "int8" and not supports_int8(self.device):
            raise InputError(
                "--compute-dtype int8 needs an x86 CPU with VNNI, and no GPU; use auto"
            )
        for module in self.modules():
            if isinstance(module, TokenEmbedding):
                module.compute_dtype = name
            elif isinstance(module, Linear):
                module.int8 = name == "int8"

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor | None = None,
        prev_output_tokens: Tensor | None = None,
        batch: Batch | None = None,
        memory: Memory | None = None,
        sites: Collection[str] | None = None,
    ) -> Any:
        """A `Prediction` if `sites` is given; else padded logits, as fairseq's criteria expect.

        Without a `batch`, each of the padded sentences is a document of its own.
        """
        if batch is None:
            assert prev_output_tokens is not None
            inputs = unpadded(prev_output_tokens)
            target = inputs.like(torch.cat([inputs.values[1:], inputs.values.new_full((1,), EOS)]))
            ids = np.arange(len(src_tokens))
            batch = Batch(ids, np.zeros_like(ids), unpadded(src_tokens), target)
        batch = batch.to(self.device)
        if self.training and self.cfg.coword_dropout:
            batch = _hide_words(batch, self.cfg.coword_dropout)
        run = Pass(batch, memory or Memory(), sites or ())
        self.encode(run)
        prediction = self.predict(run.batch, run.memory, run.sites)
        prediction.maps.update(run.maps)
        if sites is not None:
            return prediction
        if prediction.token_weights is not None:
            raise InputError("this set-up needs --criterion attention_regularized_cross_entropy")
        features = prediction.features
        return features.like(self.output_layer(features.values)).padded(), {}

    def get_normalized_probs(
        self, net_output: tuple, log_probs: bool, sample: Any = None
    ) -> Tensor:
        logits = net_output[0].float()
        return logits.log_softmax(-1) if log_probs else logits.softmax(-1)

    def max_positions(self) -> tuple[int, int]:
        return self.cfg.max_source_positions, self.cfg.max_target_positions

    def max_decoder_positions(self) -> int:
        return self.max_positions()[1]

    def set_num_updates(self, num_updates: int) -> None:
        """No module needs the count, so fairseq's walk over all of them at each step is spared."""


def _hide_words(batch: Batch, share: float) -> Batch:
    """CoWord dropout (Fernandes et al. 2021), with the unknown word as the mask."""
    source = batch.source
    hidden = source.index(batch.random().random(len(source.values)) < share)
    masked = source.like(source.values.masked_fill(hidden & (source.values != EOS), UNK))
    return replace(batch, source=masked, annotations={**batch.annotations, INTACT: source})
