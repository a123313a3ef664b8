"""Holding nodes and racks, and releasing them. The recover loop sees to the jobs on them."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role, Team
from apps.audit.services import record
from apps.errors import Conflict, Invalid
from apps.fleet.models import Hold, Node, Rack
from apps.fleet.services import lock
from apps.loops.wakeups import LoopName, wake
from apps.words import in_utc

RESERVATIONS_DO_NOT_DRAIN = "a drain clears it for everyone; to reserve it, give the team to a hold"


@transaction.atomic
def hold(
    target: Node | Rack,
    actor: Actor,
    reason: str = "",
    *,
    starts_at: datetime | None = None,
    ends_at: datetime | None = None,
    drains: bool = False,
    evicts: bool = False,
    team: Team | None = None,
) -> Hold:
    """Keep new work off a node or rack. A hold with a start is a maintenance window, and always drains.

    With a team it is a reservation instead: it keeps off only other teams' work, and never drains.
    """
    require(actor, Role.OPERATOR)
    if team:
        lock(target.rack if isinstance(target, Node) else target)
    made = draft_hold(target, starts_at=starts_at, ends_at=ends_at, drains=drains, evicts=evicts, team=team)
    made.owner, made.reason = str(actor), reason
    made.save()
    action, terms = _in_history(made)
    record(actor, action, target.kind, target, ": ".join(filter(None, [terms, reason])))
    wake(LoopName.RECOVER)
    return made


def _in_history(made: Hold) -> tuple[str, str]:
    """Return a new hold's audit action and its terms. One that is still to come says when."""
    period = ""
    if made.starts_at > timezone.now():
        period = f"from {in_utc(made.starts_at)}" + (f" until {in_utc(made.ends_at)}" if made.ends_at else "")
    if made.team:
        return "reserved", f"for team {made.team} {period}".rstrip()
    if period:
        return "maintenance scheduled", period
    return "drained" if made.drains else "held", ""


def draft_hold(
    target: Node | Rack,
    *,
    starts_at: datetime | None = None,
    ends_at: datetime | None = None,
    drains: bool = False,
    evicts: bool = False,
    team: Team | None = None,
) -> Hold:
    """Check a hold and return it unsaved."""
    now = timezone.now()
    if ends_at and ends_at <= max(now, starts_at or now):
        raise Invalid("ends_at", "must be in the future, and after the start")
    if team:
        if drains or evicts:
            raise Invalid("team", RESERVATIONS_DO_NOT_DRAIN)
        _refuse_overlap(target, team, starts_at or now, ends_at)
    return Hold(
        **{target.kind: target},
        starts_at=starts_at or now,
        ends_at=ends_at,
        drains=drains or evicts or (starts_at is not None and team is None),
        evicts=evicts,
        team=team,
    )


def _refuse_overlap(target: Node | Rack, team: Team, starts_at: datetime, ends_at: datetime | None) -> None:
    """Refuse to promise a node to two teams at once, which would close it to both."""
    standing = Hold.objects.standing(max(starts_at, timezone.now())).touching(target)
    others = standing.exclude(team=None).exclude(team=team)
    if other := (others.filter(starts_at__lt=ends_at) if ends_at else others).first():
        until = f"until {in_utc(other.ends_at)}" if other.ends_at else "with no end"
        raise Conflict(
            f"{other.target} is reserved for team {other.team} "
            f"from {in_utc(other.starts_at)} {until} (hold {other.id})"
        )


@transaction.atomic
def release(target: Node | Rack, actor: Actor, reason: str = "", *, hold_id: int | None = None) -> None:
    """Lift one hold by its id, or else the actor's own: their reservations only if they have no other."""
    require(actor, Role.OPERATOR)
    standing = Hold.objects.standing().filter(**{target.kind: target})
    holds = standing.filter(owner=str(actor)) if hold_id is None else standing.filter(id=hold_id)
    now = timezone.now()
    if not (holds.filter(team=None).update(released_at=now) or holds.update(released_at=now)):
        whose = "of yours" if hold_id is None else f"with id {hold_id}"
        raise Conflict(f"{target.kind} {target} has no hold {whose}")
    record(actor, "released", target.kind, target, reason)
    wake(LoopName.SCHEDULE)
