"""What `inspect` finds: the engine's figures for a view of a cluster, as JSON data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from apps.clusters.nodes import HEALTH_BY_CONDITION, as_installed
from apps.clusters.racks import RackTraits, traits_by_domain
from apps.clusters.servers import find_servers, without_servers
from apps.clusters.view import ClusterView, Condition
from apps.engine.capacity import GpuClass, RackCapacity, is_split, measure_rack, total
from apps.engine.model import Health, Job, Node, Rack
from apps.engine.others import OtherJob, as_jobs, hardware_of
from apps.engine.others_waiting import judge
from apps.engine.policy import Policy
from apps.engine.sizing import default_slice_nodes
from apps.engine.state import State
from apps.words import count, listing


def report_on(view: ClusterView, slice_nodes: int | None, assumptions: Sequence[str]) -> dict[str, Any]:
    """Return the cluster's figures. Nodes of unknown domain come last in `by_rack`, with a null name."""
    servers = find_servers(view.nodes)
    view = without_servers(view, servers)
    state = _state_of(view)
    size = slice_nodes or state.slice_nodes
    capacities = [measure_rack(rack, size, state.policy) for rack in state.racks]
    figures = {it.rack: it.figures for it in capacities}
    others = {job.name: job for job in view.jobs}

    def about(job: Job) -> dict[str, Any]:
        return {
            "name": job.external_name,
            "owner": others[job.external_name].owner,
            "nodes": job.nodes,
            "gpus": job.gpus,
            "locality_is_guessed": others[job.external_name].about.locality_is_guessed,
        }

    return {
        "racks": sum(not rack.is_placeholder for rack in state.racks),
        "nodes": len(view.nodes),
        "slice_nodes": size,
        **total(figures.values()).as_data(),
        "by_rack": [
            {
                "name": rack.name or None,
                "gpu_type": rack.gpu_type,
                "spine": rack.spine,
                "alias": rack.alias,
                "nodes": len(rack.nodes),
                **figures[rack].as_data(),
            }
            for rack in figures
        ],
        "by_type": [_of_type(state, name, slice_nodes) for name in state.node_gpus],
        "servers": [asdict(server) for server in servers],
        "nodes_by_rack": {rack.name: [node.name for node in rack.nodes] for rack in figures if rack.name},
        "split": [
            about(job) | {"racks": list({seat.node.rack.name or None: None for seat in job.seats.values()})}
            for job in state.jobs.values()
            if is_split(job)
        ],
        "pending": [
            *(about(job) | judge(state, view.jobs[-job.id - 1])._asdict() for job in state.queue),
            *(_kept_back(job) for job in view.jobs if job.about.waits_on and not job.seats),
        ],
        "notes": [*view.warnings, *assumptions, *_faults(view), *_held_and_unknown(view, capacities)],
    }


def _of_type(state: State, gpu_type: str, slice_nodes: int | None) -> dict[str, Any]:
    """Return one type's figures, by default for the slice that suits its own racks."""
    racks = [rack for rack in state.racks if rack.gpu_type == gpu_type and not rack.is_placeholder]
    size = slice_nodes or default_slice_nodes(len(rack.nodes) for rack in racks)
    return {
        "gpu_type": gpu_type,
        "racks": len(racks),
        "nodes": sum(len(rack.nodes) for rack in racks),
        "slice_nodes": size,
        **total(measure_rack(rack, size, state.policy).figures for rack in racks).as_data(),
    }


def _faults(view: ClusterView) -> list[str]:
    return [f"{node.name} counts as failed: {node.blocked_by}." for node in view.nodes if node.faults]


def _held_and_unknown(view: ClusterView, capacities: Iterable[RackCapacity]) -> Iterator[str]:
    """Yield a note for each reason that GPUs are held or unknown, those with the most GPUs first."""
    reasons = {}
    for seen in as_installed(view.nodes):
        by_condition = HEALTH_BY_CONDITION[seen.condition][1] if seen.domain else "it is in no known rack"
        is_told_by_obstacle = seen.domain and seen.condition is Condition.UNCOUNTED
        reasons[seen.name] = (not is_told_by_obstacle and by_condition) or seen.blocked_by
    groups: defaultdict[tuple[GpuClass, str], dict[str, int]] = defaultdict(dict)
    for node, classes in (entry for it in capacities for entry in it.classes.items()):
        for name in {GpuClass.HELD, GpuClass.UNKNOWN}.intersection(classes):
            groups[name, reasons[node.name]][node.name] = classes.count(name)
    for (name, reason), gpus in sorted(groups.items(), key=lambda group: -sum(group[1].values())):
        yield f"{count(sum(gpus.values()), 'GPU')} {name}, on {listing(list(gpus))}: {reason}."


def _state_of(view: ClusterView) -> State:
    domains = sorted(dict.fromkeys(node.domain or "" for node in view.nodes), key=lambda name: not name)
    traits = traits_by_domain(view.nodes)
    racks = {
        name: Rack(number, name, is_placeholder=not name, **traits.get(name, RackTraits())._asdict())
        for number, name in enumerate(domains)
    }
    nodes = {}
    for number, node in enumerate(as_installed(view.nodes)):
        is_out = node.faults or node.condition is Condition.DOWN
        health = Health.FAILED if is_out else HEALTH_BY_CONDITION[node.condition][0]
        rack = racks[node.domain or ""]
        nodes[node.name] = Node(
            number, node.name, rack, node.gpus, health, bool(node.blocked_by), node.blocked_by
        )
    jobs = as_jobs(
        {-number: job for number, job in enumerate(view.jobs, start=1)},
        nodes,
        hardware_of(list(racks.values())),
        for_advice=True,
    )
    return State(racks.values(), jobs, policy=Policy())


def _kept_back(job: OtherJob) -> dict[str, Any]:
    """Describe a pending job that free nodes would not start."""
    return {
        "name": job.name,
        "owner": job.owner,
        "nodes": job.nodes,
        "gpus": job.gpus,
        "locality_is_guessed": job.about.locality_is_guessed,
        "is_blocked_by_racks": False,
        "reason": job.about.waits_on,
    }
