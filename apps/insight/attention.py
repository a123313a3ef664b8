"""What needs an operator's attention, the gravest first: each with its cause, age and subject."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from django.db.models import Count, Q
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.timesince import timeuntil

from apps.activity import selectors as activity
from apps.control.models import Plan, PlanState, Policy
from apps.engine.model import Health, Step
from apps.engine.queue import firsts_waiting
from apps.engine.reasons import why_waiting
from apps.engine.state import State
from apps.engine.steered import why_newcomers_wait
from apps.fleet.models import Node, Rack
from apps.health import flagging
from apps.health.models import Brake
from apps.health.selectors import alarming, flagged
from apps.insight import bookings, cluster
from apps.insight.cluster import ClusterStatus, OtherJobReport
from apps.jobs.backend import is_cluster
from apps.jobs.models import Job, Launch
from apps.jobs.selectors import slow_starts
from apps.loops.models import Loop
from apps.loops.wakeups import LoopName
from apps.webhooks.models import Webhook
from apps.words import count, listing

QUIET_AFTER = timedelta(seconds=30)
MOST_OF_A_KIND = 4

Tone = Literal["failed", "stranded", "split", "working", "held", "unknown"]
"""The state whose mark an item carries."""
Kind = Literal[
    "loop", "cluster", "brake", "policy", "rack", "node", "job", "other_job", "plan", "hold", "webhook"
]


@dataclass(frozen=True, slots=True)
class Item:
    tone: Tone
    kind: Kind
    title: str
    cause: str = ""
    since: datetime | None = None
    id: int | None = None
    name: str = ""
    """An item that counts the rest of its kind has neither an id nor a name."""

    @property
    def subject(self) -> str:
        return self.name or str(self.id or "")


def needs_attention(state: State, waiting_jobs: int) -> list[Item]:
    """List what needs attention. `waiting_jobs` counts all of ours, in the queue or not yet ready."""
    others = cluster.other_jobs(state)
    closures = bookings.closures()
    return [
        *_quiet_loops(),
        *_cluster_news(cluster.status()),
        *_brake(),
        *_pause(state),
        *_unhealthy_equipment(),
        *_first_few(list(_stuck_nodes()), "stuck"),
        *_first_few(list(_slow_starts()), "not starting"),
        *_first_few(list(_failing_webhooks()), "failing webhooks"),
        *_first_few(list(_flagged_nodes()), "failing again and again"),
        *_first_few(list(_split_jobs(others)), "split across racks"),
        *_first_few(list(_blocked_jobs(others)), "blocked by racks"),
        *_first_few(list(_short_of_nodes(state)), "short of nodes"),
        *_idle_jobs(),
        *_running_plans(),
        *_waiting_jobs(state, waiting_jobs),
        *_first_few(list(_blocked_nodes(state)), "reasons that nodes take no work"),
        *_first_few([_window(it) for it in closures if it.is_ahead], "maintenance windows", "hold"),
        *_first_few([_hold(it) for it in closures if not it.is_ahead], "holds", "hold"),
    ]


def _quiet_loops() -> Iterator[Item]:
    known = Loop.objects.in_bulk()
    ours = [known.get(name) or Loop(name) for name in LoopName]
    quiet = {loop.name: loop.ran_at for loop in ours if loop.age_s > QUIET_AFTER.total_seconds()}
    if quiet:
        loops = f"the {listing(list(quiet))} {'loop is' if len(quiet) == 1 else 'loops are'} not running"
        cause = f"{loops}, so figures may be out of date. Check the Celery workers and beat"
        since = max(filter(None, quiet.values()), default=None)
        yield Item("unknown", "loop", "The scheduler is quiet", cause, since)


def _cluster_news(status: ClusterStatus) -> Iterator[Item]:
    if status.is_displaced:
        yield Item("failed", "cluster", "This console has stopped acting", status.problem, status.seen_at)
    elif status.is_stale:
        cause = "its nodes count as unknown, and nothing is decided or failed until it answers"
        yield Item("unknown", "cluster", "The cluster is quiet", cause, status.seen_at)
    for warning in status.warnings:
        yield Item("stranded", "cluster", "Check the cluster's setup", warning)


def _brake() -> Iterator[Item]:
    if (brake := Brake.current()).engaged:
        cause = f"{brake.reason} ({alarming().count():,} now), so none is taken out until an admin resets it"
        yield Item("failed", "brake", "The health brake is on", cause, brake.engaged_at)


def _pause(state: State) -> Iterator[Item]:
    if state.policy.paused:
        cause = "nothing is started, restarted or moved until an admin resumes it"
        yield Item("held", "policy", "Scheduling is paused", cause)


def _unhealthy_equipment() -> Iterator[Item]:
    racks = Rack.objects.exclude(health=Health.HEALTHY).order_by("-health_since")
    nodes = Node.objects.exclude(health=Health.HEALTHY).order_by("-health_since")
    found: list[Rack | Node] = [*racks[:MOST_OF_A_KIND], *nodes[:MOST_OF_A_KIND]]
    for part in found[:MOST_OF_A_KIND]:
        has_failed = part.health == Health.FAILED
        yield Item(
            "failed" if has_failed else "unknown",
            "rack" if isinstance(part, Rack) else "node",
            f"{part.kind.capitalize()} {part} {'has' if has_failed else 'is'} {part.health}",
            part.health_reason or "no reason was given",
            part.health_since,
            id=part.id,
            name=part.name,
        )
    if (more := racks.count() + nodes.count() - MOST_OF_A_KIND) > 0:
        yield Item("failed", "rack", f"{more:,} more out of service")


def _stuck_nodes() -> Iterator[Item]:
    stuck = Launch.objects.filter(released=True, gone_at=None, node__retired=False)
    for launch in stuck.select_related("node", "attempt"):
        yield Item(
            "held",
            "node",
            f"Node {launch.node} is stuck",
            f"rank {launch.rank} of job {launch.attempt.job_id} has not stopped, so the node takes no work",
            launch.stop_sent_at,
            id=launch.node_id,
            name=launch.node.name,
        )


def _slow_starts() -> Iterator[Item]:
    by_job = defaultdict(list)
    for row in slow_starts().values_list("attempt__job_id", "node__name", "pending_since", named=True):
        by_job[row.attempt__job_id].append(row)
    for job_id, rows in by_job.items():
        nodes = listing([row.node__name for row in rows])
        cause = f"it holds its GPUs, but nothing runs on {nodes}. Its page has the backend's words"
        yield Item(
            "stranded", "job", f"Job {job_id} is not starting", cause, rows[0].pending_since, id=job_id
        )


def _failing_webhooks() -> Iterator[Item]:
    for webhook in Webhook.objects.failing():
        yield Item("stranded", "webhook", f"Webhook {webhook} is failing", webhook.trouble, name=webhook.name)


def _flagged_nodes() -> Iterator[Item]:
    rules = Policy.current().for_health()
    failures = flagged(rules)
    for node in Node.objects.filter(id__in=failures):
        cause = f"it failed {count(failures[node.id], 'time')} in {count(rules.flag_days, 'day')}"
        yield Item("stranded", "node", f"Node {node} keeps failing", cause, id=node.id, name=node.name)
    for node in Node.objects.exclude(failing_jobs=[]):
        cause = f"{flagging.in_words(node.failing_jobs)}, so it is used last"
        yield Item("stranded", "node", f"Jobs keep failing on node {node}", cause, id=node.id, name=node.name)


def _split_jobs(others: list[OtherJobReport]) -> Iterator[Item]:
    for job in others:
        if job.is_split:
            cause = f"NVLink does not join the {count(len(job.racks), 'rack')} that it runs in"
            yield Item("split", "other_job", f"{job.name} is split", cause, id=job.id, name=job.name)


def _blocked_jobs(others: list[OtherJobReport]) -> Iterator[Item]:
    for job in others:
        if job.is_blocked_by_racks:
            title, cause = f"{job.name} is blocked by racks", f"it needs {job.nodes:,} nodes; {job.reason}"
            yield Item("stranded", "other_job", title, cause, id=job.id, name=job.name)


def _blocked_nodes(state: State) -> Iterator[Item]:
    by_reason = defaultdict(list)
    for rack in state.racks:
        for node in rack.nodes:
            if node.blocked_by and node.health is Health.HEALTHY:
                by_reason[node.blocked_by].append(node)
    for reason, (first, *rest) in by_reason.items():
        title = f"{first.name} and {len(rest):,} more take" if rest else f"Node {first.name} takes"
        yield Item("held", "rack", f"{title} no new work", reason, id=first.rack.id, name=first.rack.name)


def _window(booking: bookings.Booking) -> Item:
    cause = f"it begins in {timeuntil(booking.starts_at, timezone.now())}. {_by_whom(booking)}"
    return _about(booking, f"Maintenance is scheduled on {booking.place}", cause, None)


def _hold(booking: bookings.Booking) -> Item:
    state = "closed for maintenance" if booking.purpose == "maintenance" else "on hold"
    title = f"{capfirst(booking.place)} {'are' if len(booking.nodes) > 1 else 'is'} {state}"
    end = f"ends in {timeuntil(booking.ends_at, timezone.now())}" if booking.ends_at else "has no end"
    return _about(booking, title, f"it {end}. {_by_whom(booking)}", booking.starts_at)


def _by_whom(booking: bookings.Booking) -> str:
    return f"Set by {booking.owner}: {booking.reason}" if booking.reason else f"Set by {booking.owner}"


def _about(booking: bookings.Booking, title: str, cause: str, since: datetime | None) -> Item:
    part = booking.nodes[0] if len(booking.nodes) == 1 else booking.rack
    kind: Kind = "rack" if isinstance(part, Rack) else "node"
    return Item("held", kind, title, cause, since, id=part.id, name=part.name)


def _idle_jobs() -> Iterator[Item]:
    if warning := activity.warning():
        yield Item("unknown", "cluster", "GPU activity is missing", warning)
    idle = activity.long_idle()
    shown = list(idle.select_related("job__owner", "job__team").defer("chart")[:MOST_OF_A_KIND])
    for row in shown:
        since = datetime.fromtimestamp(row.spell_began_s or 0, UTC)
        title = f"{row.job.name or f'Job {row.job_id}'} is idle"
        yield Item("stranded", "job", title, activity.in_words(row), since, id=row.job_id)
    if len(shown) == MOST_OF_A_KIND and (more := idle.count() - len(shown)):
        yield Item("stranded", "cluster", count(more, "more idle job"))


def _running_plans() -> Iterator[Item]:
    running = Plan.objects.filter(state=PlanState.RUNNING).annotate(
        total=Count("moves"), done=Count("moves", filter=Q(moves__step=Step.DONE))
    )
    for plan in running:
        purpose = f", to make room for job {plan.for_job_id}" if plan.for_job_id else ""
        cause = f"{plan.done} of {count(plan.total, 'move')} done{purpose}"
        yield Item("working", "plan", f"Plan {plan.id} is running", cause, plan.started_at, id=plan.id)


def _short_of_nodes(state: State) -> Iterator[Item]:
    for job in state.jobs.values():
        if job.wanted_ranks and (why := why_newcomers_wait(state, job)):
            yield Item("stranded", "job", f"{job.external_name} is short of nodes", why, id=job.id)


def _waiting_jobs(state: State, waiting_jobs: int) -> Iterator[Item]:
    """Yield items for waiting jobs. Only the first few are explained, since that may take a search."""
    front = [job for job in state.queue if not job.is_observed][:MOST_OF_A_KIND]
    jobs, firsts = Job.objects.in_bulk([job.id for job in front]), firsts_waiting(state)
    for waiting in front:
        job = jobs[waiting.id]
        title = f"{job.name or f'Job {job.id}'} is waiting"
        yield Item("stranded", "job", title, why_waiting(state, waiting, firsts), job.submitted_at, id=job.id)
    unready = Job.objects.queued().exclude(waits_on="").exclude(id__in=jobs).order_by("id")
    for job in (shown := list(unready[: MOST_OF_A_KIND - len(jobs)]) if is_cluster() else []):
        yield Item(
            "stranded", "job", f"{job} is not ready to start", job.waits_on, job.submitted_at, id=job.id
        )
    if (more := waiting_jobs - len(jobs) - len(shown)) > 0:
        yield Item("stranded", "job", f"{more:,} more waiting")


def _first_few(items: list[Item], what: str, kind_of_rest: Kind | None = None) -> list[Item]:
    shown, rest = items[:MOST_OF_A_KIND], items[MOST_OF_A_KIND:]
    if len(rest) <= 1:
        return items
    return [*shown, Item(rest[0].tone, kind_of_rest or rest[0].kind, f"{len(rest):,} more {what}")]
