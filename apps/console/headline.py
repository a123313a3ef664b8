"""The top of the fleet page: a few figures, and what they come to in words."""

from dataclasses import dataclass

from apps.engine.capacity import GpuClass
from apps.engine.model import Health
from apps.engine.state import State
from apps.insight.overview import Overview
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
    failed_nodes: int


def headline(view: Overview, waiting_jobs: int) -> Headline:
    figures, state = view.figures, view.state
    nodes = [node for rack in state.racks for node in rack.nodes]
    return Headline(
        words=in_words(view),
        could_open_a_slice=figures.idle_nodes // view.slice_nodes > figures.slices,
        running_jobs=sum(job.running for job in state.jobs.values()),
        waiting_jobs=waiting_jobs,
        nodes=len(nodes),
        failed_nodes=sum(node.health is Health.FAILED for node in nodes),
    )


def in_words(view: Overview) -> str:
    idle_nodes, slices, size = view.figures.idle_nodes, view.figures.slices, view.slice_nodes
    if view.figures.gpus[GpuClass.UNKNOWN] and not any(view.figures.gpus[name] for name in IN_SERVICE):
        return "No node is known to be in service."
    if not idle_nodes:
        return "No node is idle."
    idle = f"{count(idle_nodes, 'node')} {'is' if idle_nodes == 1 else 'are'} idle"
    if slices:
        only = "but they hold only" if idle_nodes // size > slices else "with room for"
        return f"{idle}, {only} {count(slices, 'slice')} of {size}."
    if idle_nodes < size:
        return f"{idle}, too few for a slice of {size}."
    return f"{idle}, but no rack has more than {max(rack.figures.idle_nodes for rack in view.racks)}."


def slice_sizes(state: State, chosen: int) -> list[int]:
    """Return the slice sizes to offer: powers of two, a whole rack, and the one in the URL."""
    largest = max((len(rack.nodes) for rack in state.racks if not rack.is_placeholder), default=1)
    return sorted({*(1 << power for power in range(largest.bit_length())), largest, chosen})
