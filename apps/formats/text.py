"""Turns a file's bytes into text, and words the errors that point into it."""

import json

from apps.formats.errors import FormatError


def decode(data: bytes) -> str:
    """Return text whose lines end in LF. Bad bytes become U+FFFD: harmless in comments, refused in names."""
    text = data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise error_at(text.count("\n", 0, text.index("\0")) + 1, "this is binary data, not text")
    return text.replace("\n\ufeff", "\n")  # Each of several joined files may have a byte-order mark.


def text_of(data: bytes, max_bytes: int) -> str:
    if len(data) > max_bytes:
        size = f"{max_bytes // 2**20} MiB" if max_bytes >= 2**20 else f"{max_bytes // 1024} KiB"
        raise FormatError(f"the file is larger than {size}")
    if not (text := decode(data)) or text.isspace():
        raise FormatError("the file is empty")
    return text


def sample(text: str, each_end: int = 2**18) -> str:
    """Return the text's start and end, which tell its format and are quick to search."""
    text = text.lstrip()
    return text if len(text) <= 2 * each_end else f"{text[:each_end]}\n{text[-each_end:]}"


def limit_values(text: str, most: int, marks: tuple[str, ...] = (",", "[", "{")) -> None:
    """Refuse text with too many of the marks that begin a value, before parsing it fills the memory."""
    if sum(map(text.count, marks)) > most:
        raise FormatError(f"the file has more than {most:,} values")


def error_at(line: int, cause: object) -> FormatError:
    return FormatError(f"line {line}: {cause}")


def excerpt(text: str, most: int = 60) -> str:
    return repr(text[:most]) + ("..." if len(text) > most else "")
