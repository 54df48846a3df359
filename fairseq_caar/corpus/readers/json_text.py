"""JSON, with every way in which it can be unreadable turned into a message."""

import json
import re
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.readers.files import read_whole
from fairseq_caar.errors import InputError

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(path: Path, encoding: str = "utf-8") -> Any:
    return parse_json(read_whole(path, encoding), path)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """A tab or another control character may stand in a string as it is."""
    try:
        value = json.loads(text, strict=False)
        if _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{path}, line {first_line}: {error.object[error.start]!a} is half a character, as of "
            "an emoji that was cut in two; delete it"
        ) from error
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "too deeply nested, or a number too long")
        raise InputError(
            f"{path}, line {line}: not JSON ({reason}); a .json file holds one value, "
            "and a .jsonl file one object on each line"
        ) from error
    return value
