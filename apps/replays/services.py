from datetime import timedelta

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Min
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit import services as audit
from apps.errors import Conflict, Invalid
from apps.fleet.models import Node
from apps.jobs.models import Job
from apps.replays.findings import Findings
from apps.replays.models import Replay, ReplayState
from apps.replays.playing import play

DEFAULT_DAYS = 30
MOST_DAYS = 90
DEFAULT_MOVABLE_SHARE = 0.8
KEPT = 20


def ask(actor: Actor, days: int = DEFAULT_DAYS, movable_share: float = DEFAULT_MOVABLE_SHARE) -> Replay:
    """Have the last `days` replayed in the background, and forget all but the newest replays."""
    require(actor, Role.OPERATOR)
    replay = _unsaved(actor, days, movable_share)
    try:
        with transaction.atomic():
            replay.save()
            audit.record(actor, "asked", "replay", replay.id, f"{days} days, {movable_share:.0%} movable")
            Replay.objects.filter(id__in=list(Replay.objects.values_list("id", flat=True)[KEPT:])).delete()
    except IntegrityError:
        raise Conflict("another replay is running; wait for it to end") from None
    return replay


def replay_now(actor: str, days: int = DEFAULT_DAYS, movable_share: float = DEFAULT_MOVABLE_SHARE) -> Replay:
    """Replay in this process and store the result. Only for a process that is not scheduling yet."""
    replay = _unsaved(actor, days, movable_share)
    finish(replay, play(replay))
    return replay


def finish(replay: Replay, findings: Findings) -> None:
    replay.state, replay.progress, replay.findings = ReplayState.DONE, 1, findings
    replay.save()


def _unsaved(actor: Actor, days: int, movable_share: float) -> Replay:
    if not 1 <= days <= MOST_DAYS:
        raise Invalid("days", f"must be from 1 to {MOST_DAYS}")
    if not 0 <= movable_share <= 1:
        raise Invalid("movable_share", "must be from 0 to 1")
    watched_since = Node.with_retired.aggregate(first=Min("installed_at"))["first"]
    if watched_since is None:
        raise Conflict("there is no fleet yet, and so nothing to replay")
    # Where jobs have been pruned, the fleet would look emptier than it was.
    kept = [settings.KEEP_JOBS, settings.KEEP_OBSERVED_JOBS if Job.objects.observed().exists() else None]
    until = timezone.now()
    since = max(until - min([timedelta(days=days), *filter(None, kept)]), min(watched_since, until))
    return Replay(asked_by=str(actor), since=since, until=until, movable_share=movable_share)
