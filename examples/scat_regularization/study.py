"""Fine-tune on SCAT with and without attention regularization, and measure what changes.

`tune` trains and looks at validation data only; `test` then scores the test sets.
Both keep what is finished in --out, so they can be run again after an interruption.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from fairseq_caar import Translator, cli
from fairseq_caar.analysis.agreement import MEASURES, measure_agreement
from fairseq_caar.analysis.contrast import ContrastReport, ModelScorer, evaluate, read_sets
from fairseq_caar.analysis.contrast.controls import CONTEXT, without_context
from fairseq_caar.corpus.contrastive import ContrastiveSet
from fairseq_caar.corpus.contrastive.examples import fingerprint
from fairseq_caar.corpus.contrastive.scat import borrow_translations
from fairseq_caar.corpus.marks import read_scat
from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.experiments.commands import run_logged, train_command
from fairseq_caar.metrics.significance import Bootstrap

HELD_OUT = 850  # sentences of SCAT's training set that join its small validation set
SCAT_LINES, EUROPARL_LINES = 500, 300  # of the test sets, to translate
PARTS = ("en", "fr", "context.en", "context.fr")
# SCAT's context is one line, so one earlier "sentence" is all of it.
TRAINING = (
    "--context-side both --context-size 1 --max-tokens 2048 --label-smoothing 0.1 --dropout 0.1 "
    "--adam-betas (0.9,0.98) --weight-decay 1e-4 --clip-norm 1 --lr-scheduler polynomial_decay "
    "--disable-validation --no-epoch-checkpoints --no-save-optimizer-state --log-format json "
    "--log-interval 20 --distributed-world-size 1"
)
SMALL = (
    "--encoder-layers 3 --decoder-layers 3 --encoder-embed-dim 256 --encoder-ffn-embed-dim 1024 "
    "--encoder-attention-heads 4 --decoder-attention-heads 4 --encoder-normalize-before "
    "--decoder-normalize-before --share-all-embeddings"
)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    if not path.exists():
        path.write_text(json.dumps(compute()), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


class Study:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.out = args, args.out
        self.starts = {name: path for name in ("caar", "concat") if (path := vars(args)[name])}
        self.scat = args.sets / "scat/highlighted"
        self.out.mkdir(parents=True, exist_ok=True)

    def split_scat(self) -> None:
        """Write `train` and `valid`, which share no sentence with each other or with the test."""
        rows, keys = {}, {}
        for split in ("train", "valid", "test"):
            files = (read_lines(f"{self.scat}.{split}.{part}") for part in PARTS)
            rows[split] = list(zip(*files, strict=True))
            examples = read_scat(f"{self.scat}.{split}").examples
            keys[split] = [fingerprint(example.source.text) for example in examples]
        free = set(keys["train"]) - {*keys["valid"], *keys["test"]}
        held = set(random.Random(1).sample(sorted(free), HELD_OUT))
        for split, own, chosen in (("train", [], free - held), ("valid", rows["valid"], held)):
            pairs = zip(keys["train"], rows["train"], strict=True)
            columns = zip(*own, *(row for key, row in pairs if key in chosen), strict=True)
            for part, lines in zip(PARTS, columns, strict=True):
                write_lines(self.out / f"{split}.{part}", lines)

    def train(self, name: str, architecture: str, weight: float, scratch: bool = False) -> Path:
        args, folder = self.args, self.out / name
        updates = args.scratch_updates if scratch else args.updates
        start = SMALL.split() if scratch else ["--warm-start", str(self.starts[architecture])]
        flags = (
            f"{TRAINING} --arch transformer_{architecture} --lr {2e-3 if scratch else args.lr} "
            f"--max-update {updates} --total-num-update {updates} --warmup-updates {updates // 10} "
            f"--marks-probability {args.probability} --marks-weight {weight} --seed {args.seed}"
        )
        flags = [*flags.split(), *start, "--marks", str(self.out / "train")]
        if not (folder / "checkpoint_last.pt").exists():
            folder.mkdir(exist_ok=True)
            run_logged(train_command(args.data, folder, flags), folder / "train.log")
        return folder / "checkpoint_last.pt"

    def scat_pairs(self, prefix: Path | str) -> list[ContrastiveSet]:
        """With Lopes' wrong translations, in which the words that agree change gender too."""
        lopes = sets_at(self.args.sets / "contrastive/lopes")
        return [borrow_translations(own, lopes) for own in sets_at(prefix)]

    def validate(self, architecture: str, weight: float) -> float:
        name = f"{architecture}_{weight:g}"

        def accuracy() -> float:
            scorer = ModelScorer(Translator.load(self.train(name, architecture, weight)))
            sets = self.scat_pairs(self.out / "valid")
            return evaluate(scorer, sets, controls=False).accuracy.value

        return kept(self.out / f"{name}.valid.json", accuracy)

    def tune(self) -> dict[str, float]:
        """The best weight above 0 for each architecture."""
        if not (self.out / "valid.context.fr").exists():
            self.split_scat()
        weights = [0, *self.args.weights]
        found = {a: {w: self.validate(a, w) for w in weights} for a in self.starts}
        rows = [[name, *(100 * value for value in own.values())] for name, own in found.items()]
        print(tabulate(rows, ["Validation accuracy", *weights], "github", ".1f"), flush=True)
        return {name: max(self.args.weights, key=own.__getitem__) for name, own in found.items()}

    def measure(self, name: str, checkpoint: Path) -> dict[str, Any]:
        translator = Translator.load(checkpoint, max_len_a=1.5, max_len_b=10)
        for corpus, documents in self.documents().items():
            translations = translator.translate([sources for sources, _ in documents])
            scored = zip(translations, documents, strict=True)
            lines = (line for own, (_, references) in scored for line in own[-len(references) :])
            write_lines(self.out / f"{name}.{corpus}", lines)
        scorer, results = ModelScorer(translator), {}
        for title, sets in self.contrastive_sets().items():
            results[title] = evaluate(scorer, sets, controls=False).margins[CONTEXT].tolist()
        sites = []
        if translator.models[0].context_size:
            sites = measure_agreement(translator, f"{self.scat}.test", heads=1)
        results["agreement"] = [
            [site.site, len(site.lines)]
            + [float(own[m].mean()) for own in (site.values, site.uniform) for m in MEASURES]
            for site in sites
        ]
        return results

    def contrastive_sets(self) -> dict[str, list[ContrastiveSet]]:
        bawden = self.args.sets / "contrastive/bawden"
        scat = self.scat_pairs(f"{self.scat}.test")
        return {
            "SCAT": scat,
            "No context": [replace(own, examples=without_context(own.examples)) for own in scat],
            "Anaphora": sets_at(bawden / "anaphora.json"),
            "Lexical choice": sets_at(bawden / "lexical-choice.json"),
        }

    def documents(self) -> dict[str, list[tuple[list[str], list[str]]]]:
        """Source sentences, and the references of the last of them."""
        scat = [
            ([sentence.text for sentence in (*row.source_context, row.source)], [row.target.text])
            for row in read_scat(f"{self.scat}.test").examples[:SCAT_LINES]
        ]
        files = (
            read_lines(self.args.sets / f"europarl-enfr/test.{s}") for s in ("docids", "en", "fr")
        )
        lines = islice(zip(*files, strict=True), EUROPARL_LINES)
        turns = [list(turn) for _, turn in groupby(lines, lambda line: line[0])]
        europarl = [([line[1] for line in turn], [line[2] for line in turn]) for turn in turns]
        return {"scat": scat, "europarl": europarl}

    def test(self) -> None:
        for corpus, documents in self.documents().items():
            write_lines(self.out / f"reference.{corpus}", (s for _, own in documents for s in own))
        for architecture, weight in self.tune().items():
            names = [f"{architecture}_{end}" for end in (0, f"{weight:g}", "start", "scratch")]
            checkpoints = [
                self.train(names[0], architecture, 0),
                self.train(names[1], architecture, weight),
                self.starts[architecture],
                self.train(names[3], architecture, weight, scratch=True),
            ]
            results = {
                name: kept(
                    self.out / f"{name}.test.json", lambda n=name, c=path: self.measure(n, c)
                )
                for name, path in zip(names, checkpoints, strict=True)
            }
            self.report(results)

    def report(self, results: dict[str, Any]) -> None:
        """Every p-value is against the first system, fine-tuned without regularization."""
        columns: dict[str, Any] = {"System": list(results)}
        bootstrap = Bootstrap(whole_documents=True)
        for title, sets in self.contrastive_sets().items():
            first, *_ = reports = [
                ContrastReport(sets, {CONTEXT: np.array(own[title])}, bootstrap)
                for own in results.values()
            ]
            p_values = first.p_values([report.right() for report in reports[1:]])
            columns[title] = [100 * report.right(CONTEXT).mean() for report in reports]
            columns[f"p ({title})"] = [None, *p_values]
        print("", tabulate(columns, "keys", "github", ".3f"), sep="\n")
        rows = [[name, *row] for name, own in results.items() for row in own["agreement"]]
        header = ["System", "Site", "Rows", *MEASURES, *(f"uniform {m}" for m in MEASURES)]
        print("", tabulate(rows, header, "github", ".3f"), "", sep="\n")
        for corpus, metrics in (("scat", "bleu,pronoun_f"), ("europarl", "bleu")):
            files = [str(self.out / f"{name}.{corpus}") for name in ("reference", *results)]
            cli.main(["score", "-t", "fr", "--metrics", metrics, "--jobs", "1", "--ref", *files])


sets_at = cache(read_sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("stage", choices=("tune", "test"))
    add("data", type=Path, help="the prepared Europarl folder")
    add("--sets", type=Path, required=True, help="holds scat/, contrastive/ and europarl-enfr/")
    add("--caar", type=Path, metavar="CHECKPOINT", help="where transformer_caar starts")
    add("--concat", type=Path, metavar="CHECKPOINT", help="where transformer_concat starts")
    add("--out", type=Path, required=True, help="a folder of its own for each choice of options")
    add("--weights", type=float, nargs="+", default=[2, 8], help="to choose from")
    add("--updates", type=int, default=400)
    add("--scratch-updates", type=int, default=500)
    add("--probability", type=float, default=0.7, help="of a batch from SCAT")
    add("--lr", type=float, default=1e-3, help="at its peak, in fine-tuning")
    add("--seed", type=int, default=1)
    args = parser.parse_args()
    if not (args.caar or args.concat):
        parser.error("give --caar, --concat or both")
    getattr(Study(args), args.stage)()


if __name__ == "__main__":
    main()
