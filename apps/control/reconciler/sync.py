"""The sync loop: has the backend carry out recorded launches and stops, and records what it reports.

It decides nothing, so it runs beside the decider, under a lease of its own.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from apps.backends.base import (
    STILL_RUNNING,
    Backend,
    BackendUnavailable,
    LaunchStatus,
    Phase,
    StopRequest,
)
from apps.backends.steering import Steerer
from apps.control.reconciler import ACTOR, node_checks, observing, slow_starts, steering
from apps.control.reconciler.launching import Launcher
from apps.control.reconciler.live import RUNNING, STOPPING, Live, LiveLaunches
from apps.control.setting_aside import NOT_A_JOBS_FAULT, set_aside
from apps.engine.model import Origin
from apps.jobs import backend as backends
from apps.jobs.models import Job, JobState, Launch, LaunchState
from apps.loops import outages, wakeups
from apps.loops.lease import TERM, Holder, LeaseLost
from apps.loops.turns import take_turn
from apps.loops.wakeups import LoopName

LEASE = "sync"
CLUSTER_TERM = timedelta(seconds=20)
"""Longer than usual, since a cluster cannot refuse the launch that a thawed holder was about to make."""
VANISHED = LaunchStatus(Phase.GONE, message="the backend no longer knows of it")


_launches, _launcher = LiveLaunches(), Launcher()


def run() -> None:
    term = CLUSTER_TERM if backends.is_cluster() else TERM
    try:
        take_turn(LoopName.SYNC, [LoopName.SYNC], LEASE, _pass, term)
    except (BackendUnavailable, LeaseLost) as reason:
        outages.warn(f"Sync is put off ({type(reason).__name__})", reason)


def _pass(holder: Holder, due: set[LoopName]) -> None:
    began_s, _launcher.spent_s = time.monotonic(), 0
    if backends.is_cluster():
        observing.observe_if_due(holder)
    if not backends.observes_only():
        sync_once(holder, backends.get_backend())
    wakeups.mark_ran(due)
    _launcher.rest_of_pass_s = time.monotonic() - began_s - _launcher.spent_s


def sync_once(holder: Holder, backend: Backend) -> None:
    every = _launches.read()
    steered = Origin.STEERED
    live = [launch for launch in every if launch.origin != steered]
    if steerer := backends.get_steerer():
        _steer(holder, steerer, [launch for launch in every if launch.origin == steered])
    for job_id, error in _culprits(partial(_advance, holder, backend), live):
        if not set_aside(job_id, error, holder, ACTOR):
            outages.warn(f"Could not sync job {job_id}; the others go on", error)
    backend.sweep([launch.ref for launch in live], fence=holder.renew)
    node_checks.conclude(holder, backend)


def _steer(holder: Holder, steerer: Steerer, live: list[Live]) -> None:
    try:
        statuses = steering.steer(holder, steerer, {launch.ref.id for launch in live})
        _note_stops_sent(holder, [launch for launch in live if launch.state == LaunchState.STOPPING])
        known = [launch for launch in live if launch.ref.id in statuses]
        _note_slow_starts(holder, _waits(live, statuses), statuses, timezone.now())
        if news := _news(known, statuses):
            if any(status.phase is Phase.GONE and not status.signalled for status in news):
                observing.observe_once(holder)  # So that a job that has ended is not placed again.
            with holder.transaction():
                _record(news)
        steering.explain(steerer)
    except NOT_A_JOBS_FAULT:
        raise
    except Exception as trouble:  # Whatever the steerer meets, the jobs that we launch go on.
        outages.warn(f"Steering is put off ({type(trouble).__name__})", trouble)


def _culprits(advance: Callable[[list[Live]], None], live: list[Live]) -> Iterator[tuple[int, Exception]]:
    """Yield each job that throws by itself, found by halving. All other launches are advanced."""
    if _error_from(advance, live) is None:
        return
    advance([])  # If this throws too, no job is to blame.
    job_ids = sorted({launch.ref.job_id for launch in live})
    if len(job_ids) > 1:
        middle = job_ids[len(job_ids) // 2]
        yield from _culprits(advance, [launch for launch in live if launch.ref.job_id < middle])
        yield from _culprits(advance, [launch for launch in live if launch.ref.job_id >= middle])
    elif error := _error_from(advance, live):  # Once may be chance.
        yield job_ids[0], error


def _error_from(advance: Callable[[list[Live]], None], live: list[Live]) -> Exception | None:
    try:
        advance(live)
    except (BackendUnavailable, *NOT_A_JOBS_FAULT):
        raise
    except Exception as error:
        return error
    return None


def _advance(holder: Holder, backend: Backend, live: list[Live]) -> None:
    _send_stops(holder, backend, [launch for launch in live if launch.state == STOPPING])
    if put_off := _launcher.launch(holder, backend, live):
        wakeups.mark_due(LoopName.SYNC)
        live = [launch for launch in live if launch.ref.id not in put_off]
    statuses = backend.observe([launch.ref for launch in live])
    live = [it for it in live if it.state != RUNNING or statuses.get(it.ref.id) is not STILL_RUNNING]
    waits, now = _waits(live, statuses), timezone.now()
    _note_slow_starts(holder, waits, statuses, now)
    if news := _news(live, {**statuses, **slow_starts.given_up(waits, now)}):
        if backends.is_cluster() and any(
            status.exit_code != 0 for status in news if status.phase is Phase.GONE
        ):
            observing.observe_once(holder)  # So that a node that died is blamed, and not the job.
        with holder.transaction():
            _record(news)
            _record_end_times(news, statuses)


def _waits(live: list[Live], statuses: Mapping[int, LaunchStatus]) -> list[slow_starts.Wait]:
    return [
        slow_starts.Wait(launch.ref.id, launch.pending_since, launch.message, launch.job_reason)
        for launch in live
        if launch.state == LaunchState.PENDING
        and (launch.ref.id not in statuses or statuses[launch.ref.id].phase is Phase.PENDING)
    ]


def _note_slow_starts(
    holder: Holder, waits: list[slow_starts.Wait], statuses: Mapping[int, LaunchStatus], now: datetime
) -> None:
    if messages := slow_starts.changed(waits, statuses, now):
        with holder.transaction():
            _lock_jobs_of(list(messages))
            slow_starts.record(messages, now)


def _send_stops(holder: Holder, backend: Backend, stopping: list[Live]) -> None:
    backend.stop([StopRequest(launch.ref, launch.grace_s or 0) for launch in stopping])
    _note_stops_sent(holder, stopping)


def _note_stops_sent(holder: Holder, stopping: list[Live]) -> None:
    if first_time := [launch.ref.id for launch in stopping if launch.stop_sent_at is None]:
        with holder.transaction():
            _lock_jobs_of(first_time)
            Launch.objects.filter(id__in=first_time).update(stop_sent_at=timezone.now())


def _lock_jobs_of(launch_ids: list[int]) -> list[int]:
    """Lock these launches' jobs. The decider also locks jobs before launches, so the two cannot deadlock."""
    jobs = Job.objects.filter(id__in=Launch.objects.filter(id__in=launch_ids).values("attempt__job_id"))
    return list(jobs.order_by("id").select_for_update(no_key=True).values_list("id", flat=True))


def _news(live: list[Live], statuses: Mapping[int, LaunchStatus]) -> dict[LaunchStatus, list[int]]:
    news: defaultdict[LaunchStatus, list[int]] = defaultdict(list)
    for launch in live:
        is_pending = launch.state == LaunchState.PENDING
        status = statuses.get(launch.ref.id, None if is_pending else VANISHED)
        if status and (
            status.misplaced
            or status.stop_refusal
            or status.phase is Phase.GONE
            or (is_pending and status.phase is Phase.RUNNING)
        ):
            news[status].append(launch.ref.id)
    return news


def _record(news: dict[LaunchStatus, list[int]]) -> None:
    job_ids = _lock_jobs_of([launch_id for ids in news.values() for launch_id in ids])
    for status, launch_ids in news.items():
        launches = Launch.objects.filter(id__in=launch_ids, gone_at=None)
        if status.misplaced and launches.filter(misplaced="").update(misplaced=status.misplaced):
            wakeups.wake(LoopName.RECOVER)
        if status.stop_refusal and launches.exclude(cause="").update(stop_refusal=status.stop_refusal):
            wakeups.wake(LoopName.RECOVER)
        if status.phase is Phase.RUNNING:
            launches.filter(state=LaunchState.PENDING).update(state=LaunchState.RUNNING, message="")
        elif status.phase is Phase.GONE:
            launches.update(
                state=LaunchState.GONE,
                gone_at=timezone.now(),
                exit_code=status.exit_code,
                signalled=status.signalled,
                message=status.message,
            )
            wakeups.wake(LoopName.SCHEDULE)

    current = Launch.objects.filter(attempt__job=OuterRef("id"), released=False)
    confirmed = Exists(current) & ~Exists(current.filter(Q(state=LaunchState.PENDING) | ~Q(misplaced="")))
    starting = Q(state=JobState.STARTING) | Q(state=JobState.RUNNING, reason=slow_starts.NOT_STARTED)
    Job.objects.filter(confirmed, starting, id__in=job_ids).update(state=JobState.RUNNING, reason="")


def _record_end_times(news: dict[LaunchStatus, list[int]], statuses: Mapping[int, LaunchStatus]) -> None:
    now_s, dated = timezone.now().timestamp(), []
    for launch_id in (launch_id for ids in news.values() for launch_id in ids if launch_id in statuses):
        if ended := statuses[launch_id].ended:
            at = datetime.fromtimestamp(min(max(ended.at_s, 0), now_s), UTC)  # Another clock may be wrong.
            dated.append(Launch(id=launch_id, ended_at=at, ended_within_s=ended.within_s))
    Launch.objects.bulk_update(dated, ["ended_at", "ended_within_s"], batch_size=200)
