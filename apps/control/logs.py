"""A rank's output, from the backend."""

from collections.abc import Iterator
from itertools import chain

from apps.backends.base import BackendUnavailable, LaunchRef, LogChunk
from apps.errors import Conflict
from apps.jobs import backend
from apps.jobs.models import Job, Launch
from apps.jobs.selectors import launches_of

LOG_CHUNK_BYTES = 256 * 1024
DOWNLOAD_CHUNK_BYTES = 8 * 1024 * 1024
LAST_LINES = 12
LAST_LINES_BYTES = 4096


def read_log(job: Job, rank: int, *, attempt: int | None = None, offset: int = 0) -> LogChunk:
    """Of the latest attempt by default. A negative offset counts from the end."""
    launch = launches_of(job, rank, attempt).last()
    return _read(launch, offset, LOG_CHUNK_BYTES) if launch else LogChunk("", 0)


def last_lines(launch: Launch) -> str:
    text = _read(launch, -LAST_LINES_BYTES, LAST_LINES_BYTES).text
    return "\n".join(text.rstrip().splitlines()[-LAST_LINES:])


def whole_log(job: Job, rank: int, attempt: int | None = None) -> Iterator[str]:
    """In pieces, up to where it ends now. If the rank was replaced, each launch follows the one before."""
    sizes = {launch: _read(launch, -1, 1).next_offset for launch in launches_of(job, rank, attempt)}
    return chain.from_iterable(_pieces(launch, size) for launch, size in sizes.items())


def _pieces(launch: Launch, size: int) -> Iterator[str]:
    offset = 0
    while offset < size and (chunk := _read(launch, offset, DOWNLOAD_CHUNK_BYTES)).next_offset > offset:
        yield chunk.text
        offset = chunk.next_offset


def _read(launch: Launch, offset: int, limit: int) -> LogChunk:
    ref = LaunchRef(launch.id, launch.attempt.job_id, launch.attempt.number, launch.rank, launch.node.name)
    try:
        return backend.get_backend().logs(ref, offset, limit)
    except BackendUnavailable as trouble:
        raise Conflict(f"the log cannot be read now: {trouble}") from None
