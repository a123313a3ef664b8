"""Reads a rank's output from the backend, and says who may."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from apps.accounts.models import User
from apps.backends.base import BackendUnavailable, LogChunk
from apps.clusters.commands import Act
from apps.errors import Conflict, Forbidden, Invalid
from apps.insight import terminal
from apps.jobs import backend
from apps.jobs.elsewhere import require_launched_here
from apps.jobs.models import Job, Launch
from apps.jobs.selectors import launches_of, may_read_details

LOG_CHUNK_BYTES = 256 * 1024
DOWNLOAD_CHUNK_BYTES = 8 * 1024 * 1024
LAST_LINES = 12
LAST_LINES_BYTES = 32 * 1024
"""How much is read to find the last lines. It is generous, as a progress bar is written many times."""


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    launch: int
    """Which of the rank's launches in the attempt it is from, counted from 1."""
    next_offset: int


def require_reader(job: Job, user: User, rank: int = 0) -> None:
    """Refuse unless the user may read the job's logs, and the job has this rank."""
    require_launched_here(job, Act.LOGS)
    if not may_read_details(job, user):
        raise Forbidden(f"only its team and operators may read the logs of job {job.id}")
    if rank >= job.nodes:
        raise Invalid("rank", f"must be from 0 to {job.nodes - 1}")


def read_log(
    job: Job, rank: int, *, attempt: int | None = None, launch: int | None = None, offset: int = 0
) -> Piece:
    """Read a piece of a rank's log, by default of the latest launch. A replaced launch leads to the next."""
    launches = list(launches_of(job, rank, attempt))
    first = launch or len(launches) or 1
    for number, each in enumerate(launches[first - 1 :], first):
        is_latest = number == len(launches)
        try:
            chunk = _read(each, offset, LOG_CHUNK_BYTES)
        except Conflict:
            if is_latest or each.gone_at:
                raise
            chunk = LogChunk("", 0)  # It is stuck, and its node may never answer.
        if chunk.text or is_latest:
            return Piece(chunk.text, number, chunk.next_offset)
        offset = 0
    return Piece("", first, 0)


def tail(job: Job, rank: int, attempt: int | None, most_bytes: int) -> tuple[str, bool]:
    """Return the end of the log, and whether there is more. A stuck launch's node is not waited for."""
    text = ""
    for age, launch in enumerate(launches_of(job, rank, attempt).reverse()):
        if most_bytes <= 0 or (age and not launch.gone_at):
            return text, True
        chunk = _read(launch, -most_bytes, most_bytes)
        text, most_bytes = chunk.text + text, most_bytes - chunk.next_offset
    return text, most_bytes < 0


def last_lines(launch: Launch) -> list[terminal.Line]:
    chunk = _read(launch, -LAST_LINES_BYTES, LAST_LINES_BYTES)
    return terminal.play(chunk.text, is_cut=chunk.next_offset > LAST_LINES_BYTES)[-LAST_LINES:]


def whole_log(job: Job, rank: int, attempt: int | None = None) -> Iterator[str]:
    """Yield the log in pieces, up to where it ends now. A replaced rank's launches follow one another."""
    sizes = {launch: _read(launch, -1, 1).next_offset for launch in launches_of(job, rank, attempt)}
    return chain.from_iterable(_pieces(launch, size) for launch, size in sizes.items())


def _pieces(launch: Launch, size: int) -> Iterator[str]:
    offset = 0
    while offset < size and (chunk := _read(launch, offset, DOWNLOAD_CHUNK_BYTES)).next_offset > offset:
        yield chunk.text
        offset = chunk.next_offset


def _read(launch: Launch, offset: int, limit: int) -> LogChunk:
    try:
        return backend.get_backend().logs(launch.ref, offset, limit)
    except BackendUnavailable as trouble:
        raise Conflict(f"the log cannot be read now: {trouble}") from None
