"""What an import would do to waiting jobs and to holds. It is refused under running ones."""

from collections.abc import Mapping

from apps.clusters.racks import RackTraits
from apps.control.decider.loading import load
from apps.engine import model as engine
from apps.engine.admission import fits_when_emptied
from apps.engine.eligibility import hardware_for
from apps.engine.state import State
from apps.fleet.models import Hold, Rack
from apps.words import count, listing


def warnings_for(layout: Mapping[str, tuple[str, int]], traits: Mapping[str, RackTraits]) -> list[str]:
    """Compare the fleet with one that has this layout: for each node's name, its rack's name and its GPUs."""
    before, warnings = load().state, []
    after = State(_racks(layout, traits), policy=before.policy)
    if stranded := [str(job.id) for job in before.queue if _fits(before, job) and not _fits(after, job)]:
        warnings.append(f"{count(len(stranded), 'waiting job')} would no longer fit: {listing(stranded)}")
    racks = {rack for rack, _ in layout.values()}
    holds = Hold.objects.standing().exclude(node__retired=True).exclude(rack__retired=True)
    if lost := [
        f"{node or rack} (hold {hold_id})"
        for hold_id, node, rack in holds.values_list("id", "node__name", "rack__name")
        if node not in layout and rack not in racks
    ]:
        warnings.append(f"it removes equipment that is held or reserved: {listing(lost)}")
    return warnings


def _fits(state: State, job: engine.Job) -> bool:
    return fits_when_emptied(state, job, hardware_for(state, job))


def _racks(layout: Mapping[str, tuple[str, int]], traits: Mapping[str, RackTraits]) -> list[engine.Rack]:
    racks = {
        name: engine.Rack(number, name, gpu_type=each.gpu_type, spine=each.spine)
        for number, (name, each) in enumerate(traits.items())
        if name != Rack.NONE
    }
    for number, (name, (rack, gpus)) in enumerate(layout.items()):
        if rack in racks:
            engine.Node(number, name, racks[rack], gpus)
    return [rack for rack in racks.values() if rack.nodes]
