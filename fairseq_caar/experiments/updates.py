"""How many updates some epochs take, for a learning rate that must reach zero at their end."""

import fairseq_caar.quiet  # noqa: F401 (before anything else imports fairseq)

# isort: split

import math
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.vocabulary import find_languages
from fairseq_caar.data.batch import cut_by_budget
from fairseq_caar.data.loading import Split


def count_updates(
    data: Path, max_tokens: int, epochs: int, batches: int, split: str = "train"
) -> int:
    """Batches change from epoch to epoch, so this counts one shuffled epoch and multiplies.

    Args:
        batches: of one update: GPUs times `--update-freq`.
    """
    files = Split(DataFolder(data), split, find_languages(data), None)
    sizes = np.random.default_rng(1).permutation(files.load((None, None), links=False).sizes)
    return epochs * math.ceil((len(cut_by_budget(sizes, max_tokens)) - 1) / batches)
