"""`caar contrast`: a checkpoint and a contrastive set in, accuracy out."""

import argparse
import logging
from itertools import chain
from pathlib import Path

from fairseq_caar.cli import contrast_build
from fairseq_caar.cli.models import MODEL_OPTIONS, add_model_options, given, load_translator
from fairseq_caar.cli.results import add_result_arguments, print_result
from fairseq_caar.corpus.contrastive import read_sets
from fairseq_caar.corpus.contrastive.documents import read_documents
from fairseq_caar.corpus.contrastive.scat import borrow_translations
from fairseq_caar.corpus.languages import primary_language
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.significance import Bootstrap

logger = logging.getLogger(__name__)

_ACCURACY_OPTIONS = ("exclude", "translations_from", "per_token")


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

    contrast_build.add_arguments(parser)
    add_result_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.build:
        running = [name for name in MODEL_OPTIONS if name != "context_size"]
        unread = "model", "json", "latex", "no_controls", *running, *_ACCURACY_OPTIONS
        _refuse(args, unread, "does not go with --build")
        contrast_build.run(args)
        return
    _refuse(args, contrast_build.OPTIONS, "goes with --build only")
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


def _refuse(args: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    for name, value in given(args, names).items():
        if value is not False:
            raise InputError(f"--{name.replace('_', '-')} {reason}; leave it out")
