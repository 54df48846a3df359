"""The task's flags, and which of them and of the generator's are refused."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional, cast

from fairseq.dataclass import ChoiceEnum
from fairseq.dataclass.configs import GenerationConfig
from fairseq.tasks.translation import TranslationConfig
from omegaconf import II, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fairseq_caar.compute.precision import COMPUTE_DTYPES
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import CONTEXT_SIDES
from fairseq_caar.models.options import flag

ComputeDtype = ChoiceEnum(list(COMPUTE_DTYPES))

MAX_CONTEXT_SIZE = 10_000
MAX_BEAM = 10_000

# How the search options of non-autoregressive and speech models begin.
_OTHER_MODELS = ("iter_decode_", "retain_iter_", "print_step", "decoding_format", "eos_token")


@dataclass
class DocumentTranslationConfig(TranslationConfig):
    context_size: Optional[int] = field(
        default=None,
        metadata={
            "help": "earlier sentences that a sentence may see; 0 is sentence level "
            "(default: the checkpoint's, else the architecture's)"
        },
    )
    context_side: Optional[str] = field(
        default=None,
        metadata={
            "help": "source, or both to see the earlier translations too "
            "(default: the checkpoint's, else the architecture's)"
        },
    )
    run_length: Optional[int] = field(
        default=None,
        metadata={
            "help": "most consecutive sentences of a document in a training batch "
            "(default: about 128 tokens, within 1 + the context size and 1 + 4 × it)"
        },
    )
    compute_dtype: ComputeDtype = field(  # type: ignore[valid-type]
        default="auto",
        metadata={
            "help": "auto is bf16 where the hardware has it natively, else fp32; "
            "--fp16 wins when given; int8 is for translation only"
        },
    )
    domain: Optional[str] = field(
        default=None,
        metadata={
            "help": "when translating: the domain of all the text, for a model that uses one"
        },
    )
    search_workers: int = field(
        default=0,
        metadata={
            "help": "when translating on a CPU: processes that share the batches; "
            "0 is one for each thread, up to 16"
        },
    )
    eval_bleu_lowercase: bool = field(
        default=False, metadata={"help": "ignore case in validation BLEU"}
    )
    pretokenized: bool = field(
        default=False,
        metadata={"help": "fairseq-interactive reads subwords, and no output is detokenised"},
    )

    # fairseq gives a task only its own config, so these are copied from the other groups.
    num_shards: int = II("dataset.num_shards")
    shard_id: int = II("dataset.shard_id")
    max_tokens_valid: Optional[int] = II("dataset.max_tokens_valid")
    batch_size_valid: Optional[int] = II("dataset.batch_size_valid")
    checkpoint_suffix: str = II("checkpoint.checkpoint_suffix")
    best_checkpoint_metric: str = II("checkpoint.best_checkpoint_metric")
    path: Optional[str] = II("common_eval.path")
    post_process: Optional[str] = II("common_eval.post_process")


def command_flags(cfg: DictConfig) -> DictConfig:
    """Every group of flags of the fairseq command that the task's config is part of."""
    return cast(DictConfig, cfg._get_root())


def refuse(problems: Mapping[str, object]) -> None:
    """Raise the first message whose value is true."""
    for message, present in problems.items():
        if present:
            raise InputError(message)


def check_flags(cfg: DictConfig) -> None:
    """Refuse what would otherwise be ignored, or do harm, in silence."""
    sizes = cfg.max_tokens_valid, cfg.batch_size_valid
    problems = {
        "--context-size must not be negative": (cfg.context_size or 0) < 0,
        f"--context-size must be at most {MAX_CONTEXT_SIZE:,}": (cfg.context_size or 0)
        > MAX_CONTEXT_SIZE,
        "--context-side must be source or both": cfg.context_side not in (None, *CONTEXT_SIDES),
        "--search-workers must not be negative": cfg.search_workers < 0,
        "--run-length must be at least 1": cfg.run_length is not None and cfg.run_length < 1,
        "--max-tokens and --batch-size must be at least 1": any(
            size is not None and size < 1 for size in sizes
        ),
        "--shard-id must be from 0 to --num-shards minus 1": not 0 <= cfg.shard_id < cfg.num_shards,
        "--eval-bleu-detok must be space or moses": cfg.eval_bleu_detok not in ("space", "moses"),
        "--truncate-source would lose text; raise --max-source-positions instead, or use "
        "`caar translate`, which splits long lines": cfg.truncate_source,
        "--upsample-primary is not supported; give `caar prepare` the corpus "
        "several times": cfg.upsample_primary > 1,
        "--num-batch-buckets has no use here, as batches hold no padding": cfg.num_batch_buckets,
    }
    refuse(problems)


def search_options(given: Mapping[str, Any]) -> GenerationConfig:
    """The options of fairseq-generate by their names in Python, for text without references."""
    for name in given.keys() - GenerationConfig.__dataclass_fields__.keys():
        raise InputError(f"fairseq-generate has no option {name}")
    try:
        typed: Any = OmegaConf.merge(OmegaConf.structured(GenerationConfig), dict(given))
    except OmegaConfBaseException as error:
        raise InputError(f"{error.key}: {str(error).splitlines()[0]}") from error
    options = GenerationConfig(**{name: typed[name] for name in given})
    check_search(options)
    check_search_input(options, references=False, typed=False)
    return options


def check_search(search: GenerationConfig) -> None:
    """Refuse the flags of fairseq's generator that would fail, or be ignored, here."""
    usual = vars(GenerationConfig())
    given = {name for name in usual if getattr(search, name) != usual[name]}
    for name in sorted(given):
        if name.startswith(_OTHER_MODELS) or name.endswith("_mt"):
            raise InputError(f"{flag(name)} is for non-autoregressive or speech models; drop it")
    kinds = ("sampling", "diverse_beam_groups", "diversity_rate", "match_source_len", "constraints")
    searches = [flag(name) for name in kinds if name in given]
    needs = {
        "sampling_topk": "sampling",
        "sampling_topp": "sampling",
        "diverse_beam_strength": "diverse_beam_groups",
    }
    problems = {
        f"--beam must be at least 1, and at most {MAX_BEAM:,}": not 1 <= search.beam <= MAX_BEAM,
        "--nbest must be from 1 to --beam": not 1 <= search.nbest <= search.beam,
        "--temperature must be above 0": not search.temperature > 0,
        f"{' and '.join(searches)} are different searches; choose one": len(searches) > 1,
        **{
            f"{flag(name)} does nothing without {flag(other)}": name in given and other not in given
            for name, other in needs.items()
        },
        "--diverse-beam-groups must divide --beam": search.beam
        % max(search.diverse_beam_groups, 1),
        "--match-source-len sets the length; drop --min-len, --max-len-a and --max-len-b": (
            search.match_source_len and given & {"min_len", "max_len_a", "max_len_b"}
        ),
        "--replace-unk does not work on subwords; --unkpen 100 keeps <unk> out": "replace_unk"
        in given,
        "fairseq ignores --sacrebleu; use --scoring sacrebleu": search.sacrebleu,
        "fairseq ignores --no-early-stop; raise --beam instead": search.no_early_stop,
        "--retain-dropout keeps all dropout; drop --retain-dropout-modules": (
            search.retain_dropout_modules
        ),
        "--lm-path and --lm-weight are not supported, as fairseq would run code that stands in the "
        "language model's checkpoint; rescore an --nbest list instead": given
        & {"lm_path", "lm_weight"},
    }
    refuse(problems)


def check_search_input(search: GenerationConfig, references: bool, typed: bool) -> None:
    """Refuse the flags that need more than the command has.

    Args:
        references: whether it hands the search the target side.
        typed: whether it is fairseq-interactive, which alone reads constraints.
    """
    problems = {
        "--score-reference and --prefix-size need fairseq-generate, on a split with a target "
        "side": (search.score_reference or search.prefix_size) and not references,
        "--constraints needs fairseq-interactive, which reads them after a tab on each line": (
            search.constraints and not typed
        ),
        "fairseq-interactive cannot print soft alignments; use fairseq-generate": typed
        and str(search.print_alignment) == "soft",
    }
    refuse(problems)
