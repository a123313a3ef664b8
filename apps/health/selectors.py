from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from apps.fleet.models import Hold, Node, Outage, Rack
from apps.health.models import Alarm, Brake, Incident, Outcome, Signal, Source
from apps.health.rules import Rules
from apps.jobs.models import Claim

LONGEST_MEMORY_DAYS = 36_500


def find_nodes(senders: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], int | None]:
    """Return the node id for each set of host names: by exact name, or by a short name that only one has."""
    ids = dict(Node.objects.order_by().values_list("name", "id"))
    alike: dict[str, int | None] = {}
    for name, node_id in ids.items():
        alike[_short(name)] = None if _short(name) in alike else node_id

    def find(hosts: tuple[str, ...]) -> int | None:
        # Addresses are not shortened: 10.0.0.1 and 10.0.0.2 would be one host.
        shortened = [alike.get(short) for short in map(_short, hosts) if not short.isdigit()]
        return next(filter(None, [*map(ids.get, hosts), *shortened]), None)

    return {hosts: find(hosts) for hosts in senders}


def _short(host: str) -> str:
    return host.partition(".")[0].lower()


def nodes_in_maintenance() -> set[int]:
    """Return the ids of the nodes under a hold that has begun, and that drains or has an end."""
    holds = Hold.objects.closed_to_all().exclude(ends_at=None, drains=False)
    held = Q(id__in=holds.values("node")) | Q(rack__in=holds.values("rack"))
    return set(Node.objects.filter(held).values_list("id", flat=True))


def jobs_on(target: Node | Rack) -> list[int]:
    where = Q(gpu__node=target) if isinstance(target, Node) else Q(gpu__node__rack=target)
    return sorted(set(Claim.objects.filter(where, is_next=False).values_list("job_id", flat=True)))


def incidents_at(target: Node | Rack) -> QuerySet[Incident]:
    """Return a node's incidents, or those of a rack and its nodes, newest first."""
    return target.incidents.select_related("rack", "node")


def waiting() -> QuerySet[Signal]:
    return Signal.objects.filter(outcome=Outcome.WAITING, node__retired=False)


def waiting_on(node_ids: Iterable[int]) -> QuerySet[Signal]:
    """Return these nodes' waiting signals, with no join: PostgreSQL's plans expect few, even in a flood."""
    return Signal.objects.filter(outcome=Outcome.WAITING, node__in=node_ids).order_by()


def alarming() -> QuerySet[Node]:
    """The nodes that health may yet take out."""
    return Node.objects.filter(id__in=waiting().exclude(alarm=Alarm.LINK_ECHO).values("node"))


def flagged(rules: Rules) -> dict[int, int]:
    """Return the number of recent failures by node id, for nodes with at least `flag_failures`."""
    since = timezone.now() - timedelta(days=min(rules.flag_days, LONGEST_MEMORY_DAYS))
    outages = Outage.objects.filter(started_at__gte=since, planned=False, node__retired=False)
    counts = outages.values("node").annotate(failures=Count("id")).filter(failures__gte=rules.flag_failures)
    return dict(counts.values_list("node", "failures"))


def from_monitoring() -> QuerySet[Signal]:
    return Signal.objects.exclude(source=Source.OPERATOR)


def has_had_a_signal() -> bool:
    """Whether anything monitors this fleet, going by all the signals that it has ever sent."""
    return from_monitoring().exists() or Brake.current().has_old_signals
