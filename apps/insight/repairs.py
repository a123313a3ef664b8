"""Which repairs are most urgent, and what each node check waits for."""

from dataclasses import dataclass

from apps.engine import checks, spares
from apps.engine.model import Health, Node, Rack
from apps.engine.state import State


@dataclass(frozen=True, slots=True)
class BareRack:
    rack: Rack
    out: list[Node]
    """Its nodes that are failed or under check."""


def racks_without_spares(state: State) -> list[BareRack]:
    """List the racks that should keep spares and have none, idle or lent. Most nodes out comes first."""
    checked = {job.checked_node for job in state.checks}
    bare = [
        BareRack(rack, [node for node in rack.nodes if node.health is Health.FAILED or node in checked])
        for rack in state.racks
        if not rack.is_placeholder
        if (kept := spares.spares_of(rack, [], state.policy)).wanted and kept.missing == kept.wanted
    ]
    return sorted(bare, key=lambda each: -len(each.out))


def check_waits_for(state: State, job_id: int | None) -> str:
    """Say why this check's job has not started. Empty if it has, or is about to."""
    job = state.jobs.get(job_id or 0)
    return (
        checks.obstacle(state, job, job.checked_node) if job and job.checked_node and not job.attempt else ""
    )
