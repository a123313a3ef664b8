"""The ranks that lost their node while the rest of their attempt went on."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from apps.engine.model import Recovery
from apps.jobs.models import Job, Launch


@dataclass(frozen=True, slots=True)
class Replacement:
    rank: int
    node: str
    cause: str
    """Empty if we did not stop it."""
    left_at: datetime | None
    new_node: str | None
    """None if the rank has not started again."""
    back_at: datetime | None

    @property
    def away_s(self) -> float | None:
        return (
            max(0, (self.back_at - self.left_at).total_seconds()) if self.back_at and self.left_at else None
        )


def replacements(job: Job) -> dict[int, list[Replacement]]:
    """Map the number of each attempt that had any to its replacements, by rank."""
    if job.is_launched_here and job.recovery != Recovery.REPLACE:
        return {}
    columns = ("attempt__number", "attempt__cause", "rank", "node__name", "cause")
    times = ("started_at", "stop_sent_at", "gone_at")
    by_rank = defaultdict(list)
    for launch in Launch.objects.filter(attempt__job=job).values_list(*columns, *times, named=True):
        by_rank[launch.attempt__number, launch.rank].append(launch)
    found = defaultdict(list)
    for (number, rank), launches in by_rank.items():
        for old, new in zip_longest(launches, launches[1:]):
            if new or old.cause not in ("", old.attempt__cause):
                left_at = min(filter(None, (old.stop_sent_at, old.gone_at)), default=None)
                back = (new.node__name, new.started_at) if new else (None, None)
                found[number].append(Replacement(rank, old.node__name, old.cause, left_at, *back))
    return dict(found)
