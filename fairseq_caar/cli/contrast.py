"""`caar contrast`: a checkpoint and a contrastive set in, accuracy out."""

import argparse
import logging
from itertools import chain
from pathlib import Path

from fairseq_caar.cli.models import MODEL_OPTIONS, add_model_options, given, load_translator
from fairseq_caar.cli.results import add_result_arguments, print_result
from fairseq_caar.corpus.contrastive import read_sets
from fairseq_caar.corpus.contrastive.documents import read_documents
from fairseq_caar.corpus.contrastive.json_lines import format_json_lines
from fairseq_caar.corpus.contrastive.scat import borrow_translations
from fairseq_caar.corpus.contrastive.senses import SenseOptions, build_examples
from fairseq_caar.corpus.contrastive.word_links import word_links
from fairseq_caar.corpus.languages import primary_language
from fairseq_caar.corpus.prose_files import write_text
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.loading import read_terms
from fairseq_caar.metrics.significance import Bootstrap

logger = logging.getLogger(__name__)

_ACCURACY_OPTIONS = ("exclude", "translations_from", "per_token")
_SENSE_OPTIONS = ("min_count", "min_entropy", "per_sense")
_BUILD_OPTIONS = ("source_lang", "target_lang", "out", "words", "alignment_base", *_SENSE_OPTIONS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "set",
        metavar="SET",
        help="a file or folder of Bawden's, Voita's or Lopes' sets, ContraPro or SCAT, or a .jsonl "
        "file. With --cxmi or --build, parallel documents as `caar prepare` takes them",
    )
    parser.add_argument("--encoding", default="utf-8", help="of the input (%(default)s)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--cxmi", action="store_true", help="what context adds to the likelihood")
    mode.add_argument("--build", action="store_true", help="make a word-sense set; needs no model")

    model = parser.add_argument_group("model")
    model.add_argument(
        "--model", type=Path, action="append", metavar="CHECKPOINT", help="repeat for an ensemble"
    )
    add_model_options(model)

    test = parser.add_argument_group("test")
    test.add_argument(
        "--no-controls", action="store_true", help="skip no context and another document's"
    )
    test.add_argument(
        "--exclude",
        action="append",
        metavar="TRAINING_DATA",
        help="leave out examples whose source is in this corpus, data folder or SCAT; repeatable",
    )
    test.add_argument(
        "--translations-from",
        type=Path,
        metavar="SET",
        help="take each example's translations from this set: Lopes' for SCAT",
    )
    test.add_argument(
        "--per-token", action="store_true", help="compare mean log-probabilities, not sums"
    )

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
        build.add_argument(_flag(flag), type=kind, metavar="N", help=f"{meaning} ({default})")
    build.add_argument(
        "--alignment-base", type=int, choices=(0, 1), help="of SET,alignments=FILE (0)"
    )
    add_result_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.build:
        running = [name for name in MODEL_OPTIONS if name != "context_size"]
        unread = "model", "json", "latex", "no_controls", *running, *_ACCURACY_OPTIONS
        _refuse(args, unread, "does not go with --build")
        _run_build(args)
        return
    _refuse(args, _BUILD_OPTIONS, "goes with --build only")
    if not args.model:
        raise InputError("name a checkpoint with --model")
    if args.cxmi:
        _refuse(args, _ACCURACY_OPTIONS, "does not go with --cxmi")
    (_run_cxmi if args.cxmi else _run_accuracy)(args, Bootstrap(args.resamples, args.seed))


def _run_accuracy(args: argparse.Namespace, bootstrap: Bootstrap) -> None:
    sets = read_sets(args.set, args.encoding)
    if args.translations_from:
        lenders = read_sets(args.translations_from, args.encoding)
        sets = [borrow_translations(test, lenders) for test in sets]

    from fairseq_caar.analysis.contrast import ModelScorer, evaluate, leave_out, training_sources

    translator = load_translator(args.model, args)
    languages = translator.text.source_lang, translator.text.target_lang
    for published in {test.languages for test in sets if test.languages}:
        if published != tuple(map(primary_language, languages)):
            logger.warning(
                "The published set is %s-%s, but the model translates %s-%s", *published, *languages
            )
    if args.exclude:
        sources = [training_sources(spec, languages, args.encoding) for spec in args.exclude]
        sets = leave_out(sets, chain.from_iterable(sources))
    report = evaluate(
        ModelScorer(translator),
        sets,
        controls=not args.no_controls,
        per_token=args.per_token,
        bootstrap=bootstrap,
    )
    print_result(report, args)


def _run_cxmi(args: argparse.Namespace, bootstrap: Bootstrap) -> None:
    from fairseq_caar.analysis.contrast import ModelScorer, measure_cxmi

    translator = load_translator(args.model, args)
    languages = translator.text.source_lang, translator.text.target_lang
    _, pairs = read_documents(args.set, languages, args.encoding)
    scorer = ModelScorer(translator)
    report = measure_cxmi(scorer, pairs, controls=not args.no_controls, bootstrap=bootstrap)
    print_result(report, args)


def _run_build(args: argparse.Namespace) -> None:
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


def _refuse(args: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    for name, value in given(args, names).items():
        if value is not False:
            raise InputError(f"{_flag(name)} {reason}; leave it out")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
