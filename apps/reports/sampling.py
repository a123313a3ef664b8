"""Writes the history of the time since the last sample. Each second and each attempt is counted once."""

from collections import Counter, defaultdict

from django.db import transaction
from django.db.models import Max, Q

from apps.activity.selectors import credited_after
from apps.control.decider.loading import load
from apps.jobs.models import Attempt, Job, Launch
from apps.reports.ledger import Account, Ledger
from apps.reports.models import (
    Cursor,
    FleetSample,
    IdleJobSample,
    RackSample,
    TeamSample,
    UserSample,
    WaitSample,
)
from apps.reports.tiers import MINUTE_S, TIERS

LONGEST_GAP_S = 3 * MINUTE_S
"""A sample speaks for the time since the last one, unless that is longer than this."""


def sample() -> None:
    cursor = Cursor.objects.first()
    state = load().state
    now_s = int(state.now_s)
    if cursor is None:
        if state.racks:
            begin(now_s, now_s)
        return
    if now_s <= cursor.sampled_s:
        return
    ledger = Ledger(cursor.began_s, now_s, state.slice_nodes)
    if now_s - cursor.sampled_s <= LONGEST_GAP_S:
        accounts = _accounts([job.id for job in state.jobs.values() if job.seats])
        ledger.add_state(state, lambda job: accounts[job.id], cursor.sampled_s, now_s)
    else:
        ledger.add_unknown(state, cursor.sampled_s, now_s)
    last_id, running = _attempts_so_far()
    _add_attempts(ledger, cursor, last_id, set(running))
    credited_s = _add_activity(ledger, cursor.credited_s)
    with transaction.atomic():
        # Of two samplers that began from one cursor, only the first gets past this.
        unmoved = Cursor.objects.filter(sampled_s=cursor.sampled_s)
        if unmoved.update(
            sampled_s=now_s, credited_s=credited_s, last_attempt_id=last_id, running_attempts=running
        ):
            ledger.save()
            _prune(now_s)


def begin(began_s: int, sampled_s: int) -> None:
    last_id, running = _attempts_so_far()
    cursor = Cursor(
        began_s=began_s,
        sampled_s=sampled_s,
        credited_s=sampled_s,
        last_attempt_id=last_id,
        running_attempts=running,
    )
    Cursor.objects.bulk_create([cursor], ignore_conflicts=True)


def _accounts(job_ids: list[int]) -> dict[int, Account]:
    jobs = Job.objects.filter(id__in=job_ids).order_by()
    rows = jobs.values_list("id", "team__name", "owner__username", "external_owner")
    return {job_id: Account(team or "", owner or external) for job_id, team, owner, external in rows}


def _add_activity(ledger: Ledger, after_s: int) -> int:
    """Count the rounds of activity that ended after this time, and return when the last of them ended."""
    rounds = [it for it in credited_after(after_s) if it.end_s <= ledger.now_s]
    accounts = _accounts(list({job.job_id for it in rounds for job in it.jobs}))
    for credited in rounds:
        ledger.add_activity(credited, accounts)
    return rounds[-1].end_s if rounds else after_s


def _attempts_so_far() -> tuple[int, list[int]]:
    """Return the newest attempt's id and the running ones' ids. Ids commit in order; times may not."""
    last_id = Attempt.objects.aggregate(last=Max("id", default=0))["last"]
    running = Attempt.objects.filter(ended_at=None).order_by().values_list("id", flat=True)
    return last_id, [attempt_id for attempt_id in running if attempt_id <= last_id]


def _add_attempts(ledger: Ledger, cursor: Cursor, last_id: int, running: set[int]) -> None:
    restarted = Attempt.objects.filter(ended_at=None, number__gt=1).order_by()
    restarting = {
        attempt_id
        for attempt_id, started_at, restart_s in restarted.values_list("id", "started_at", "restart_s")
        if started_at.timestamp() + restart_s > cursor.sampled_s
    }
    known = (set(cursor.running_attempts) - running) | (running & restarting)
    attempts = Attempt.objects.filter(Q(id__gt=cursor.last_attempt_id, id__lte=last_id) | Q(id__in=known))

    seats: defaultdict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
    launches = Launch.objects.filter(attempt__in=attempts).values_list("attempt", "rank", "rack", "gpu_mask")
    for attempt_id, rank, rack_id, mask in launches:
        seats[attempt_id][rank] = (rack_id, mask)  # A replacement comes later, and wins.
    for attempt in attempts.select_related("job__team", "job__owner"):
        job, is_new = attempt.job, attempt.id > cursor.last_attempt_id
        if attempt.id in running:
            attempt.ended_at = None  # If it has just ended, that is for the next sample.
        if is_new and attempt.number == 1 and _is_wait_known(attempt, cursor):
            ledger.add_wait(job.nodes, job.submitted_at, attempt.started_at)
        if job.is_observed:  # The policy's costs are for our own jobs.
            continue
        gpus: Counter[int] = Counter()
        for rack_id, mask in seats[attempt.id].values():
            gpus[rack_id] += mask.bit_count()
        account = Account(job.team.name if job.team else "", job.owner_name)
        ledger.add_losses(attempt, account, gpus, since_s=0 if is_new else cursor.sampled_s)


def _is_wait_known(first: Attempt, cursor: Cursor) -> bool:
    """Return whether the first attempt that we saw was the job's first, with a known wait, in our history."""
    job = first.job
    return not job.is_observed or (
        first.started_at.timestamp() >= cursor.began_s
        and job.about.restarts < job.attempt
        and (job.about.submitted_s > 0 or job.submitted_at < first.started_at)
    )


def _prune(now_s: int) -> None:
    for model in (FleetSample, RackSample, TeamSample, UserSample, WaitSample, IdleJobSample):
        for tier in TIERS:
            model.objects.filter(length_s=tier.length_s, start_s__lt=tier.oldest_s(now_s)).delete()
