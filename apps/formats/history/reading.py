"""Reads a job history. The format is told from the content, never from a file name."""

import gzip
import io
import re
import zlib

from apps.formats.errors import FormatError
from apps.formats.history.past_jobs import History
from apps.formats.history.sacct_json import read_sacct_json
from apps.formats.history.table import read_history_table
from apps.formats.text import text_of

MAX_FILE_BYTES = 256 * 2**20

_GZIP_MARK = b"\x1f\x8b"
_JSON_START = re.compile(r"\s*(?:\{|\[\s*[\[{\]])")


def read_history(data: bytes, *, day_first: bool | None = None) -> History:
    """Read `sacct -P`, `sacct --json` or a CSV, gzipped or not. Raises `FormatError` for anything else."""
    if data.startswith(_GZIP_MARK):
        data = _unzip(data)
    if len(data) > MAX_FILE_BYTES:
        raise FormatError(
            f"the history is larger than {MAX_FILE_BYTES // 2**20} MiB; export a shorter period"
        )
    text = text_of(data, MAX_FILE_BYTES)
    if _JSON_START.match(text):
        return read_sacct_json(text)
    return read_history_table(text, day_first)


def _unzip(data: bytes) -> bytes:
    """Unpack gzip, stopping one byte past the size limit."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as content:
            return content.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise FormatError("the gzip file is damaged or cut short") from None
