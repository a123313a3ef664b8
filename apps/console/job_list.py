"""A sorted page of jobs that stays cheap to find and to refresh, however many have finished.

Each job has a key in the chosen order, which ends with its id. A page is the keys next `before` or `after`
a given one, so an index finds it and new jobs do not shift it.

A finished job never changes. So only the first request searches them all; a refresh sends back a bookmark,
and looks only at the jobs that were found and at those that may have changed since.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import nlargest, nsmallest

from django.core import signing
from django.db.models import Q
from django.utils import timezone

from apps.errors import Invalid
from apps.jobs.models import Job, JobQuerySet

JOBS_ON_A_PAGE = 50
KEYS_READ = JOBS_ON_A_PAGE + 1
"""One key more than a page holds is read, to tell whether there is another page."""
COMMIT_LAG = timedelta(minutes=1)
"""A job's end is dated when its pass begins, and is visible only once that commits."""
SIGNER = signing.Signer(salt=f"{__name__}.keys")

QUEUE = "queue"
COLUMNS = {
    "id": ("id",),
    "submitted": ("submitted_at", "id"),
    "priority": ("priority", "id"),
    "size": ("gpus", "id"),
    QUEUE: ("place", "id"),
}
SORTS = {
    "-id": "Highest id",
    "id": "Lowest id",
    "-submitted": "Newest",
    "submitted": "Oldest",
    "queue": "Front of queue",
    "-queue": "Back of queue",
    "-priority": "Highest priority",
    "priority": "Lowest priority",
    "-size": "Largest",
    "size": "Smallest",
}
"""Each order's label. A column has two orders, and a click on its heading gives the first."""
DEFAULT_SORT = "-id"

Key = tuple[int, ...]
"""A time in it is microseconds since `EPOCH`."""
EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Heading:
    order: str
    """For `aria-sort`. Empty unless the list is sorted by it."""
    next_sort: str


@dataclass(frozen=True, slots=True)
class Scan:
    """Which page is wanted: an order, and a way to go from a key or else from the start."""

    sort: str
    start: Key | None
    goes_down: bool

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "Scan":
        sort = query.get("sort") or DEFAULT_SORT
        if sort not in SORTS:
            raise Invalid("sort", f"must be one of {', '.join(SORTS)}")
        for side in ("before", "after"):
            if text := query.get(side):
                if not re.fullmatch("_".join(["-?[0-9]{1,16}"] * len(COLUMNS[sort.lstrip("-")])), text):
                    raise Invalid(side, "is not a place in this list")
                return cls(sort, tuple(map(int, text.split("_"))), goes_down=side == "before")
        return cls(sort, None, goes_down=sort.startswith("-"))

    @property
    def by(self) -> str:
        return self.sort.lstrip("-")

    @property
    def goes_back(self) -> bool:
        return self.goes_down != self.sort.startswith("-")

    @property
    def headings(self) -> dict[str, Heading]:
        headings = {sort.lstrip("-"): Heading("", sort) for sort in reversed(SORTS)}
        if self.sort.startswith("-"):
            return headings | {self.by: Heading("descending", self.by)}
        return headings | {self.by: Heading("ascending", f"-{self.by}")}

    def is_past(self, key: Key, other: Key | None) -> bool:
        return other is None or (key < other if self.goes_down else key > other)

    def nearest(self, keys: Iterable[Key]) -> list[Key]:
        pick = nlargest if self.goes_down else nsmallest
        return pick(KEYS_READ, (key for key in keys if self.is_past(key, self.start)))


@dataclass(frozen=True, slots=True)
class JobPage:
    jobs: list[Job]
    previous: dict[str, str | None] | None
    """The `before` and `after` of that page, if there is one."""
    next: dict[str, str | None] | None
    bookmark: str


def page_of(matches: JobQuerySet, scan: Scan, bookmark: str) -> JobPage:
    since = timezone.now() - COMMIT_LAG
    keys = _refreshed(matches, scan, bookmark)
    if keys is None:
        keys = _searched(matches, scan)
    return _page(keys, scan, SIGNER.sign_object([since.timestamp(), keys]))


def page_of_queue(queued: JobQuerySet, scan: Scan, queue: Sequence[int]) -> JobPage:
    """Page through queued jobs in the order of the ids in `queue`. Those with no place there come last."""
    places = {job_id: place for place, job_id in enumerate(queue, start=1)}
    ids = queued.order_by().values_list("id", flat=True)
    return _page(scan.nearest((places.get(job_id, len(places) + 1), job_id) for job_id in ids), scan, "")


def _page(keys: list[Key], scan: Scan, bookmark: str) -> JobPage:
    shown = keys[:JOBS_ON_A_PAGE]
    onward = _link(shown[-1], goes_down=scan.goes_down) if len(keys) > len(shown) else None
    back = _link(shown[0], goes_down=not scan.goes_down) if shown and scan.start else None
    found = Job.objects.select_related("owner", "team").order_by().in_bulk([key[-1] for key in shown])
    jobs = [found[key[-1]] for key in shown if key[-1] in found]
    if scan.goes_back:
        return JobPage(jobs[::-1], onward, back, bookmark)
    return JobPage(jobs, back, onward, bookmark)


def _link(key: Key, *, goes_down: bool) -> dict[str, str | None]:
    return {"before": None, "after": None, "before" if goes_down else "after": "_".join(map(str, key))}


def _key(row: Iterable[int | datetime]) -> Key:
    return tuple((value - EPOCH) // MICROSECOND if isinstance(value, datetime) else value for value in row)


def _searched(matches: JobQuerySet, scan: Scan) -> list[Key]:
    columns = COLUMNS[scan.by]
    sign, past = ("-", "lt") if scan.goes_down else ("", "gt")
    ordered = matches.order_by(*(sign + column for column in columns)).values_list(*columns)
    if scan.start is None:
        return list(map(_key, ordered[:KEYS_READ]))
    # The start's equals, and then the rest. Joined by OR, they would have the database walk all its equals.
    keys: list[Key] = []
    start = [
        EPOCH + number * MICROSECOND if column == "submitted_at" else number
        for column, number in zip(columns, scan.start, strict=True)
    ]
    for equal in reversed(range(len(columns))):
        bounds = dict(zip(columns[:equal], start, strict=False))
        bounds[f"{columns[equal]}__{past}"] = start[equal]
        keys += map(_key, ordered.filter(**bounds)[: KEYS_READ - len(keys)])
    return keys


def _refreshed(matches: JobQuerySet, scan: Scan, bookmark: str) -> list[Key] | None:
    """Return the page's keys without searching the past, or None if that cannot be done."""
    try:
        since_s, known = SIGNER.unsign_object(bookmark)
    except signing.BadSignature:
        return None
    changed = Q(finished_at=None) | Q(finished_at__gte=datetime.fromtimestamp(since_s, UTC))
    ids = Job.objects.filter(changed | Q(id__in=[key[-1] for key in known])).values("id")
    # Sorted here, as ORDER BY with LIMIT tempts the database to walk every job.
    keys = scan.nearest(map(_key, matches.filter(id__in=ids).order_by().values_list(*COLUMNS[scan.by])))
    # If jobs have left a full page, those that take their places may be ones that were never read.
    has_gap = len(known) == KEYS_READ and (len(keys) < KEYS_READ or scan.is_past(keys[-1], tuple(known[-1])))
    return None if has_gap else keys
