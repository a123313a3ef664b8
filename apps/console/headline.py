"""The top of the fleet page: a few figures, and what they come to in words."""

from dataclasses import dataclass

from apps.engine.capacity import GpuClass
from apps.engine.model import Health
from apps.engine.placement import could_hold_more
from apps.engine.state import State
from apps.insight.overview import Overview
from apps.jobs.models import Job
from apps.words import count

IN_SERVICE = set(GpuClass) - {GpuClass.FAILED, GpuClass.UNKNOWN}


@dataclass(frozen=True, slots=True)
class Headline:
    words: str
    could_open_a_slice: bool
    """There are idle nodes enough for another slice, were they in one rack."""
    running_jobs: int
    waiting_jobs: int
    nodes: int
    racks: int
    failed_nodes: int


def headline(view: Overview, ours_waiting: int) -> Headline:
    """Sum up the chosen racks. For one GPU type, only the jobs that run on it or may do so are counted."""
    state, gpu_type = view.state, view.gpu_type
    nodes = [node for capacity in view.chosen for node in capacity.rack.nodes]
    running = [job for job in state.jobs.values() if job.running]
    others_waiting = [job for job in state.queue if job.is_observed]
    if gpu_type:
        running = [job for job in running if any(rack.gpu_type == gpu_type for rack in job.racks)]
        others_waiting = [job for job in others_waiting if job.gpu_type in ("", gpu_type)]
        open_to = ["", gpu_type]
        ours_waiting = Job.objects.queued().filter(gpu_type__in=open_to, kept_gpu_type__in=open_to).count()
    return Headline(
        words=in_words(view),
        could_open_a_slice=could_hold_more(state.of_type(gpu_type), view.slice_nodes),
        running_jobs=len(running),
        waiting_jobs=ours_waiting + len(others_waiting),
        nodes=len(nodes),
        racks=sum(not capacity.rack.is_placeholder for capacity in view.chosen),
        failed_nodes=sum(node.health is Health.FAILED for node in nodes),
    )


def in_words(view: Overview) -> str:
    idle_nodes, slices, size = view.figures.idle_nodes, view.figures.slices, view.slice_nodes
    node = f"{view.gpu_type} node".lstrip()
    if view.figures.gpus[GpuClass.UNKNOWN] and not any(view.figures.gpus[name] for name in IN_SERVICE):
        return f"No {node} is known to be in service."
    if not idle_nodes:
        return f"No {node} is idle."
    idle = f"{count(idle_nodes, node)} {'is' if idle_nodes == 1 else 'are'} idle"
    if slices:
        only = "but they hold only" if idle_nodes // size > slices else "with room for"
        return f"{idle}, {only} {count(slices, 'slice')} of {size}."
    if idle_nodes < size:
        return f"{idle}, too few for a slice of {size}."
    return f"{idle}, but no rack has more than {max(rack.figures.idle_nodes for rack in view.chosen)}."


def type_choices(state: State) -> list[str]:
    """Return the GPU types to offer. A fleet of one type offers none."""
    return sorted(filter(None, state.node_gpus)) if len(state.node_gpus) > 1 else []


def slice_sizes(state: State, chosen: int) -> list[int]:
    """Return the slice sizes to offer: powers of two, a whole rack, and the one in the URL."""
    largest = max((len(rack.nodes) for rack in state.racks if not rack.is_placeholder), default=1)
    return sorted({*(1 << power for power in range(largest.bit_length())), largest, chosen})
