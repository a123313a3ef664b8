"""/metrics, for Prometheus. All of it is read from the database, so any web process gives the same."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Count, Min, Sum
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from rest_framework.request import Request
from rest_framework.views import APIView

from apps.accounts.models import Role
from apps.control.models import Tally
from apps.engine.capacity import GpuClass, measure_rack, total
from apps.engine.model import Cause
from apps.engine.state import State
from apps.health.models import Brake, Incident
from apps.insight import cluster
from apps.insight.overview import overview
from apps.jobs.filters import UNFINISHED_STATES
from apps.jobs.models import Job, JobState
from apps.loops.pulse import pulses
from apps.loops.wakeups import LoopName
from apps.webhooks.models import Webhook


class MetricsView(APIView):
    read_role = Role.VIEWER
    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Accept any `Accept` header: scrapers ask for many versions of the format, and all read ours."""
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(
            generate_latest(_Console()), content_type="text/plain; version=0.0.4; charset=utf-8"
        )


class _Console:
    def collect(self) -> Iterator[Metric]:
        yield from _capacity()
        yield from _jobs()
        yield from _observed_jobs()
        yield from _upkeep()
        yield from _freshness()


def _capacity() -> Iterator[Metric]:
    view = overview()
    fleet = view.figures
    racks = {
        capacity.rack.name: capacity.figures for capacity in view.racks if not capacity.rack.is_placeholder
    }
    yield _gauge("slice_nodes", "The slice size of these figures.", view.slice_nodes)
    yield _gauges(
        "gpus", "Installed GPUs by class.", "class", {name.value: fleet.gpus[name] for name in GpuClass}
    )
    yield _gauge("usable_ratio", "Working and placeable GPUs, over those installed.", fleet.usable_ratio)
    yield _gauge("fragmentation_ratio", "Stranded and split GPUs, over those installed.", fleet.fragmentation)
    yield _gauge("free_slices", "Slices that would start now.", fleet.slices)
    usable = {name: figures.usable_ratio for name, figures in racks.items()}
    yield _gauges("rack_usable_ratio", "Each rack's usable-GPU ratio.", "rack", usable)
    fragmentation = {name: figures.fragmentation for name, figures in racks.items()}
    yield _gauges("rack_fragmentation_ratio", "Each rack's fragmentation.", "rack", fragmentation)
    yield _gauge("paused", "1 while scheduling is paused.", view.state.policy.paused)
    yield _rack_info(view.state)
    yield from _capacity_by_type(view.state)


def _rack_info(state: State) -> Metric:
    labels = ["rack", "alias", "gpu_type", "spine"]
    family = GaugeMetricFamily("rackconsole_rack_info", "Always 1. Join on `rack`.", labels=labels)
    for rack in state.racks:
        if not rack.is_placeholder:
            family.add_metric([rack.name, rack.alias, rack.gpu_type, rack.spine], 1)
    return family


def _capacity_by_type(state: State) -> Iterator[Metric]:
    types = {name: state.of_type(name) for name in state.node_gpus if name}
    figures = {
        name: total(measure_rack(rack, nodes.slice_nodes, state.policy).figures for rack in nodes.racks)
        for name, nodes in types.items()
    }
    sizes = {name: nodes.slice_nodes for name, nodes in types.items()}
    yield _gauges("type_slice_nodes", "The slice size of each GPU type's figures.", "gpu_type", sizes)
    gpus = GaugeMetricFamily(
        "rackconsole_type_gpus", "Each type's GPUs by class.", labels=["gpu_type", "class"]
    )
    for name, of_type in figures.items():
        for use in GpuClass:
            gpus.add_metric([name, use.value], of_type.gpus[use])
    yield gpus
    for metric, meaning, figure in [
        ("type_usable_ratio", "Each GPU type's usable-GPU ratio.", "usable_ratio"),
        ("type_fragmentation_ratio", "Each GPU type's fragmentation.", "fragmentation"),
        ("type_free_slices", "Slices that would start now on each GPU type.", "slices"),
    ]:
        yield _gauges(
            metric, meaning, "gpu_type", {name: getattr(it, figure) for name, it in figures.items()}
        )


def _jobs() -> Iterator[Metric]:
    jobs = Job.objects.unfinished().order_by()
    counts = dict.fromkeys(map(str, UNFINISHED_STATES), 0)
    counts |= dict(jobs.values_list("state").annotate(Count("id")))
    queue = jobs.filter(state=JobState.QUEUED).aggregate(
        gpus=Sum("gpus", default=0), since=Min("submitted_at")
    )
    yield _gauges("jobs", "Unfinished jobs by state.", "state", counts)
    yield _gauge("queued_gpus", "GPUs that queued jobs ask for.", queue["gpus"])
    yield _gauge("oldest_queued_seconds", "The age of the oldest queued job.", _age_s(queue["since"], 0))


def _observed_jobs() -> Iterator[Metric]:
    jobs = Job.objects.observed().filter(finished_at=None).order_by()
    counts = dict.fromkeys(map(str, [JobState.QUEUED, JobState.RUNNING]), 0)
    counts |= dict(jobs.values_list("state").annotate(Count("id")))
    yield _gauges("observed_jobs", "Unfinished observed jobs by state.", "state", counts)
    queued = jobs.filter(state=JobState.QUEUED)
    # An observed job has a reason only while it waits on a limit, a hold or the like.
    queues = {
        name: queue.aggregate(gpus=Sum("gpus", default=0), since=Min("submitted_at"))
        for name, queue in [("nodes", queued.filter(reason="")), ("other", queued.exclude(reason=""))]
    }
    gpus = {name: queue["gpus"] for name, queue in queues.items()}
    yield _gauges("observed_queued_gpus", "GPUs that queued observed jobs ask for.", "waits_for", gpus)
    ages = {name: _age_s(queue["since"], 0) for name, queue in queues.items()}
    yield _gauges("observed_oldest_queued_seconds", "The age of the oldest of those jobs.", "waits_for", ages)


def _upkeep() -> Iterator[Metric]:
    totals = dict(Tally.objects.values_list("name", "total"))
    for name, meaning, tally in [
        ("recoveries", "Times that a job was given new nodes for those it lost.", "recovered"),
        ("requeues", "Times that recovery found no room, and sent a job to the queue.", "requeued"),
        ("moves", "Times that a job was stopped to be moved.", Cause.MOVE),
        ("preemptions", "Times that a preemptible job gave way.", Cause.PREEMPTION),
    ]:
        yield CounterMetricFamily(f"rackconsole_{name}", meaning, totals.get(tally, 0))
    yield _gauge(
        "open_incidents", "Nodes and racks that are out.", Incident.objects.filter(ended_at=None).count()
    )
    yield _gauge("brake_engaged", "1 while the health brake is on.", Brake.current().engaged)
    yield _gauge("failing_webhooks", "Webhooks that are failing.", Webhook.objects.failing().count())


def _freshness() -> Iterator[Metric]:
    loops, status = pulses(), cluster.status()
    ages = {loop.name: loop.age_s for loop in loops}
    yield _gauges("loop_age_seconds", "Since each loop last ran. Infinite if it never has.", "loop", ages)
    quiet = {loop.name: loop.is_quiet for loop in loops}
    yield _gauges("loop_quiet", "1 while a loop has missed its turns.", "loop", quiet)
    yield _gauge("cluster_quiet", "1 while there is no recent survey of the cluster.", status.is_stale)
    yield _gauge("displaced", "1 while another console manages the cluster.", status.is_displaced)
    is_scheduling = all(loop.is_running for loop in loops if loop.name in list(LoopName))
    yield _gauge(
        "up_to_date",
        "1 while the scheduler runs and the cluster answers.",
        is_scheduling and not status.is_stale,
    )


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"rackconsole_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"rackconsole_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _age_s(moment: datetime | None, never: float) -> float:
    return max((timezone.now() - moment).total_seconds(), 0) if moment else never
