"""`caar prepare`: parallel documents in, a data folder for fairseq-train out."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.folder import MANIFEST, DataFolder
from fairseq_caar.corpus.prepare import PrepareConfig, prepare
from fairseq_caar.corpus.prepare.adopting import like_model, like_signals, with_codes
from fairseq_caar.corpus.prepare.config import ALIGNMENT_UNITS, BPE_TOOLS, TRAIN
from fairseq_caar.corpus.prepare.pipeline import check_output
from fairseq_caar.corpus.prepare.specs import parse_columns, parse_splits
from fairseq_caar.corpus.readers import FORMATS
from fairseq_caar.corpus.signals import Signals
from fairseq_caar.corpus.text import TOKENIZERS, TextSettings
from fairseq_caar.corpus.vocabulary import Vocabulary
from fairseq_caar.corpus.word_alignment import SYMMETRIZATIONS
from fairseq_caar.errors import InputError

_SPLITS = ("train", "valid", "test")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Settings are None unless given, so that they override a recipe or a model only then."""
    parser.add_argument("-s", "--source-lang", metavar="LANG", help="such as en")
    parser.add_argument("-t", "--target-lang", metavar="LANG", help="such as fr")
    parser.add_argument("--out", type=Path, required=True, metavar="DATA", help="folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier data folder")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (one a core, up to 8)")
    _add_corpus_arguments(parser)
    _add_text_arguments(parser)
    _add_alignment_arguments(parser)
    _add_signal_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.out, args.overwrite)
    if args.bpe_merges is not None and (args.like or args.bpe_codes):
        raise InputError("--like and --bpe-codes bring their own merges; leave out --bpe-merges")
    if args.joint_vocabulary is not None and args.like:
        raise InputError("--like brings its own dictionaries; leave out --separate-vocabularies")
    model, signals = _read_model(args) if args.like else (None, Signals())
    config = _corpora(args, model)
    if args.bpe_codes:
        config = with_codes(config, args.bpe_codes)
    if model is not None:
        config = like_signals(like_model(config, model, args.like), signals)
    text = dataclasses.replace(config.text, **_given(args, TextSettings))
    print(prepare(dataclasses.replace(config, text=text, **_given(args, PrepareConfig))))


def _add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "corpora",
        "A CORPUS is a PREFIX of PREFIX.{SRC,TGT,docids}, one file with both sides, or "
        "SOURCE,TARGET. Files may be compressed, or lead into an archive: en-fr.tgz/en-fr/dev. "
        "Options follow after commas, as in news,domain=press: domain, format, encoding, docids, "
        "paragraphs, domains, tags, alignments, reference, separator, split, source-column, ...",
    ).add_argument
    for split, several in zip(
        _SPLITS, ("are joined", "become valid, valid1", "become test, test1"), strict=True
    ):
        add(f"--{split}", nargs="+", action="extend", metavar="CORPUS", help=f"several {several}")
    add("--format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    add("--encoding", help="of the input files (utf-8)")
    add("--columns", metavar="KEY=COLUMN,...", help="of tables: source=1,target=2,document=3+4")
    add("--max-length", type=int, metavar="N", help="most tokens in training (100; 0 for any)")
    add("--max-ratio", type=float, metavar="R", help="longer side over shorter (2; 0 for any)")
    add("--recipe", type=Path, metavar="YAML", help="a published corpus; other flags override it")
    add("--archives", type=Path, metavar="FOLDER", help="the recipe's downloads, already at hand")
    add("--cache", type=Path, metavar="FOLDER", help="where to keep the recipe's downloads")


def _add_text_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tokens and subwords").add_argument
    add("--like", type=Path, metavar="MODEL", help="take all this from a checkpoint or a folder")
    add("--tokenizer", choices=TOKENIZERS, help="moses, or none for tokenised text")
    for flag, meaning in (
        ("--lowercase", "lower-case both sides (off)"),
        ("--escape", "write &apos; and so on, as Moses does (off, unless the codes have them)"),
        ("--split-hyphens", "Moses' aggressive mode (off, unless the codes have @-@)"),
        ("--normalize-punctuation", "run Moses' punctuation normaliser first (off)"),
        ("--segment-chinese", "split zh into words (on)"),
    ):
        add(flag, action=argparse.BooleanOptionalAction, help=meaning)
    add("--bpe-merges", type=int, metavar="N", help="merges to learn (16000; 0 for whole words)")
    add("--bpe-codes", type=Path, nargs="+", metavar="FILE", help="joint, or source and target")
    add("--bpe", dest="bpe_tool", choices=BPE_TOOLS, help="what applies the codes (subword-nmt)")
    add(
        "--separate-vocabularies",
        dest="joint_vocabulary",
        action="store_false",
        default=None,
        help="codes and a dictionary for each language",
    )


def _add_alignment_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "word alignment",
        "Give alignments of your own in PREFIX.align, or as CORPUS,alignments=FILE.",
    ).add_argument
    add("--align", action=argparse.BooleanOptionalAction, help="align words with eflomal")
    add("--symmetrization", choices=SYMMETRIZATIONS, help=f"({PrepareConfig.symmetrization})")
    add("--alignment-base", type=int, choices=(0, 1), help="your first word's index (0)")
    add("--alignment-unit", choices=ALIGNMENT_UNITS, help="what your indices count (words)")
    add("--possible-links", action="store_true", default=None, help="keep 3p4 as well as 3-4")


def _add_signal_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "signals",
        "Give tags of your own in PREFIX.tags, or as CORPUS,tags=FILE. --like brings the model's "
        "tagger and language model; an empty name leaves one out.",
    ).add_argument
    add("--tagger", metavar="PIPELINE", help="tag the source with spaCy, such as en_core_web_sm")
    add("--language-model", metavar="NAME", help="store its vectors; Hugging Face name or folder")


def _given(args: argparse.Namespace, settings: type) -> dict[str, Any]:
    values = {field.name: getattr(args, field.name, None) for field in dataclasses.fields(settings)}
    return {name: value for name, value in values.items() if value is not None}


def _read_model(args: argparse.Namespace) -> tuple[Vocabulary, Signals]:
    languages = args.source_lang, args.target_lang
    if args.recipe:
        from fairseq_caar.corpus.recipes import recipe_languages

        languages = recipe_languages(args.recipe)
    if args.like.is_dir():
        ours = (args.like / MANIFEST).exists()  # which knows its own direction
        folder = DataFolder(args.like, *(() if ours else languages))
        return folder.vocabulary(), folder.signals(TRAIN, domains=False)
    import fairseq_caar.quiet  # noqa: F401 (here, as only a checkpoint needs torch)
    from fairseq_caar.checkpoints.loading import load_checkpoint

    checkpoint = load_checkpoint(args.like)
    return checkpoint.require_vocabulary(languages), checkpoint.signals


def _corpora(args: argparse.Namespace, model: Vocabulary | None) -> PrepareConfig:
    """The recipe's config or a default one, with the splits that the command line names."""
    if args.recipe:
        from fairseq_caar.corpus.recipes import load_recipe

        config = load_recipe(args.recipe, archives=args.archives, cache=args.cache)
        source, target = config.text.source_lang, config.text.target_lang
        if args.source_lang not in (None, source) or args.target_lang not in (None, target):
            raise InputError(f"{args.recipe} is for {source}-{target}; leave out -s and -t")
    elif args.archives or args.cache:
        raise InputError("--archives and --cache are for the downloads of a --recipe; give one")
    else:
        source, target = args.source_lang, args.target_lang
        if model and model.text:
            source, target = source or model.text.source_lang, target or model.text.target_lang
        if not source or not target:
            raise InputError("give the languages, as in -s en -t fr")
        config = PrepareConfig(TextSettings(source, target), {})
    columns = args.columns and parse_columns(args.columns)
    options = {"format": args.format, "encoding": args.encoding, "columns": columns}
    splits = parse_splits(
        {split: getattr(args, split) or [] for split in _SPLITS},
        (config.text.source_lang, config.text.target_lang),
        {name: value for name, value in options.items() if value},
    )
    return dataclasses.replace(config, splits={**config.splits, **splits})
