"""`caar attention`: measure and draw what a model attends to."""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_caar.analysis.attention.documents import Document, read_document
from fairseq_caar.analysis.attention.gold import read_gold
from fairseq_caar.analysis.attention.page import render_page
from fairseq_caar.analysis.attention.trace import VIEWS, Trace
from fairseq_caar.cli.models import add_model_options, load_translator
from fairseq_caar.cli.results import add_result_arguments, print_result
from fairseq_caar.corpus.prepare.specs import parse_columns, parse_splits
from fairseq_caar.corpus.prose_files import refuse_to_overwrite, write_text
from fairseq_caar.corpus.readers import FORMATS, Columns, Corpus
from fairseq_caar.errors import InputError
from fairseq_caar.extras import require
from fairseq_caar.metrics.significance import Bootstrap

if TYPE_CHECKING:
    from fairseq_caar.analysis.attention.tracing import Tracer

# What needs torch or matplotlib is imported where it is used, so that --help does not wait.

logger = logging.getLogger(__name__)

_PICTURES = (".svg", ".png", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, run: Callable[..., None], summary: str) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(action=run)
        _add_model_arguments(subparser)
        return subparser

    page = action("page", _page, "write one HTML page for a document")
    _add_document_arguments(page, "PAGE.html")
    page.add_argument(
        "--max-sentences", type=_positive, default=300, metavar="N", help="show so many (300)"
    )

    plot = action("plot", _plot, "draw heat maps of one sentence")
    _add_document_arguments(plot, f"FIGURE{{{','.join(_PICTURES)}}}")
    plot.add_argument(
        "--sentence", type=_positive, default=1, metavar="N", help="of the document, from 1 (1)"
    )
    plot.add_argument(
        "--show",
        type=_views,
        metavar="MAP,...",
        help=f"any of {', '.join(VIEWS)} (all that the model has)",
    )
    plot.add_argument("--dpi", type=_positive, default=200, help="of pixels in the figure (200)")

    alignment = action("alignment", _alignment, "alignment error rate against gold links")
    alignment.add_argument(
        "pairs", metavar="PAIRS", help="the sentence pairs, named as for caar prepare"
    )
    alignment.add_argument(
        "--gold", type=Path, required=True, metavar="FILE", help="3-4 is sure, 3p4 possible"
    )
    alignment.add_argument(
        "--alignment-base", type=int, choices=(0, 1), default=0, help="the first word's index (0)"
    )
    alignment.add_argument(
        "--next-step",
        action="store_true",
        help="read attention where a word is the decoder's input, not its output",
    )
    alignment.add_argument("--encoding", default="utf-8", help="of the input (%(default)s)")
    add_result_arguments(alignment)

    agreement = action("agreement", _agreement, "agreement with marked words, by site")
    agreement.add_argument(
        "marks", type=Path, metavar="SET", help="the prefix of SCAT's files, or a .jsonl file"
    )
    add_result_arguments(agreement)


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("models")
    add = group.add_argument
    add("--model", action="append", required=True, metavar="CHECKPOINT", help="repeat to compare")
    add("--name", action="append", help="what to call each model (its path)")
    add("--heads", type=_positive, metavar="N", help="average the first N heads (all)")
    add_model_options(group, dtype="fp32")


def _add_document_arguments(parser: argparse.ArgumentParser, out: str) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="raw source text, a sentence a line")
    add("--out", type=Path, required=True, metavar=out)
    add("--translation", type=Path, metavar="FILE", help="(each model's own)")
    add("--document", metavar="ID_OR_NUMBER", help="if the file has several (the first)")
    add("--words", action="store_true", help="merge each word's subwords")
    add("--beam", type=_positive, metavar="N", help="for the model's own translation (4)")
    for flag in ("--docids", "--paragraphs", "--tags"):
        add(flag, type=Path, metavar="FILE", help="as for caar translate")
    add("--format", choices=FORMATS, default="auto", metavar="FORMAT", help="as for caar prepare")
    add("--columns", metavar="KEY=COLUMN,...", help="as for caar prepare")
    add("--encoding", default="utf-8", help="of the input (%(default)s)")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number of 1 or more")
    return int(text)


def _views(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not VIEWS.keys() >= set(names):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(VIEWS)}")
    return names


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _page(args: argparse.Namespace) -> None:
    tracers, document = _load_document(args)
    if len(document.sources) > args.max_sentences:
        logger.warning(
            "%s: showing the first %d of %d sentences; --max-sentences shows more",
            *(document.name, args.max_sentences, len(document.sources)),
        )
    traces = _traces(args, tracers, document, args.max_sentences)
    write_text(args.out, render_page(document.name, traces))


def _plot(args: argparse.Namespace) -> None:
    suffix = args.out.suffix.lower()
    if suffix not in _PICTURES:
        raise InputError(f"--out {args.out}: end the name in one of {', '.join(_PICTURES)}")
    require("matplotlib", "plot")
    from fairseq_caar.analysis.attention.figure import render_figure

    tracers, document = _load_document(args)
    if args.sentence > len(document.sources):
        raise InputError(f"{document.name}: give a --sentence from 1 to {len(document.sources)}")
    traces = _traces(args, tracers, document, args.sentence)
    figure = render_figure(traces, args.sentence - 1, args.show, suffix[1:], args.dpi)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_bytes(figure)


def _alignment(args: argparse.Namespace) -> None:
    bootstrap, tracers = Bootstrap(args.resamples, args.seed), _load(args)
    from fairseq_caar.analysis.attention.alignment import score_alignments

    languages = tracers[0].languages
    ((corpus,),) = parse_splits(
        {"test": [args.pairs]}, languages, {"encoding": args.encoding}
    ).values()
    gold = read_gold(corpus, languages, args.gold, args.alignment_base)
    print_result(score_alignments(tracers, gold, args.next_step, bootstrap), args)


def _agreement(args: argparse.Namespace) -> None:
    bootstrap, tracers = Bootstrap(args.resamples, args.seed), _load(args)
    from fairseq_caar.analysis.attention.marks import compare_agreement

    print_result(compare_agreement(tracers, args.marks, bootstrap), args)


def _load(args: argparse.Namespace) -> "list[Tracer]":
    names = args.name or args.model
    if len(names) != len(args.model) or len(set(names)) < len(names):
        raise InputError("give each --model a --name of its own")
    import fairseq_caar.quiet  # noqa: F401 (before anything else imports fairseq)
    from fairseq_caar.analysis.attention.tracing import Tracer

    return [
        Tracer(name, load_translator(path, args), args.heads)
        for name, path in zip(names, args.model, strict=True)
    ]


def _load_document(args: argparse.Namespace) -> "tuple[list[Tracer], Document]":
    inputs = [args.file, args.translation, args.docids, args.paragraphs, args.tags, *args.model]
    refuse_to_overwrite(map(Path, filter(None, inputs)), [args.out])
    if args.out.is_dir():
        raise InputError(f"--out {args.out} is a folder; name a file")
    columns = parse_columns(args.columns) if args.columns else Columns()
    corpus = Corpus(
        args.file,
        args.translation,
        args.format,
        args.encoding,
        args.docids,
        args.paragraphs,
        columns=columns,
        tags=args.tags,
    )
    tracers = _load(args)
    return tracers, read_document(corpus, tracers[0].languages, args.document)


def _traces(
    args: argparse.Namespace, tracers: "list[Tracer]", document: Document, count: int
) -> list[Trace]:
    traces = [tracer.trace(document, count) for tracer in tracers]
    return [trace.by_words() for trace in traces] if args.words else traces
