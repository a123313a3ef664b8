"""The top of the fleet page: a few figures, and what they come to in words."""

from dataclasses import dataclass

from apps.engine.capacity import GpuClass
from apps.engine.model import Health
from apps.engine.placement import could_hold_more
from apps.engine.state import State
from apps.insight.bookings import Booking
from apps.insight.overview import Overview
from apps.jobs.models import Job
from apps.words import count

IN_SERVICE = set(GpuClass) - {GpuClass.FAILED, GpuClass.UNKNOWN}


@dataclass(frozen=True, slots=True)
class Headline:
    words: str
    why_no_gain: str
    """Why moving jobs cannot open another slice. Empty if it might."""
    offers_defragmentation: bool
    held_nodes: int
    next_window: Booking | None
    later_windows: int
    running_jobs: int
    waiting_jobs: int
    nodes: int
    racks: int
    failed_nodes: int


def headline(view: Overview, ours_waiting: int, closures: list[Booking]) -> Headline:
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
    if not could_hold_more(state.of_type(gpu_type), view.slice_nodes):
        why_no_gain = "too few nodes idle for more"
    else:
        why_no_gain = "" if running else "no job to move"
    windows = [it for it in closures if it.is_ahead and gpu_type in ("", it.rack.gpu_type)]
    return Headline(
        words=in_words(view),
        why_no_gain=why_no_gain,
        offers_defragmentation=not why_no_gain and view.figures.fragmentation > 0,
        held_nodes=sum(node.held for node in nodes),
        next_window=windows[0] if windows else None,
        later_windows=len(windows[1:]),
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
        is_wasteful = idle_nodes // size > slices and view.figures.fragmentation
        only = "but they hold only" if is_wasteful else "with room for"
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
