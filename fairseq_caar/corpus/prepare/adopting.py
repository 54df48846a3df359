"""Preparing data with an existing model's vocabulary, or with existing codes."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from fairseq_caar.corpus.bpe import CONTINUATION, read_codes
from fairseq_caar.corpus.prepare.config import PrepareConfig
from fairseq_caar.corpus.signals import Signals
from fairseq_caar.corpus.vocabulary import Vocabulary, infer_text_settings
from fairseq_caar.errors import InputError

_SENTENCEPIECE_SPACE = "\u2581"


def with_codes(config: PrepareConfig, paths: Sequence[Path]) -> PrepareConfig:
    """Apply one joint codes file, or one for each side, instead of learning codes."""
    if len(paths) > 2:
        raise InputError("--bpe-codes takes one joint file, or the source's and the target's")
    codes = [read_codes(path) for path in paths]
    text = dataclasses.replace(config.text, source_codes=codes[0], target_codes=codes[-1])
    # Codes that were learned on escaped text have merges for the escapes, and need them.
    merged = [merge.replace(" ", "").removesuffix("</w>") for merge in "".join(codes).split("\n")]
    seen = infer_text_settings(merged, text.source_lang, text.target_lang, "", "")
    text = dataclasses.replace(
        text,
        escape=text.escape or seen.escape,
        split_hyphens=text.split_hyphens or seen.split_hyphens,
    )
    joint = config.joint_vocabulary and codes[0] == codes[-1]
    return dataclasses.replace(config, text=text, joint_vocabulary=joint)


def like_model(config: PrepareConfig, vocabulary: Vocabulary, model: Path) -> PrepareConfig:
    """Take a model's dictionaries and text settings. Codes that it lacks must be in the config."""
    wanted = config.text.source_lang, config.text.target_lang
    symbols = vocabulary.source_symbols + vocabulary.target_symbols
    codes = config.text.source_codes, config.text.target_codes
    text = vocabulary.text or infer_text_settings(symbols, *wanted, *codes)
    if (text.source_lang, text.target_lang) != wanted:
        raise InputError(
            f"{model} translates {text.source_lang}-{text.target_lang}, not {'-'.join(wanted)}; "
            "give -s and -t as the model has them"
        )
    if any(codes) and codes != (text.source_codes, text.target_codes):
        raise InputError(f"{model} has BPE codes of its own; leave out --bpe-codes")
    if vocabulary.text is None and not any(codes):
        if sum(symbol.startswith(_SENTENCEPIECE_SPACE) for symbol in symbols) > len(symbols) / 10:
            raise InputError(f"{model} uses SentencePiece; only subword-nmt and fastBPE models fit")
        if any(symbol.endswith(CONTINUATION) for symbol in symbols):
            raise InputError(f"{model} uses BPE but has no codes; give them with --bpe-codes")
    return dataclasses.replace(
        config,
        text=text.for_dictionaries(vocabulary.symbols),
        symbols=vocabulary.symbols,
        joint_vocabulary=vocabulary.source_symbols == vocabulary.target_symbols,
    )


def like_signals(config: PrepareConfig, signals: Signals) -> PrepareConfig:
    """Take a model's tagger and language model."""
    model = signals.language_model
    return dataclasses.replace(
        config, tagger=signals.tagger, language_model=model.name if model else None
    )
