"""What a running job says of itself, and the token that it says it with.

Reports come too often to be audit events. The attempt keeps the latest of each, and its first checkpoint.
"""

from datetime import datetime, timedelta

from django.core import signing
from django.db import transaction
from django.db.models import F

from apps.errors import Conflict
from apps.jobs.models import Attempt, Job
from apps.loops.pulse import now_for_the_loops

SALT = "rackconsole.job-token"


def token_for(attempt: Attempt) -> str:
    """Sign a token, so that none is stored. Its submit time tells apart jobs with one id after a restore."""
    job = attempt.job
    return signing.Signer(salt=SALT).sign_object([job.id, job.submitted_at.isoformat(), attempt.number])


def attempt_of_token(token: str) -> Attempt | None:
    """Return the token's attempt, or None if the token is not ours or the attempt has ended."""
    try:
        job_id, submitted_at, number = signing.Signer(salt=SALT).unsign_object(token)
    except signing.BadSignature:
        return None
    return Attempt.objects.filter(
        job_id=job_id, job__submitted_at=datetime.fromisoformat(submitted_at), number=number, ended_at=None
    ).first()


def heartbeat(attempt: Attempt, stall_after: timedelta) -> None:
    """Record a heartbeat. From the first one on, the attempt is watched for stalls."""
    _record(attempt, stall_after, "heartbeat_at")


def checkpoint(attempt: Attempt, stall_after: timedelta) -> None:
    """Record a checkpoint. It also counts as a heartbeat, if the attempt has ever sent one."""
    first = [] if attempt.checkpoint_at else ["first_checkpoint_at"]
    _record(
        attempt, stall_after, "checkpoint_at", *first, *(["heartbeat_at"] if attempt.heartbeat_at else [])
    )


@transaction.atomic
def _record(attempt: Attempt, stall_after: timedelta, *fields: str) -> None:
    now = now_for_the_loops()
    if attempt.heartbeat_at and now - attempt.heartbeat_at >= stall_after / 2:
        # The decider may be about to commit a stall, and a new version makes it look again. Punctual reports
        # leave the version alone, or a talkative job would outdate every decision about it.
        Job.objects.filter(id=attempt.job_id).update(version=F("version") + 1)
    if not Attempt.objects.filter(id=attempt.id, ended_at=None).update(**dict.fromkeys(fields, now)):
        raise Conflict(f"{attempt} has ended")
