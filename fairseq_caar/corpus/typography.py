"""Stand-ins for the typographic characters that a model has never seen.

A model that knows only ' would read each ’ as an unknown word, and learn in fine-tuning to write
unknown words itself.
"""

import html
import re
import unicodedata
from collections.abc import Iterable

_FAMILIES = ("'’‘ʼ´", '"“”„«»', "-‐‑–−—")
_LOOKALIKES = {member: tuple(family) for family in _FAMILIES for member in family}
_LOOKALIKES |= {"œ": ("oe",), "Œ": ("Oe",)}
_SAME_MEANING = ("<compat>", "<wide>", "<narrow>")  # but not, for one, the superscript of 10²


def alphabet_of(symbols: Iterable[str], escaped: bool, lowercased: bool) -> str:
    """The characters of raw text that a dictionary has met."""
    text = " ".join(symbols)
    known = {" ", *text, *(html.unescape(text) if escaped else "")}
    return "".join(sorted(known.union(*(each.upper() for each in known if lowercased))))


class StandIns:
    """Rewrites only characters outside the alphabet, and only into characters of it."""

    def __init__(self, alphabet: str) -> None:
        self._known, self._unknown = set(alphabet), re.compile(f"[^{re.escape(alphabet)}]")

    def __call__(self, line: str) -> str:
        return self._unknown.sub(lambda match: self._stand_in(match[0]), line)

    def _stand_in(self, character: str) -> str:
        if unicodedata.category(character) == "Cf":  # invisible, as a soft hyphen is
            return ""
        choices = list(_LOOKALIKES.get(character, ()))
        if unicodedata.decomposition(character).startswith(_SAME_MEANING):
            choices.append(unicodedata.normalize("NFKC", character))
        return next(filter(self._known.issuperset, choices), character)
