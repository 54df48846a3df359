r"""Every speed benchmark, each beside its peer. docs/performance.md explains the tables.

    python benchmarks/speed.py DATA --out FOLDER --plain CHECKPOINT --caar CHECKPOINT \
        --test CORPUS --talks CORPUS --text FILE... \
        [--joined CHECKPOINT] [--annotated DATA] [--only PART...]

Finished rows in FOLDER are kept. Run it on an idle machine.
"""

import argparse
import importlib
import subprocess
from pathlib import Path

PARTS = {
    "training": (),
    "translating": ("plain", "caar", "test", "talks"),
    "overhead": (),
    "interfaces": ("plain", "caar", "talks", "text"),
    "scale": (),
    "methods": ("plain", "caar", "test"),
}


def same_settings(args: argparse.Namespace) -> bool:
    """Whether the rows in `--out`, if any, come from these arguments and this commit."""
    commit = subprocess.run(
        ["git", "rev-parse", "HEAD"], cwd=Path(__file__).parent, capture_output=True, check=False
    )
    settings, record = str([commit.stdout, vars(args) | {"only": None}]), args.out / "settings"
    if not record.exists():
        args.out.mkdir(parents=True, exist_ok=True)
        record.write_text(settings)
    return record.read_text() == settings


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="a folder from `caar prepare --align`")
    add("--out", type=Path, required=True)
    add("--plain", type=Path, help="a small sentence-level Transformer, trained on DATA")
    add("--caar", type=Path, help="transformer_caar_small, trained on DATA")
    add("--joined", type=Path, help="a small transformer_lst, trained on DATA, for the methods")
    add(
        "--test", help="parallel documents of 1,000 sentences or more, as `caar prepare` names them"
    )
    add("--talks", help="a dozen long parallel documents, named likewise")
    add("--text", type=Path, nargs="+", help="source text of 5,000 sentences or more")
    add("--annotated", type=Path, help="a folder like DATA with tags, domains and vectors")
    add("--only", nargs="+", choices=PARTS, help="by default, each part whose inputs are given")
    add("--fp16", action="store_true", help="on a GPU: for us and for stock fairseq")
    args = parser.parse_args()
    if not same_settings(args):
        parser.error(
            f"{args.out} holds rows for other arguments or another commit; use a new --out"
        )
    for part in args.only or PARTS:
        missing = " ".join(f"--{name}" for name in PARTS[part] if not vars(args)[name])
        if missing and args.only:
            parser.error(f"{part} needs {missing}")
        print(f"\n## {part.title()}\n", flush=True)
        print(
            f"Left out: it needs {missing}"
            if missing
            else importlib.import_module(part).table(args)
        )


if __name__ == "__main__":
    main()
