"""Each flag of fairseq's trainer and translation task works, is refused, or is reported as idle."""

import json
import math

import pytest
import sacrebleu
import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq_cli import preprocess, validate

from fairseq_caar import Translator
from fairseq_caar.errors import InputError
from tests.support import (
    EXACT,
    TASK,
    TRANSFORMER,
    Variants,
    caar,
    captured_log,
    prepare,
    train,
    weights,
)

FLAGS = (
    f"{TRANSFORMER} {EXACT} --encoder-layers 1 --decoder-layers 1 --train-subset test "
    "--batch-size 14 --max-update 2 --log-interval 1"
)


@pytest.fixture(scope="module")
def command(toy):
    return Variants.of_training(toy.data, FLAGS)


@pytest.fixture(scope="module")
def usual(command, tmp_path_factory):
    return command.train(tmp_path_factory.mktemp("usual"))


def assert_same_weights(*checkpoints):
    torch.testing.assert_close(*map(weights, checkpoints), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--amp", "use --fp16"),
        ("--bf16", "for TPUs"),
        ("--tpu", "shapes of a batch"),
        ("--quantization-config-path x.yaml", "int8"),
        ("--ddp-backend fully_sharded", "whole model"),
        ("--cpu-offload", "whole model"),
        ("--pipeline-model-parallel", "whole model"),
        ("--model-parallel-size 2", "whole model"),
        ("--zero-sharding os", "whole optimizer"),
        ("--ddp-backend slowmo", "drift apart"),
        ("--use-bmuf", "drift apart"),
        ("--write-checkpoints-asynchronously", "in place"),
        ("--curriculum 1", "like length"),
        ("--grouped-shuffling", "like length"),
        ("--num-shards 2", "translation only"),
        ("--upsample-primary 2", "several times"),
        ("--num-batch-buckets 2", "no padding"),
        ("--best-checkpoint-metric chrf", "not logged"),
        ("--maximize-best-checkpoint-metric", "worst loss"),
        ("--context-size 99999999", "at most 10,000"),
        ("--max-tokens 0", "at least 1"),
        ("--restore-file typo.pt", "typo.pt is not a file"),
        ("--continue-once typo.pt", "typo.pt is not a file"),
        ("--finetune-from-model typo.pt", "typo.pt is not a file"),
        ("--ema-seed-model typo.pt", "typo.pt is not a file"),
        ("""--eval-bleu --eval-bleu-args '{"beams": 2}'""", "no option beams"),
        ("""--eval-bleu --eval-bleu-args '{"beam": "wide"}'""", "--eval-bleu-args: beam"),
    ],
)
def test_a_flag_that_cannot_work_is_refused_before_training(command, tmp_path, flags, reason):
    config = command.config(f"--save-dir {tmp_path} {flags}")
    with pytest.raises(InputError, match=reason):
        tasks.setup_task(config.task).build_model(config.model)


def test_flags_with_nothing_to_act_on_are_reported_and_change_nothing(command, usual, tmp_path):
    flags = ["--required-batch-size-multiple 4", "--required-seq-len-multiple 8", "--patience 1"]
    flags += ["--left-pad-target", "--eval-bleu-lowercase", """--eval-bleu-detok-args '{"a": 1}'"""]
    flags += ["--find-unused-parameters"]
    training = command.train(tmp_path, f"--disable-validation {' '.join(flags)}")
    assert all(f"{flag.split()[0]} has no effect" in training.log for flag in flags)
    assert "has no effect" not in usual.log
    assert_same_weights(training.checkpoint, usual.checkpoint)


def test_data_loader_workers_change_nothing(command, usual, tmp_path):
    assert_same_weights(command.train(tmp_path, "--num-workers 2").checkpoint, usual.checkpoint)


def test_update_freq_and_skip_remainder_batch_set_the_updates_of_an_epoch(toy, command, tmp_path):
    size = sum(map(len, toy.documents["test"]))
    flags = "--batch-size 8 --update-freq 2 --max-epoch 1 --max-update 99 --disable-validation"
    sizes = command.train(tmp_path / "all", flags).stats("bsz")
    assert sum(sizes) == size and len(sizes) == math.ceil(size / 16)
    fewer = command.train(tmp_path / "fewer", f"{flags} --skip-remainder-batch").stats("bsz")
    assert fewer == sizes[:-1]


@pytest.mark.parametrize(
    ("flags", "updates"),
    [
        ("--finetune-from-model {}", [1, 2, 3]),
        ("--continue-once {}", [3]),
        ("--restore-file {} --reset-dataloader --reset-lr-scheduler --reset-meters", [3]),
        ("--restore-file {} --reset-optimizer", [1, 2, 3]),
    ],
)
def test_each_way_to_restore_takes_the_weights_and_the_sizes(toy, usual, tmp_path, flags, updates):
    flags = f"--arch transformer_caar {flags.format(usual.checkpoint)} --max-update 3 --lr 0 "
    flags += "--train-subset test --batch-size 9 --log-interval 1"
    training = train(toy.data, tmp_path, f"{flags} --optimizer-overrides \"{{'lr': 0.0}}\"")
    assert training.stats("num_updates") == updates
    assert_same_weights(training.checkpoint, usual.checkpoint)


def test_resuming_without_the_optimizer_says_that_the_schedule_starts_again(command, tmp_path):
    command.train(tmp_path, "--no-save-optimizer-state")
    assert "schedule start again" in command.train(tmp_path).log


def test_the_moving_average_is_resumed_and_can_translate(toy, command, usual, tmp_path):
    flags = "--store-ema --ema-decay 0.25"
    for updates in (1, 2):
        resumed = command.train(tmp_path, f"{flags} --max-update {updates}").checkpoint
        caar("average", resumed, "--ema", "--out", tmp_path / f"ema-{updates}.pt")
    before, now = weights(tmp_path / "ema-1.pt"), weights(resumed)
    expected = {name: 0.25 * before[name] + 0.75 * now[name] for name in now}
    torch.testing.assert_close(weights(tmp_path / "ema-2.pt"), expected)
    assert_same_weights(resumed, usual.checkpoint)
    assert len(Translator.load(tmp_path / "ema-2.pt", max_len_b=3).translate([["Hi."]])[0]) == 1
    with pytest.raises(InputError, match="trained without it"):
        command.train(tmp_path / "other", f"{flags} --finetune-from-model {usual.checkpoint}")


def test_max_valid_steps_validates_so_many_batches_of_each_subset(command, tmp_path):
    flags = "--valid-subset valid,train --max-valid-steps 2 --batch-size-valid 3"
    training = command.train(tmp_path, flags)
    assert training.stats("valid_bsz") == [6] == training.stats("train_bsz")[:1]


def test_a_fixed_validation_seed_gives_the_same_samples(toy, toy_checkpoint, tmp_path):
    search = json.dumps({"sampling": True, "beam": 1, "temperature": 2, "max_len_b": 9})
    flags = f"--arch transformer_caar --warm-start {toy_checkpoint} --lr 0 --max-update 3 "
    flags += f"--validate-interval-updates 1 --eval-bleu --eval-bleu-args '{search}'"
    command = Variants.of_training(toy.data, f"{flags} --no-save")
    assert len(set(command.train(tmp_path).stats("valid_bleu"))) > 1
    assert len(set(command.train(tmp_path, "--fixed-validation-seed 7").stats("valid_bleu"))) == 1


def test_the_plateau_schedule_and_memory_efficient_fp16_work(toy, tmp_path):
    flags = f"{FLAGS} --batch-size 99 --max-update 3 --lr-scheduler reduce_lr_on_plateau"
    plateau = train(toy.data, tmp_path / "plateau", f"{flags} --lr 1e-2 --lr-threshold 0.9")
    assert plateau.stats("lr") == pytest.approx([1e-2, 1e-2, 1e-3])
    flags = f"{FLAGS} --memory-efficient-fp16 --fp16-init-scale 1"
    with pytest.raises(InputError, match="--optimizer adam"):
        train(toy.data, tmp_path / "half", flags)
    half = train(toy.data, tmp_path / "half", f"{flags} --optimizer adam")
    assert all(map(math.isfinite, half.stats("loss"))) and half.checkpoint.exists()


def test_several_folders_take_turns_and_must_share_their_dictionaries(toy, tmp_path):
    other = tmp_path / "other"
    caar("prepare", "--like", toy.data, "--test", toy.text / "valid", "--out", other)
    flags = f"{FLAGS} --batch-size 99 --max-update 3"
    sizes = [sum(map(len, toy.documents[split])) for split in ("test", "valid", "test")]
    assert train(f"{toy.data}:{other}", tmp_path / "run", flags).stats("bsz") == sizes
    (other / "dict.en.txt").write_text("word 1\n")
    with pytest.raises(InputError, match="different dictionaries"):
        train(f"{toy.data}:{other}", tmp_path / "run", flags)


def test_a_folder_trains_in_the_other_direction_too(toy, tmp_path):
    data = prepare(toy.text, tmp_path / "data", "--separate-vocabularies")
    flags = f"{TRANSFORMER} {EXACT} -s fr --max-update 40 --eval-bleu"
    training = train(data, tmp_path / "run", f"""{flags} --eval-bleu-args '{{"beam": 1}}'""")
    translator = Translator.load(training.checkpoint, beam=1, compute_dtype="fp32")
    french = [[sentence.french for sentence in document] for document in toy.documents["valid"]]
    found = [line for document in translator.translate(french) for line in document]
    english = [line for document in toy.sources("valid") for line in document]
    assert (
        training.stats("valid_bleu")[-1]
        == round(sacrebleu.corpus_bleu(found, [english]).score, 2)
        > 5
    )


@pytest.mark.parametrize("impl", ["mmap", "cached", "raw"])
def test_each_kind_of_stock_folder_trains_with_symbols_in_its_text(tmp_path, impl):
    for language in ("en", "fr"):
        (tmp_path / f"text.{language}").write_text("a </s> b\n<pad> <s> c\n\nd <unk>\n")
    flags = f"-s en -t fr --destdir {tmp_path}/data --dataset-impl {impl} "
    flags += " ".join(f"--{split}pref {tmp_path}/text" for split in ("train", "valid", "test"))
    preprocess.main(options.get_preprocessing_parser().parse_args(flags.split()))
    (tmp_path / "data" / "test.en-fr.docids").write_text("1\n1\n1\n2\n")  # as contextual-mt has it
    flags = f"{FLAGS} --context-side both -s en -t fr" + " --dataset-impl raw" * (impl == "raw")
    training = train(tmp_path / "data", tmp_path / "run", flags)
    assert "4 sentences in 2 documents" in training.log
    assert training.stats("wpb") == [12, 12] and all(map(math.isfinite, training.stats("loss")))


def test_fairseq_validate_gives_the_loss_of_training(toy, usual, monkeypatch):
    flags = f"{toy.data} {TASK} {EXACT} --path {usual.checkpoint} --batch-size 5 --cpu "
    flags = f"{flags} --log-format json".split()
    given = options.parse_args_and_arch(
        options.get_validation_parser(), flags, suppress_defaults=True
    )
    arguments = options.parse_args_and_arch(options.get_validation_parser(), flags)
    monkeypatch.setattr(validate, "reset_logging", lambda: None)
    with captured_log() as log:
        validate.main(convert_namespace_to_omegaconf(arguments), given)
    row = json.loads(log.getvalue().splitlines()[-1])
    assert [float(row["valid_loss"])] == pytest.approx(usual.stats("valid_loss"), abs=2e-3)
