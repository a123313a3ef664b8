"""Checks the engine's actions against the database once more, and writes them with their audit events."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Max, Q, QuerySet

from apps import bulk
from apps.accounts.models import Team
from apps.audit.models import Event
from apps.audit.services import event
from apps.control.decider.job_rows import changes_for, history_line, progress_of
from apps.control.decider.loading import Snapshot
from apps.control.decider.plan_records import write_plan_action
from apps.control.models import MoveBudget, Plan, Tally
from apps.engine import actions, fairshare
from apps.engine import model as engine
from apps.engine.model import Cause, Health, gpu_indexes
from apps.engine.move_budget import overspent_after
from apps.fleet.models import Gpu, Hold, Node
from apps.health import downtime
from apps.jobs.models import Attempt, Claim, Job, JobState, Launch, LaunchState
from apps.loops.lease import Holder
from apps.loops.wakeups import LoopName, wake

BATCH_ACTIONS = 400


class Outdated(Exception):
    """Raised when something changed under a decision. Earlier batches stand; load and decide again."""


def commit(
    snapshot: Snapshot, holder: Holder, actor: object, *, gives_way: Callable[[], bool] | None = None
) -> bool:
    """Write what the engine has decided since the last commit. False if that is nothing.

    It stops between two batches if `gives_way` says so. Actions that are not written stay in the state.
    """
    state = snapshot.state
    decided = state.actions
    for batch in batches(decided):
        with holder.transaction():
            _Batch(snapshot, actor).write(batch)
            wake(LoopName.SYNC)
        state.take_actions(len(batch))
        if state.actions and gives_way and gives_way():
            break
    return bool(decided)


def batches(decided: Sequence[actions.Action]) -> Iterator[Sequence[actions.Action]]:
    """Split the actions into batches. No job or plan spans two, so any batch can be the last."""
    last = {subject: index for index, action in enumerate(decided) for subject in _subjects(action)}
    start = open_until = 0
    for index, action in enumerate(decided):
        open_until = max(open_until, *(last[subject] for subject in _subjects(action)))
        if index == open_until and (index - start >= BATCH_ACTIONS or index == len(decided) - 1):
            yield decided[start : index + 1]
            start = index + 1


def _subjects(action: actions.Action) -> list[engine.Job | engine.Plan]:
    plans = [action.plan] if isinstance(action, actions.PlanAction) else []
    return [*plans, *actions.jobs_in(action)]


class _Batch:
    def __init__(self, snapshot: Snapshot, actor: object) -> None:
        self.snapshot = snapshot
        self.now = snapshot.now
        self.actor = actor
        self.events: list[Event] = []
        self.changes: defaultdict[engine.Job, dict[str, Any]] = defaultdict(dict)
        self.starts: list[actions.Start] = []

    def write(self, batch: Sequence[actions.Action]) -> None:
        self._lock_unchanged({action.job for action in batch if isinstance(action, actions.JobAction)})
        self._lock_unaborted({action.plan for action in batch if isinstance(action, actions.PlanAction)})
        for action in batch:
            if isinstance(action, actions.JobAction):
                self._write_job_action(action)
            else:
                self.events += write_plan_action(action, self.snapshot, self.actor)
        self._write_starts()
        self._write_claims({action.job for action in batch if isinstance(action, actions.Claim)})
        self._write_jobs()
        events = [(event.action, event.kind, event.subject, event.why) for event in self.events]
        bulk.insert(Event, ["action", "kind", "subject", "why"], events, actor=str(self.actor))
        downtime.follow(self.events)
        self._write_budget(batch)
        Tally.add(action.what for action in batch if isinstance(action, actions.Note))
        Tally.add(action.cause for action in batch if isinstance(action, actions.Stop))

    def _write_budget(self, batch: Sequence[actions.Action]) -> None:
        state = self.snapshot.state
        overspent = overspent_after(state.overspent_moves, batch, state.policy, len(state.racks))
        if overspent != state.overspent_moves and not MoveBudget.objects.update(overspent=overspent):
            MoveBudget.objects.create(overspent=overspent)

    def _lock_unchanged(self, jobs: set[engine.Job]) -> None:
        rows = (
            Job.objects.filter(id__in=[job.id for job in jobs]).order_by("id").select_for_update(no_key=True)
        )
        for job_id, version in rows.values_list("id", "version"):
            if version != self.snapshot.job_rows[job_id].version:
                raise Outdated(f"job {job_id} was changed")

    def _lock_unaborted(self, plans: set[engine.Plan]) -> None:
        rows = Plan.objects.filter(id__in=[plan.id for plan in plans if plan.id and not plan.abort_requested])
        if any(rows.select_for_update(no_key=True).values_list("abort_requested", flat=True)):
            raise Outdated("a plan was aborted")

    def _write_job_action(self, action: actions.JobAction) -> None:
        self.changes[action.job] |= changes_for(action, self.now)
        if line := history_line(action):
            self.events.append(event(self.actor, line[0], "job", action.job.id, line[1], at=self.now))
        match action:
            case actions.Start():
                self.starts.append(action)
            case actions.Stop():
                self._write_stop(action)
            case actions.Unstop():
                self._write_unstop(action)
            case actions.Release():
                self._write_release(action)

    def _write_stop(self, stop: actions.Stop) -> None:
        if any(start.job is stop.job for start in self.starts):  # It began in this very pass.
            self._write_starts()
        launches = self._launches(stop).filter(cause="")
        launches.filter(gone_at=None).update(state=LaunchState.STOPPING)
        launches.update(cause=stop.cause, grace_s=stop.grace_s)
        if stop.ranks is None:
            is_retried = stop.cause is Cause.ERROR and not stop.job.ends_because
            wait = timedelta(seconds=self.snapshot.state.policy.alert_wait_s)
            Attempt.objects.filter(job_id=stop.job.id, number=stop.attempt).update(
                cause=stop.cause,
                why=stop.why,
                failed_on=stop.failed_on.id if stop.failed_on else None,
                refundable_until=self.now + wait if is_retried else None,
                is_free_restart=stop.is_free_restart,
            )

    def _write_unstop(self, unstop: actions.Unstop) -> None:
        self._launches(unstop).filter(gone_at=None).update(state=LaunchState.RUNNING)
        self._launches(unstop).update(
            cause="", grace_s=None, stop_sent_at=None, stop_refusal="", misplaced=""
        )
        Attempt.objects.filter(job_id=unstop.job.id, number=unstop.attempt).update(cause="", why="")

    def _write_release(self, release: actions.Release) -> None:
        self._launches(release).update(released=True)
        if release.ranks is None:
            Attempt.objects.filter(job_id=release.job.id, number=release.attempt).update(ended_at=self.now)
            if team_id := self.snapshot.job_rows[release.job.id].team_id:
                self._charge(team_id, fairshare.recent_use_gpu_s(release.job.gpus, release.ran_s))

    def _launches(self, action: actions.Stop | actions.Unstop | actions.Release) -> QuerySet[Launch]:
        attempt = Attempt.objects.filter(job_id=action.job.id, number=action.attempt)
        launches = Launch.objects.filter(attempt__in=attempt, released=False)
        ranks = None if isinstance(action, actions.Unstop) else action.ranks
        return launches if ranks is None else launches.filter(rank__in=ranks)

    def _charge(self, team_id: int, gpu_s: float) -> None:
        team = Team.objects.filter(id=team_id)
        used_gpu_s, used_at = team.values_list("used_gpu_s", "used_at").get()
        age_s = (self.now - (used_at or self.now)).total_seconds()
        team.update(used_gpu_s=fairshare.decayed(used_gpu_s, age_s) + gpu_s, used_at=self.now)

    def _write_starts(self) -> None:
        if not self.starts:
            return
        starts = [
            start for start in self.starts if not start.job.checked_node
        ]  # A check's node is still failed.
        self._check_nodes({node for start in starts for node, _ in start.seats.values()})
        new = [
            (start.job.id, start.attempt, start.job.passed_reservation)
            for start in self.starts
            if start.is_new_attempt
        ]
        policy = self.snapshot.state.policy
        costs = {"restart_s": policy.restart_s, "assumed_checkpoint_s": policy.assumed_checkpoint_s}
        bulk.insert(Attempt, ["job_id", "number", "let_in"], new, started_at=self.now, **costs)
        attempts = Attempt.objects.filter(job_id__in=[start.job.id for start in self.starts], ended_at=None)
        attempt_ids = dict(attempts.values_list("job_id", "id"))
        last_id = Launch.objects.aggregate(last=Max("id", default=0))["last"]
        ids = itertools.count(max(last_id + 1, int(self.now.timestamp() * 1e6)))
        launches = (
            (next(ids), attempt_ids[start.job.id], rank, node.id, node.rack.id, gpus)
            for start in self.starts
            for rank, (node, gpus) in sorted(start.seats.items())
        )
        columns = ["id", "attempt_id", "rank", "node_id", "rack_id", "gpu_mask"]
        bulk.insert(Launch, columns, launches, started_at=self.now)
        self.starts.clear()

    def _check_nodes(self, nodes: set[engine.Node]) -> None:
        """Raise `Outdated` if a node failed or was held while the engine was deciding."""
        failed = Node.objects.filter(Q(health=Health.FAILED) | Q(rack__health=Health.FAILED))
        if any(self.snapshot.nodes.get(node_id) in nodes for node_id in failed.values_list("id", flat=True)):
            raise Outdated("a node failed")
        if Hold.objects.standing(self.now).exclude(id__in=self.snapshot.hold_ids).exists():
            raise Outdated("a hold was made")

    def _write_claims(self, jobs: set[engine.Job]) -> None:
        if not jobs:
            return
        Claim.objects.filter(job_id__in=[job.id for job in jobs]).delete()
        seats = [
            (job.id, is_next, rank, seat)
            for job in jobs
            for is_next, held in ((False, job.seats), (True, job.next_seats))
            for rank, seat in held.items()
        ]
        gpus = Gpu.objects.filter(node_id__in={seat.node.id for *_, seat in seats})
        gpu_ids = {
            (node, index): gpu for gpu, node, index in bulk.read(gpus.values_list("id", "node", "index"))
        }
        claims = (
            (job_id, is_next, rank, gpu_ids[node.id, index])
            for job_id, is_next, rank, (node, mask) in seats
            for index in gpu_indexes(mask)
        )
        bulk.insert(Claim, ["job_id", "is_next", "rank", "gpu_id"], claims)

    def _write_jobs(self) -> None:
        """Update the jobs' rows, with one query for each group that gets the same values."""
        alike: defaultdict[tuple[tuple[str, Any], ...], list[int]] = defaultdict(list)
        for job, changes in self.changes.items():
            progress = progress_of(job, self.snapshot.job_rows[job.id])
            alike[tuple((progress | changes | _state(job, changes)).items())].append(job.id)
        for values, job_ids in alike.items():
            Job.objects.filter(id__in=job_ids).update(**dict(values))


def _state(job: engine.Job, changes: dict[str, Any]) -> dict[str, JobState]:
    """Return the state to store, if any. Only the sync loop turns starting into running."""
    if "finished_at" in changes:
        return {}
    if job.running:
        return {"state": JobState.STOPPING} if job.cause else {}
    return {"state": JobState.STARTING if job.next_seats else JobState.QUEUED}
