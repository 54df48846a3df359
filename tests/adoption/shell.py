"""Runs the manual's commands: bash does the shell's part, and this process the programs'."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

from fairseq import checkpoint_utils, options
from fairseq_cli import generate, interactive, preprocess, train

from fairseq_caar import cli
from fairseq_caar.experiments.commands import PLUGIN
from scripts.options import command_parser
from tests.adoption.workspace import fill_rating_sheets
from tests.support import OURS, captured_log

# PATH holds only these, so every other program comes to `Shell.call` and nothing real starts.
TOOLS = ("cat", "cp", "mkdir", "mktemp", "head", "tail", "grep", "cut", "ls")
HANDOVER = r"""
set -o pipefail
command_not_found_handle() {
    local call status
    call=$(mktemp -d)
    printf '%s\0' "$@" > "$call/arguments"
    cat > "$call/in"
    echo "$call" >&"$REQUESTS"
    read -r status <&"$REPLIES"
    cat "$call/out"
    return "$status"
}
"""
NOT_RUN = ("pip", "make", "micromamba", "pytest")
FAIRSEQ = {
    "fairseq-preprocess": (preprocess, options.get_preprocessing_parser),
    "fairseq-train": (train, options.get_training_parser),
    "fairseq-generate": (generate, options.get_generation_parser),
    "fairseq-interactive": (interactive, options.get_interactive_generation_parser),
}
BRIEFLY = "--cpu --max-update 2 --max-target-positions 24 --compute-dtype fp32"
TINY = "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 16 --encoder-ffn-embed-dim 16"
ELLIPSIS = f"{OURS} --arch transformer_caar --lr 1e-3 --max-tokens 400"


class Shell:
    """Works in the current folder. With `parse_only`, programs only check their flags."""

    def __init__(self, scratch, parse_only=False):
        self.scratch, self.parse_only = scratch, parse_only
        scratch.mkdir()
        for tool in TOOLS:
            (scratch / tool).symlink_to(shutil.which(tool))

    def run(self, script):
        (asked, asking), (hearing, answering) = os.pipe(), os.pipe()
        environment = {"REQUESTS": str(asking), "REPLIES": str(hearing)}
        with (
            subprocess.Popen(
                [shutil.which("bash"), "+e" if self.parse_only else "-e", "-c", HANDOVER + script],
                stdin=subprocess.DEVNULL,
                pass_fds=(asking, hearing),
                env=environment | dict.fromkeys(("PATH", "TMPDIR"), str(self.scratch)),
            ) as bash,
            os.fdopen(asked) as requests,
            os.fdopen(answering, "w", buffering=1) as replies,
        ):
            os.close(asking)
            os.close(hearing)
            for line in requests:
                self._serve(Path(line.rstrip("\n")))
                print(0, file=replies)
        assert self.parse_only or bash.returncode == 0, script

    def _serve(self, call):
        command = (call / "arguments").read_text("utf-8").split("\0")[:-1]
        print(*command, file=sys.stderr)  # so that a failure shows whose it is
        with (
            (call / "in").open(encoding="utf-8") as given,
            (call / "out").open("w", encoding="utf-8") as out,
            mock.patch.object(sys, "stdin", given),
            contextlib.redirect_stdout(out),
            captured_log(),
        ):
            try:
                self.call(*command, parse_only=self.parse_only)
            except SystemExit as exit:
                assert not exit.code, command

    def call(self, program, *arguments, parse_only):
        if program == "caar":
            _caar(list(arguments), parse_only)
        elif program in FAIRSEQ:
            _fairseq(program, list(arguments), parse_only)
        elif program == "srun":
            self.call(*arguments[arguments.index("fairseq-train") :], parse_only=True)
        elif program == "comet-score":
            print("0.5\n" * len(Path(arguments[1]).read_text("utf-8").splitlines()), end="")
        elif program == "python":
            assert arguments[0] == "-m" or (PLUGIN.parent / arguments[0]).is_file(), arguments
        else:
            assert parse_only or program in NOT_RUN, f"how is {program} to be run?"


def _caar(arguments, parse_only):
    name = arguments[0]
    command_parser(name).parse_args(arguments[1:])
    # These download or start trainings of their own, and have their own tests.
    if parse_only or "--recipe" in arguments or name in ("demo", "tune", "compare"):
        return
    if arguments[:2] == ["rate", "report"]:
        fill_rating_sheets(*map(Path, arguments[2:4]))
    again = ["--overwrite", "--workers", "1"] if name == "prepare" else []
    assert cli.main(arguments + again) == 0, arguments


def _fairseq(program, arguments, parse_only):
    module, parser = FAIRSEQ[program]
    if "..." in arguments:
        arguments = [arguments[0], *ELLIPSIS.split(), *(a for a in arguments[1:] if a != "...")]
    arguments = [str(PLUGIN) if one == PLUGIN.name else one for one in arguments]
    if module is train:
        has_sizes = {"--warm-start", "--finetune-from-model", "--restore-file"} & set(arguments)
        arguments += BRIEFLY.split() + ([] if has_sizes else TINY.split())
        for function in (checkpoint_utils.save_checkpoint, train.should_stop_early):
            function.__dict__.clear()  # fairseq keeps the best score on these
    with mock.patch.object(sys, "argv", [program, *arguments]):
        if parse_only:
            options.parse_args_and_arch(parser())
        else:
            module.cli_main()
