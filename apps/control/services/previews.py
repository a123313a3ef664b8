"""What a hold or a failure would do to jobs, by the real engine on a copy of the state."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.control.decider.loading import Snapshot, load
from apps.control.decider.node_loading import engine_hold
from apps.control.models import Survey
from apps.engine import model as engine
from apps.engine import rehearsal
from apps.engine.rehearsal import Effect
from apps.fleet.models import Hold, Node, Rack
from apps.jobs.backend import observes_only
from apps.words import count, in_utc, listing

CLOCK_SLACK = timedelta(minutes=2)
"""A start that was typed as "now" is a little old by the time that it arrives."""


@dataclass(frozen=True, slots=True)
class Preview:
    effects: list[Effect]
    warnings: list[str]


def of_hold(draft: Hold, actor: Actor) -> Preview:
    """Preview a hold, a window or a reservation that has not been saved."""
    require(actor, Role.OPERATOR)
    if observes_only():
        return Preview([], warnings_for(draft))
    snapshot = load()
    state = snapshot.state
    delays = _delays(snapshot)
    effects = rehearsal.of_hold(state, engine_hold(draft, state.racks, snapshot.nodes))
    warnings = warnings_for(draft) + (delays if effects else [])
    if late := [str(effect.job) for effect in effects if effect.is_late]:
        warnings.append(f"it starts before the grace of {count(len(late), 'job')} ends: {listing(late)}")
    return Preview(effects, warnings)


def of_failure(target: Node | Rack, actor: Actor) -> Preview:
    require(actor, Role.OPERATOR)
    warnings = []
    if target.health == engine.Health.FAILED:
        warnings.append("it has failed already; marking it keeps it out until someone repairs it")
    elif isinstance(target, Node) and target.rack.health == engine.Health.FAILED:
        warnings.append("its rack is down already; marking it keeps it out after the rack is repaired")
    if observes_only():
        return Preview([], warnings)
    snapshot = load()
    delays = _delays(snapshot)
    effects = rehearsal.of_failure(snapshot.state, nodes_of(target, snapshot))
    return Preview(effects, warnings + (delays if effects else []))


def nodes_of(target: Node | Rack, snapshot: Snapshot) -> list[engine.Node]:
    nodes = snapshot.nodes.values()
    return [node for node in nodes if (node.id if isinstance(target, Node) else node.rack.id) == target.id]


def warnings_for(hold: Hold) -> list[str]:
    """Say what is allowed about a hold, but probably not meant."""
    target, warnings = hold.target, []
    if hold.starts_at < timezone.now() - CLOCK_SLACK:
        warnings.append(f"its start, {in_utc(hold.starts_at)}, has passed, so it begins at once")
    others = Hold.objects.standing(max(hold.starts_at, timezone.now())).filter(**{target.kind: target})
    others = others.filter(starts_at__lt=hold.ends_at) if hold.ends_at else others
    if ids := [str(other.id) for other in others if other != hold]:
        warnings.append(f"it overlaps {count(len(ids), 'other hold')} on this {target.kind}: {listing(ids)}")
    if hold.team and hold.team.quota_gpus is not None:
        nodes = [target] if isinstance(target, Node) else target.nodes.all()
        if (gpus := sum(node.gpu_count for node in nodes)) > hold.team.quota_gpus:
            warnings.append(
                f"it keeps {count(gpus, 'GPU')} for team {hold.team}, whose quota is {hold.team.quota_gpus:,}"
            )
    return warnings


def _delays(snapshot: Snapshot) -> list[str]:
    if Survey.is_stale():
        return ["the cluster is silent, so no node counts as free, and no job is touched until it answers"]
    if snapshot.state.policy.paused:
        return ["scheduling is paused, so these jobs are stopped or moved only once it resumes"]
    return []
