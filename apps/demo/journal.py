"""The rows that the live loops would have written in the demo's past, gathered and saved in bulk.

Going through apps.control.decider.commit would take a dozen queries for each event, and minutes for a week.
"""

from collections import Counter, defaultdict
from dataclasses import asdict
from datetime import UTC, datetime
from uuid import uuid4

from django.core.management.color import no_style
from django.db import connection

from apps.accounts.models import Team, User
from apps.audit.models import Event
from apps.audit.services import event
from apps.control.decider.job_rows import changes_for, engine_job, history_line, moment, progress_of
from apps.control.decider.loading import Snapshot
from apps.control.decider.plan_records import write_plan_action
from apps.control.models import Plan, Policy
from apps.demo import ACTOR, faults, workload
from apps.engine import actions
from apps.engine import model as engine
from apps.engine.model import Exit, Health
from apps.engine.sizing import shape_of
from apps.fleet.models import Gpu, Hold, Node, Outage
from apps.fleet.selectors import hardware
from apps.formats.job.spec import JobSpec
from apps.health import downtime
from apps.health.models import Alarm, Downtime, Incident, Outcome, Signal, Source
from apps.health.rules import ACTOR as HEALTH
from apps.jobs.models import Attempt, Claim, Job, JobState, Launch, LaunchState
from apps.reports.ledger import Account, Ledger
from apps.words import count

EXIT_CODES = {Exit.OK: 0, Exit.ERROR: 1, Exit.STOPPED: 143}


class Journal:
    """Gathers the past's rows. Use it in one transaction: plans are saved at once, but their jobs last."""

    def __init__(self, snapshot: Snapshot, ledger: Ledger) -> None:
        self.snapshot, self.ledger = snapshot, ledger
        self.policy, self.hardware = Policy.current(), hardware()
        self.teams = Team.objects.in_bulk(field_name="name")
        self.users = User.objects.in_bulk(workload.USERS, field_name="username")
        self.jobs: dict[engine.Job, Job] = {}
        self.attempts: list[Attempt] = []
        self.launches: list[Launch] = []
        self.running: dict[engine.Job, tuple[Attempt, list[Launch]]] = {}
        self.events: list[Event] = []
        self.downtimes: defaultdict[int, list[Downtime]] = defaultdict(list)

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self.snapshot.state.now_s, UTC)

    def submitted(self, spec: JobSpec) -> engine.Job:
        team, owner = self.teams[spec.team], self.users[workload.user_of(spec)]
        shape = shape_of(self.hardware, nodes=spec.nodes, gpus=spec.gpus, slice_nodes=spec.slice_nodes)
        row = Job(**asdict(spec) | asdict(shape) | {"team": team, "owner": owner, "profile": None})
        row.id, row.submitted_at = len(self.jobs) + 1, self.now
        job = engine_job(row, self.snapshot.teams[team.id])
        self.jobs[job] = row
        self._record(owner.username, "submitted", "job", job.id)
        return job

    def decided(self, action: actions.Action, actor: str) -> None:
        if not isinstance(action, actions.JobAction):
            self.snapshot.now = self.now
            is_new = action.plan.id is None
            for told in write_plan_action(action, self.snapshot, actor):
                told.at = self.now
                self.events.append(told)
            if is_new:
                Plan.objects.filter(id=action.plan.id or 0).update(created_at=self.now)
            return
        job = action.job
        vars(self.jobs[job]).update(changes_for(action, self.now))
        if line := history_line(action):
            self._record(actor, line[0], "job", job.id, line[1])
            for each in self.downtimes[job.id]:
                downtime.add_step(each, self.events[-1])
        match action:
            case actions.Start():
                self._start(action)
            case actions.Stop():
                attempt, launches = self.running[job]
                attempt.cause, attempt.why = action.cause, action.why
                for launch in launches:
                    launch.cause, launch.grace_s, launch.stop_sent_at = action.cause, action.grace_s, self.now
            case actions.Release():
                self.running[job][0].ended_at = self.now
                self._add_losses(job)
                del self.running[job]

    def exited(self, job: engine.Job, exits: dict[int, Exit]) -> None:
        attempt, launches = self.running[job]
        attempt.checkpoint_at = moment(job.checkpoint_s) if job.checkpoint_s else None
        for rank, how in exits.items():
            launch = launches[rank]
            launch.state, launch.gone_at, launch.released = LaunchState.GONE, self.now, True
            launch.exit_code, launch.signalled = EXIT_CODES[how], how is Exit.STOPPED

    def failed(self, node: engine.Node, xid: int) -> None:
        why, jobs = f"Xid {xid}", sorted(job.id for job in node.owners)
        recovery = f", and handed {count(len(jobs), 'job')} to recovery" if jobs else ""
        incident = Incident.objects.create(
            rack_id=node.rack.id,
            node_id=node.id,
            cause=why,
            action=f"took node {node} out{recovery}",
            jobs=jobs,
            opened_by=HEALTH,
            opened_at=self.now,
        )
        for job_id in jobs:
            self.downtimes[job_id].append(Downtime(incident=incident, job_id=job_id, hit_at=self.now))
        evidence = [
            (xid, faults.ERRORS[xid], Alarm.TAKE_OUT, Outcome.ACTED),
            (154, "GPU recovery action changed to 0x1 (GPU Reset Required)", Alarm.RECORD, Outcome.NOTED),
        ]
        Signal.objects.bulk_create(
            Signal(
                key=uuid4().hex,
                source=Source.EVENT,
                host=node.name,
                node_id=node.id,
                kind="xid",
                xid=code,
                detail=faults.log_line(code, text),
                alarm=alarm,
                outcome=outcome,
                incident=incident,
                at=self.now,
                received_at=self.now,
            )
            for code, text, alarm, outcome in evidence
        )
        Outage.objects.create(node_id=node.id, started_at=self.now)
        self._set_health(node, health=Health.FAILED, health_reason=why, needs_repair=True)
        self._record(HEALTH, "failed", "node", node, why)
        self._record(HEALTH, "opened", "incident", incident.id, f"node {node}: {why}")

    def repaired(self, node: engine.Node) -> None:
        incident = Incident.objects.get(node=node.id, ended_at=None)
        incident.ended_at, incident.ended_by = self.now, ACTOR
        incident.save()
        Outage.objects.filter(node=node.id, ended_at=None).update(ended_at=self.now)
        self._set_health(
            node,
            health=Health.HEALTHY,
            health_reason=faults.REPAIRED,
            needs_repair=False,
            repaired_at=self.now,
        )
        self._record(ACTOR, "repaired", "node", node, faults.REPAIRED)
        self._record(ACTOR, "ended", "incident", incident.id, faults.REPAIRED)

    def held(self, rack: engine.Rack, until_s: float, why: str) -> None:
        Hold.objects.create(
            rack_id=rack.id, owner=ACTOR, reason=why, starts_at=self.now, ends_at=moment(until_s)
        )
        self._record(ACTOR, "held", "rack", rack.name, why)

    def save(self) -> None:
        """Save the gathered rows. Ranks that are running are left pending, for the sync loop to launch."""
        for job, (attempt, _) in self.running.items():
            attempt.checkpoint_at = moment(job.checkpoint_s) if job.checkpoint_s else None
            self._add_losses(job)
        for job, row in self.jobs.items():
            vars(row).update(progress_of(job, row), cancel_requested=job.cancelled)
            row.state = JobState.QUEUED if job.is_queued and not row.finished_at else row.state
        Job.objects.bulk_create(self.jobs.values())
        Attempt.objects.bulk_create(self.attempts)
        Launch.objects.bulk_create(self.launches)
        Event.objects.bulk_create(self.events)
        Downtime.objects.bulk_create(each for of_a_job in self.downtimes.values() for each in of_a_job)
        gpu_ids = {(node, index): gpu for gpu, node, index in Gpu.objects.values_list("id", "node", "index")}
        Claim.objects.bulk_create(
            Claim(job_id=job.id, rank=rank, gpu_id=gpu_ids[node.id, index])
            for job in self.running
            for rank, (node, _) in job.seats.items()
            for index in range(node.gpus)
        )
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), [Job]):
                cursor.execute(statement)

    def _start(self, start: actions.Start) -> None:
        row, now = self.jobs[start.job], self.now
        attempt = Attempt(
            job=row,
            number=start.attempt,
            started_at=now,
            let_in=start.job.passed_reservation,
            restart_s=self.policy.restart_s,
            assumed_checkpoint_s=self.policy.assumed_checkpoint_s,
        )
        first_id = int(now.timestamp() * 1e6) + len(self.launches)
        launches = [
            Launch(
                id=first_id + rank,
                attempt=attempt,
                rank=rank,
                node_id=node.id,
                rack_id=node.rack.id,
                gpu_mask=gpus,
            )
            for rank, (node, gpus) in sorted(start.seats.items())
        ]
        self.attempts.append(attempt)
        self.launches += launches
        self.running[start.job] = attempt, launches
        if start.attempt == 1:
            self.ledger.add_wait(row.nodes, row.submitted_at, now)

    def account_of(self, job: engine.Job) -> Account:
        return Account(job.team.name, self.jobs[job].owner_name)

    def _add_losses(self, job: engine.Job) -> None:
        attempt, launches = self.running[job]
        gpus: Counter[int] = Counter()
        for launch in launches:
            gpus[launch.rack_id] += launch.gpu_mask.bit_count()
        self.ledger.add_losses(attempt, self.account_of(job), gpus, since_s=0)

    def _set_health(self, node: engine.Node, **fields: object) -> None:
        Node.objects.filter(id=node.id).update(health_since=self.now, **fields)

    def _record(self, actor: str, action: str, kind: str, subject: object, why: str = "") -> None:
        self.events.append(event(actor, action, kind, subject, why, at=self.now))
