"""Keeping a node or a rack for one team, and whom that affects."""

from datetime import datetime

from apps.accounts.access import Actor, require
from apps.accounts.models import Role, Team
from apps.control.decider.deciding import as_decider
from apps.control.services.draining import Affected, jobs_there
from apps.errors import Invalid
from apps.fleet import holds
from apps.fleet.models import Hold, Node, Rack


def team_named(name: str) -> Team:
    if (team := Team.objects.filter(name=name).first()) is None:
        raise Invalid("team", f"there is no team {name!r}")
    return team


def reserve(
    target: Node | Rack,
    actor: Actor,
    reason: str = "",
    *,
    team: str,
    starts_at: datetime | None = None,
    ends_at: datetime | None = None,
) -> tuple[Hold, Affected]:
    """Close the target to all but one team. Returns the hold, and the other teams' jobs that run into it."""
    require(actor, Role.OPERATOR)
    found = team_named(team)
    with as_decider() as holder:  # So that no job starts there between the answer and the hold.
        jobs = jobs_there(target, starts_at)
        with holder.transaction():
            hold = holds.hold(target, actor, reason, starts_at=starts_at, ends_at=ends_at, team=found)
    return hold, Affected.of([job for job in jobs if job.team.name != team and not job.preemptible])
