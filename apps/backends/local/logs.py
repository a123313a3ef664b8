"""Reading a growing log in pieces that end between characters."""

import codecs
import os
from pathlib import Path
from typing import BinaryIO

from apps.backends.base import LogChunk

_MAX_CONTINUATION_BYTES = 3


def read_chunk(path: Path, offset: int, limit: int, *, complete: bool) -> LogChunk:
    """Read a piece of a log. Half a character at its end is held back, unless the log is `complete`."""
    if not path.exists():
        return LogChunk("", max(offset, 0))
    with path.open("rb") as log:
        size = os.fstat(log.fileno()).st_size
        start = offset if offset >= 0 else _character_start(log, max(size + offset, 0))
        if start >= size or limit <= 0:
            return LogChunk("", start)
        log.seek(start)
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        text = decoder.decode(log.read(min(limit, size - start)))
        # A limit smaller than one character must not stall the reader.
        while not text and (byte := log.read(1)):
            text = decoder.decode(byte)
        if complete and log.tell() >= size:
            text += decoder.decode(b"", final=True)
        held_back, _ = decoder.getstate()
        return LogChunk(text, log.tell() - len(held_back))


def _character_start(log: BinaryIO, position: int) -> int:
    """Return the first place at or after `position` that is not inside a character."""
    if position == 0:
        return 0
    log.seek(position)
    for byte in log.read(_MAX_CONTINUATION_BYTES):
        if byte & 0b1100_0000 != 0b1000_0000:
            break
        position += 1
    return position
