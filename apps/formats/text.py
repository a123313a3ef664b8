"""From a file's bytes to its text, however an editor or a shell saved it."""

import codecs
import re
from collections.abc import Iterable

from apps.formats.errors import FormatError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_EXCERPT_CHARACTERS = 60
_FENCED = re.compile(r"\s*+```\w*+(\n.*\n)```\s*+", re.DOTALL)
_NOT_SPACE = re.compile(r"\S")
_SAMPLE_CHARACTERS = 2**18
JSON_VALUE_MARKS = ",[{"


def decode(data: bytes) -> str:
    """Text whose lines end in LF. Undecodable bytes become U+FFFD: harmless in comments, refused in names."""
    text = data.decode(_encoding(data), errors="replace")
    # Files that were joined together have a byte-order mark at the start of each part.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    if "\0" in text:
        raise error_at(text.count("\n", 0, text.index("\0")) + 1, "this is binary data, not text")
    return text


def text_of(data: bytes, max_bytes: int) -> str:
    if len(data) > max_bytes:
        raise FormatError(f"the file is larger than {max_bytes // 2**20} MiB")
    text = decode(data)
    if fenced := _FENCED.fullmatch(text):  # Copied from a wiki or a chat.
        text = "\n" * text.count("\n", 0, fenced.start(1)) + fenced[1]
    if not text or text.isspace():
        raise FormatError("the file is empty")
    return text


def sample(text: str) -> str:
    """The start and the end: enough to tell the format, and quick to search however large the file."""
    start = first.start() if (first := _NOT_SPACE.search(text)) else 0
    if len(text) - start <= 2 * _SAMPLE_CHARACTERS:
        return text.strip()
    return f"{text[start : start + _SAMPLE_CHARACTERS]}\n{text[-_SAMPLE_CHARACTERS:]}"


def limit_values(text: str, marks: Iterable[str], most: int) -> None:
    """A parsed value takes far more memory than its text, so the marks that begin one are counted first."""
    if sum(map(text.count, marks)) > most:
        raise FormatError(f"the file has more than {most:,} values")


def error_at(line: int, cause: object) -> FormatError:
    return FormatError(f"line {line}: {cause}")


def excerpt(text: str) -> str:
    """A piece of the file, fit for a one-line message."""
    return repr(text[:_EXCERPT_CHARACTERS]) + ("..." if len(text) > _EXCERPT_CHARACTERS else "")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Unmarked UTF-16: these formats open with ASCII, so every other byte is zero.
    match [byte == 0 for byte in data[:4]]:
        case [False, True, False, True]:
            return "utf-16-le"
        case [True, False, True, False]:
            return "utf-16-be"
    return "utf-8-sig"
