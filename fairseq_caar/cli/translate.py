"""`caar translate`: raw text in, raw text out."""

import argparse
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_caar.cli.models import add_model_options, load_translator
from fairseq_caar.corpus.prepare.specs import parse_columns
from fairseq_caar.corpus.readers import FORMATS
from fairseq_caar.corpus.signals import DOMAIN, TAGS
from fairseq_caar.corpus.translating.documents import plan, translate_documents
from fairseq_caar.corpus.translating.lines import LineSource, translate_lines
from fairseq_caar.errors import InputError

if TYPE_CHECKING:
    from fairseq_caar.translator import Translator

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        required=True,
        metavar="CHECKPOINT",
        help="repeat it for an ensemble",
    )
    parser.add_argument("--encoding", default="utf-8", help="of the input (%(default)s)")

    lines = parser.add_argument_group("a sentence a line, to standard output")
    lines.add_argument("file", nargs="?", type=Path, metavar="FILE", help="(standard input)")
    lines.add_argument(
        "--docids",
        type=Path,
        metavar="FILE",
        help="a document id for each line; without it, an empty line ends a document",
    )
    lines.add_argument("--format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    lines.add_argument("--columns", metavar="KEY=COLUMN,...", help="of tables: source=1,document=3")

    prose = parser.add_argument_group("running text, a document a file")
    prose.add_argument("--prose", type=Path, metavar="FILE_OR_FOLDER", help="what to translate")
    prose.add_argument("--out", type=Path, metavar="FOLDER", help="files already there are skipped")
    prose.add_argument("--overwrite", action="store_true", help="translate those again")

    add = parser.add_argument_group(
        "for a model that was trained with these", "Each FILE has a line for each sentence."
    ).add_argument
    add("--domains", type=Path, metavar="FILE", help="domain labels")
    add("--paragraphs", type=Path, metavar="FILE", help="paragraph ids")
    add("--tags", type=Path, metavar="FILE", help="a part-of-speech tag for each word")

    add_model_options(parser.add_argument_group("model"), ("auto", "fp32", "bf16", "int8"))

    model = parser.add_argument_group("search and speed")
    model.add_argument("--beam", type=int, metavar="N", help="beam size (4)")
    model.add_argument("--lenpen", type=float, metavar="A", help="above 1 favours length (1)")
    model.add_argument("--batch-size", type=int, metavar="N", help="most sentences at once")
    model.add_argument("--max-tokens", type=int, metavar="N", help="most source tokens at once")
    model.add_argument(
        "--search-workers",
        type=int,
        default=0,
        metavar="N",
        help="processes, on a CPU (0: one for each thread)",
    )


def run(args: argparse.Namespace) -> None:
    if args.prose:
        _run_prose(args)
    else:
        _run_lines(args)


def _run_lines(args: argparse.Namespace) -> None:
    if args.out or args.overwrite:
        raise InputError("--out and --overwrite go with --prose; redirect lines with > FILE")
    columns = parse_columns(args.columns) if args.columns else None
    if args.domain is not None and args.domains:
        raise InputError("--domain and --domains both give the domains; drop one")
    translator = _load(args)
    stream = translator.stream()
    source = LineSource(
        sys.stdin.buffer if args.file in (None, Path("-")) else args.file,
        translator.text.source_lang,
        args.format or "auto",
        args.encoding,
        args.docids,
        columns,
        args.paragraphs,
        args.domains,
        args.tags,
        args.domain,
        stream.check,
    )
    translate_lines(source, stream.translate, sys.stdout.buffer, translator.paragraph_size)


def _run_prose(args: argparse.Namespace) -> None:
    if args.file or args.docids or args.format or args.columns:
        raise InputError("--prose takes one file or folder, and no --docids, --format or --columns")
    if args.paragraphs or args.domains or args.tags:
        raise InputError("--prose finds its own sentences; use --domain and --tagger, not files")
    if not args.out:
        raise InputError("--prose needs a folder for the translations; add --out FOLDER")
    if jobs := plan(args.prose, args.out, args.encoding, args.overwrite):
        translator = _load(args)
        langs = translator.text.source_lang, translator.text.target_lang
        translate = translator.stream().translate
        translate_documents(jobs, args.encoding, langs, translate, translator.paragraph_size)


def _load(args: argparse.Namespace) -> "Translator":
    translator = load_translator(args.model, args)
    signals = translator.task.annotator.signals
    if not args.tags:
        translator.task.annotator.check_tagger()
    for flag, unread in {
        "--tags": args.tags and TAGS not in signals.labels,
        "--domains": args.domains and DOMAIN not in signals.labels,
        "--paragraphs": args.paragraphs and translator.paragraph_size == 1,
    }.items():
        if unread:
            logger.warning("this model was trained without such labels, so %s is unused", flag)
    return translator
