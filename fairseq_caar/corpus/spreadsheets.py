"""Text for a CSV or TSV file that people open in a spreadsheet."""

import re

# What a spreadsheet would evaluate, or turn into a number or a date, on opening a CSV file.
_NOT_TAKEN_AS_TEXT = re.compile(r"\s*[=+\-@]|[\W\d]*\d[\W\d]*$")


def as_cell(text: str) -> str:
    """With an apostrophe before what would not stay text, such as `- Who is it?`."""
    return f"'{text}" if _NOT_TAKEN_AS_TEXT.match(text) else text
