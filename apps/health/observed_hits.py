"""Finds the observed jobs on a node or a rack. They hold no claims, so their attempts say where they run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from math import inf

from django.db.models import Q
from django.utils import timezone

from apps.fleet.models import Node, Rack
from apps.health.models import Incident, ObservedHit
from apps.jobs.backend import is_cluster
from apps.jobs.models import Attempt, Job

JUST_BEFORE = timedelta(minutes=2)
"""A job that left this long before a fault's first signal still counts, as alerts come late."""


class Sightings:
    """Which observed attempts were on each node after a time. One query serves a flood of faults."""

    def __init__(self, since: datetime) -> None:
        self._until_s: defaultdict[str, dict[int, float]] = defaultdict(dict)
        if not is_cluster():
            return
        jobs = Job.objects.observed().filter(Q(finished_at=None) | Q(finished_at__gte=since))
        attempts = Attempt.objects.filter(Q(ended_at=None) | Q(ended_at__gte=since), job__in=jobs).order_by()
        for attempt_id, ended_at, seen_on, left in attempts.values_list(
            "id", "ended_at", "seen_on", "left_nodes"
        ):
            until_s = ended_at.timestamp() if ended_at else inf
            for name, left_s in ({name: until_s for name, _ in seen_on} | left).items():
                self._until_s[name][attempt_id] = left_s

    def on(self, target: Node | Rack, since: datetime) -> dict[int, list[str]]:
        """Map the id of each attempt that was on the target since then to its nodes there."""
        found: defaultdict[int, list[str]] = defaultdict(list)
        for name in (
            [target.name] if isinstance(target, Node) else target.nodes.values_list("name", flat=True)
        ):
            for attempt_id, until_s in self._until_s.get(name, {}).items():
                if until_s > since.timestamp():
                    found[attempt_id].append(name)
        return found


def running_on(target: Node | Rack) -> list[Job]:
    now = timezone.now()
    jobs = Job.objects.filter(attempts__in=list(Sightings(now).on(target, now)), finished_at=None)
    return list(jobs.select_related("team").order_by("id"))


def find(faults: Mapping[Node | Rack, datetime]) -> dict[Node | Rack, list[ObservedHit]]:
    """Return the unsaved hits on each target, given when its fault was first signalled."""
    sightings = Sightings(min(faults.values()) - JUST_BEFORE)
    found = {target: sightings.on(target, at - JUST_BEFORE) for target, at in faults.items()}
    ids = {attempt_id for nodes in found.values() for attempt_id in nodes}
    attempts = Attempt.objects.select_related("job__team").defer("job__seen", "seen_on").in_bulk(ids)
    hits: dict[Node | Rack, list[ObservedHit]] = {}
    for target, nodes in found.items():
        # A job that was there twice counts by its later attempt.
        latest = {attempts[attempt_id].job: attempts[attempt_id] for attempt_id in sorted(nodes)}
        hits[target] = [
            ObservedHit(
                attempt=attempt,
                external_name=job.external_name,
                team=str(job.team or ""),
                owner=job.owner_name,
                nodes=nodes[attempt.id],
            )
            for job, attempt in latest.items()
        ]
    return hits


def job_ids(hits: Iterable[ObservedHit]) -> list[int]:
    return sorted(hit.attempt.job_id for hit in hits if hit.attempt)


def save(hits: Mapping[Incident, Iterable[ObservedHit]]) -> None:
    for incident, its in hits.items():
        for hit in its:
            hit.incident = incident
    ObservedHit.objects.bulk_create(hit for its in hits.values() for hit in its)
