"""The flags of fairseq's trainer that are refused, or that have nothing to act on."""

import logging

from omegaconf import DictConfig

from fairseq_caar.tasks.config import refuse

logger = logging.getLogger(__name__)

_OUR_CRITERION = "attention_regularized_cross_entropy"


def check_hardware_flags(flags: DictConfig) -> None:
    """For every command: precision, and how work is spread over devices."""
    common, spread = flags.common, flags.distributed_training
    whole = "is not supported, as every rank needs the whole model; use --ddp-backend legacy_ddp"
    problems = {
        "--amp is not supported; use --fp16 or --compute-dtype bf16": common.amp,
        "fairseq's --bf16 is for TPUs; use --compute-dtype bf16": common.bf16,
        "--tpu is not supported, as the shapes of a batch change at every step": common.tpu,
        "--quantization-config-path is for fairseq's own layers; translate with "
        "--compute-dtype int8 instead": common.quantization_config_path,
        f"--ddp-backend fully_sharded {whole}": str(spread.ddp_backend) == "fully_sharded",
        f"--cpu-offload {whole}": spread.cpu_offload,
        f"--pipeline-model-parallel {whole}": spread.pipeline_model_parallel,
        f"--model-parallel-size {whole}": common.model_parallel_size > 1,
        f"--checkpoint-shard-count {whole}": flags.checkpoint.checkpoint_shard_count > 1,
        "--zero-sharding is not supported, as every rank needs the whole optimizer; lower "
        "--max-tokens and raise --update-freq to save memory": str(spread.zero_sharding) != "none",
    }
    refuse(problems)


def check_training_flags(flags: DictConfig) -> None:
    """For fairseq-train, before the first epoch rather than after it."""
    task, data, saving = flags.task, flags.dataset, flags.checkpoint
    metric, maximize = saving.best_checkpoint_metric, saving.maximize_best_checkpoint_metric
    is_loss = metric in ("loss", "ppl") or metric.endswith("_loss")
    ours = getattr(flags.criterion, "_name", None) == _OUR_CRITERION
    problems = {
        "--compute-dtype int8 is for translation only; train with auto": str(task.compute_dtype)
        == "int8",
        "--domain is for translation only; train with --use-domains": task.domain is not None,
        "--num-shards is for translation only; give training several folders as DATA1:DATA2": (
            data.num_shards > 1
        ),
        "--best-checkpoint-metric bleu would keep the worst model; add "
        "--maximize-best-checkpoint-metric": metric == "bleu" and not maximize,
        f"--maximize-best-checkpoint-metric would keep the model with the worst {metric}; drop it, "
        "or add --best-checkpoint-metric bleu": is_loss and maximize,
        f"--best-checkpoint-metric {metric} is not logged; use loss, nll_loss, ppl or bleu": (
            ours and not is_loss and metric != "bleu"
        ),
        "--write-checkpoints-asynchronously overwrites checkpoints in place and leaves "
        "checkpoint_last.pt stale; drop it": saving.write_checkpoints_asynchronously,
        "--memory-efficient-fp16 keeps no fp32 weights for fused_adam to update; use --fp16, or "
        "--optimizer adam": flags.common.memory_efficient_fp16
        and getattr(flags.optimizer, "_name", None) == "fused_adam",
        "--curriculum and --grouped-shuffling need batches of like length, but these are runs of "
        "consecutive sentences; drop them": data.curriculum or data.grouped_shuffling,
        "--use-bmuf and --ddp-backend slowmo let the ranks' weights drift apart, so that a "
        "checkpoint could not resume them; use --update-freq to communicate less": (
            flags.optimization.use_bmuf or str(flags.distributed_training.ddp_backend) == "slowmo"
        ),
    }
    refuse(problems)
    _report_idle_flags(flags)
    # The loss applies the output layer itself, which that search would then take for unused.
    flags.distributed_training.find_unused_parameters = False


def _report_idle_flags(flags: DictConfig) -> None:
    """These do no harm, and stand in many a command line for stock fairseq."""
    task, data = flags.task, flags.dataset
    bleu = task.eval_bleu or task.best_checkpoint_metric == "bleu"
    idle = {
        "batches hold no padding": {
            "--left-pad-source": not task.left_pad_source,
            "--left-pad-target": task.left_pad_target,
            "--required-batch-size-multiple": data.required_batch_size_multiple not in (1, 8),
            "--required-seq-len-multiple": data.required_seq_len_multiple != 1,
        },
        "every weight gets a gradient": {
            "--find-unused-parameters": flags.distributed_training.find_unused_parameters
        },
        "the detokeniser follows the data's language": {
            "--eval-bleu-detok-args": task.eval_bleu_detok_args not in (None, "{}")
        },
        "--eval-bleu is not given": {
            "--eval-bleu-args": not bleu and task.eval_bleu_args != "{}",
            "--eval-bleu-lowercase": not bleu and task.eval_bleu_lowercase,
            "--eval-tokenized-bleu": not bleu and task.eval_tokenized_bleu,
        },
        "validation is disabled": {
            "--eval-bleu": data.disable_validation and bleu,
            "--patience": data.disable_validation and flags.checkpoint.patience > 0,
        },
    }
    for reason, names in idle.items():
        for name in filter(names.get, names):
            logger.warning(f"{name} has no effect, as {reason}")
