"""`caar contrast --build`: word-aligned documents in, a word-sense set out."""

import argparse
import logging
from pathlib import Path

from fairseq_caar.cli.models import given
from fairseq_caar.corpus.contrastive.documents import read_documents
from fairseq_caar.corpus.contrastive.json_lines import format_json_lines
from fairseq_caar.corpus.contrastive.senses import SenseOptions, build_examples
from fairseq_caar.corpus.contrastive.word_links import word_links
from fairseq_caar.corpus.prose_files import write_text
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.loading import read_terms

logger = logging.getLogger(__name__)

_SENSE_OPTIONS = ("min_count", "min_entropy", "per_sense")
OPTIONS = ("source_lang", "target_lang", "out", "words", "alignment_base", *_SENSE_OPTIONS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    build = parser.add_argument_group(
        "--build", f"--context-size is that of the examples ({SenseOptions.context_size})."
    )
    build.add_argument("-s", "--source-lang", metavar="LANG")
    build.add_argument("-t", "--target-lang", metavar="LANG")
    build.add_argument("--out", type=Path, metavar="FILE.jsonl", help="must be new")
    build.add_argument("--words", type=Path, metavar="FILE", help="test only these; one a line")
    for flag, kind, meaning in (
        ("min_count", int, "occurrences that make a translation a sense"),
        ("min_entropy", float, "of a word's senses, in bits"),
        ("per_sense", int, "most examples of a sense"),
    ):
        default = getattr(SenseOptions, flag)
        build.add_argument(
            f"--{flag.replace('_', '-')}", type=kind, metavar="N", help=f"{meaning} ({default})"
        )
    build.add_argument(
        "--alignment-base", type=int, choices=(0, 1), help="of SET,alignments=FILE (0)"
    )


def run(args: argparse.Namespace) -> None:
    if not (args.source_lang and args.target_lang and args.out):
        raise InputError("--build needs -s LANG, -t LANG and --out FILE.jsonl")
    if args.out.suffix != ".jsonl" or args.out.exists():
        raise InputError(f"--out {args.out}: give a new file whose name ends in .jsonl")
    options = SenseOptions(
        seed=args.seed,
        words=read_terms(args.words, args.encoding) if args.words else (),
        **given(args, ("context_size", *_SENSE_OPTIONS)),
    )
    corpus, pairs = read_documents(args.set, (args.source_lang, args.target_lang), args.encoding)
    examples = build_examples(pairs, word_links(corpus, pairs, args.alignment_base or 0), options)
    if not examples:
        raise InputError(
            f"no word of {corpus.source} has several frequent translations; give more text, "
            "or lower --min-count or --min-entropy"
        )
    write_text(args.out, format_json_lines(examples))
    words = len({example.phenomenon for example in examples})
    logger.info("Wrote %d examples of %d words to %s", len(examples), words, args.out)
