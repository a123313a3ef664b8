from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, replace
from datetime import timedelta
from math import inf

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from apps import clock
from apps.accounts.models import LARGEST_INTEGER
from apps.clusters.commands import requeue_command
from apps.engine import policy
from apps.engine.model import Step
from apps.fleet.models import Rack, choices
from apps.health.rules import Rules
from apps.jobs.backend import is_cluster
from apps.jobs.models import Job, JobState

DEFAULTS = policy.Policy()
HEALTH = Rules()


def _setting(default: int, meaning: str, *, least: int = 0) -> models.PositiveIntegerField[int, int]:
    return models.PositiveIntegerField(
        default=default,
        help_text=meaning,
        validators=[MinValueValidator(least), MaxValueValidator(LARGEST_INTEGER)],
    )


class Policy(models.Model):
    """The one row of scheduling settings. Until an admin saves it, the defaults hold."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    paused = models.BooleanField(
        default=False, help_text="Start, restart and move nothing automatically. Running jobs go on."
    )
    defrag_mode = models.CharField(
        max_length=10, choices=choices(policy.DefragMode), default=DEFAULTS.defrag_mode.value
    )
    spare_nodes = _setting(DEFAULTS.spare_nodes, "Nodes that a rack keeps for a large slice.")
    large_slice_nodes = _setting(DEFAULTS.large_slice_nodes, "The smallest slice that has spares.", least=1)
    short_grace_s = _setting(DEFAULTS.short_grace_s, "For preempted jobs, and for the survivors of a fault.")
    stuck_after_s = _setting(DEFAULTS.stuck_after_s, "How long past its grace we wait for a rank.", least=1)
    moves_at_once = _setting(DEFAULTS.moves_at_once, "Jobs that plans may be stopping at one time.", least=1)
    moves_per_job = _setting(DEFAULTS.moves_per_job, "Moves in one job's life.")
    move_cooldown_s = _setting(DEFAULTS.move_cooldown_s, "Time between two moves of one job.")
    moves_per_100_jobs = _setting(
        DEFAULTS.moves_per_100_jobs, "The budget of moves. Past it, each move must save more waiting."
    )
    restart_s = _setting(DEFAULTS.restart_s, "What a restart is taken to cost.")
    assumed_checkpoint_s = _setting(DEFAULTS.assumed_checkpoint_s, "The age of a checkpoint never reported.")
    backfill_depth = _setting(DEFAULTS.backfill_depth, "Refusals after which a pass stops looking.", least=1)
    stall_after_s = _setting(DEFAULTS.stall_after_s, "Silence after which heartbeats mean a stall.", least=1)
    stall_restarts = _setting(DEFAULTS.stall_restarts, "Restarts of a stalled job before it fails.")
    alert_wait_s = _setting(DEFAULTS.alert_wait_s, "How long after a rank's error a signal may explain it.")
    idle_after_s = _setting(1800, "How long a job's GPUs do nothing before it is reported. 0 for never.")
    not_ready_s = _setting(HEALTH.not_ready_s, "How long a node may be not ready, or its fabric unhealthy.")
    gather_s = _setting(HEALTH.gather_s, "The quiet after which a rack's NVLink errors are read together.")
    brake_nodes = _setting(HEALTH.brake_nodes, "Alarming nodes that never engage the brake.", least=1)
    brake_percent = _setting(HEALTH.brake_percent, "The same as a share of the fleet. The larger holds.")
    brake_window_s = _setting(HEALTH.brake_window_s, "How long a node that was taken out counts as alarming.")
    flag_failures = _setting(HEALTH.flag_failures, "Failures that get a node flagged.", least=1)
    flag_days = _setting(HEALTH.flag_days, "How long a failure counts toward that.", least=1)
    node_check = models.CharField(
        max_length=2000, blank=True, help_text="A command that a repaired node must pass before it returns."
    )
    node_check_limit_s = _setting(3600, "How long that command may run before it counts as failed.", least=1)

    changed_at = models.DateTimeField(auto_now=True, null=True)

    class Meta:
        verbose_name_plural = "policy"
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_policy")]

    def __str__(self) -> str:
        return "scheduling policy"

    @classmethod
    def current(cls) -> Policy:
        return cls.objects.first() or cls()

    def for_engine(self) -> policy.Policy:
        values = {field.name: getattr(self, field.name) for field in fields(policy.Policy)}
        return replace(policy.Policy(**values), defrag_mode=policy.DefragMode(self.defrag_mode))

    def for_health(self) -> Rules:
        """Return the health rules. They are paused while the cluster is silent, as its news may be stale."""
        rules = Rules(**{field.name: getattr(self, field.name) for field in fields(Rules)})
        return replace(rules, paused=True) if Survey.is_stale() else rules


class Survey(models.Model):
    """The one row of what the cluster last told us, beyond its nodes."""

    STALE_AFTER = timedelta(seconds=30)
    DISPLACED = "Another console manages this cluster"
    """How `problem` begins while one does."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    seen_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, help_text="Why the latest try failed, if it did.")
    warnings = models.JSONField(default=list)
    servers = models.JSONField(default=list, help_text="The GPU servers that are not rack-scale.")
    tokens = models.JSONField(default=list, help_text="By one of these, the cluster knows this console.")

    def __str__(self) -> str:
        return "cluster survey"

    @classmethod
    def is_stale(cls) -> bool:
        return is_cluster() and cls.age_s() >= cls.STALE_AFTER.total_seconds()

    @classmethod
    def age_s(cls) -> float:
        seen_at = cls.objects.values_list("seen_at", flat=True).first()
        return clock.age_s(seen_at.timestamp()) if seen_at else inf


class Change(models.Model):
    """A note that a job or a node has changed, written by a trigger. With neither, anything may have."""

    job_id = models.BigIntegerField(null=True)
    node_id = models.BigIntegerField(null=True)
    writer = models.BigIntegerField(db_index=True, help_text="Its transaction. On SQLite, a random number.")

    def __str__(self) -> str:
        return f"change {self.id}"


class MoveBudget(models.Model):
    """The one row that says how the budget of moves stands. Only the decider writes it."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    overspent = models.FloatField(default=0, help_text="In moves. Negative while some are saved up.")

    def __str__(self) -> str:
        return "the budget of moves"


class Tally(models.Model):
    """A count of how often the loops have done something. Unlike the audit log, it is never pruned."""

    name = models.CharField(max_length=40, primary_key=True, help_text="A note's action, or a stop's cause.")
    total = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def add(cls, names: Iterable[str]) -> None:
        """Add one to each name's total. Only the decider calls this, so there is no race."""
        for name, times in Counter(names).items():
            if not cls.objects.filter(name=name).update(total=F("total") + times):
                cls.objects.create(name=name, total=times)


class PlanState(models.TextChoices):
    PROPOSED = "proposed"
    RUNNING = "running"
    DONE = "done"
    ABORTED = "aborted"


class Plan(models.Model):
    state = models.CharField(max_length=10, choices=PlanState, default=PlanState.PROPOSED, db_index=True)
    reason = models.TextField(blank=True, help_text="Why it was aborted, or why it has no moves.")
    slice_nodes = models.PositiveSmallIntegerField()
    slices_wanted = models.PositiveIntegerField(null=True, blank=True, help_text="Empty for all that can be.")
    rack = models.ForeignKey(Rack, models.PROTECT, null=True, blank=True, help_text="The rack to empty.")
    gpu_type = models.CharField(
        "GPU type",
        max_length=100,
        blank=True,
        help_text="If set, its moves and figures are of this type alone.",
    )
    for_job = models.ForeignKey(Job, models.PROTECT, related_name="plans", null=True, blank=True)
    room = models.JSONField(default=list, help_text="The ids of the nodes that it opens.")
    before = models.JSONField(null=True, blank=True, help_text="The fleet's figures when it was made.")
    after = models.JSONField(null=True, blank=True, help_text="The figures that it promises.")
    promised_slices = models.IntegerField(null=True, blank=True, help_text="How many more are to fit.")
    real_slices = models.IntegerField(null=True, blank=True, help_text="How many more did, when it ended.")
    real_nodes = models.PositiveIntegerField(
        null=True, blank=True, help_text="The nodes of its room that were free when it ended."
    )
    automatic = models.BooleanField(default=False, help_text="The scheduler made it and started it.")
    is_advice = models.BooleanField(
        default=False, help_text="It moves other people's jobs, so we cannot run it."
    )
    abort_requested = models.BooleanField(default=False)
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"plan {self.id}"

    @property
    def node_ids(self) -> set[int]:
        seats = [seat for move in self.moves.all() for seat in (*move.source, *move.destination)]
        return {*self.room, *(seat["node_id"] for seat in seats)}

    @property
    def gain_slices(self) -> int:
        """Return the slices that the plan promised to gain. Plans from earlier releases did not store it."""
        if self.promised_slices is not None:
            return self.promised_slices
        if self.before and self.after:
            return int(self.after["slices"] - self.before["slices"])
        return len(self.room) // self.slice_nodes

    @property
    def gain_nodes(self) -> int:
        return len(self.room)

    @property
    def fell_short(self) -> bool:
        if self.real_slices is None or self.real_nodes is None:
            return False
        return self.real_nodes < self.gain_nodes if self.rack_id else self.real_slices < self.gain_slices

    @property
    def cost_gpu_hours(self) -> float:
        return sum(move.cost_gpu_hours for move in self.moves.all())

    @property
    def spent_gpu_hours(self) -> float:
        return sum(move.cost_gpu_hours for move in self.moves.all() if move.is_begun)

    @property
    def took_s(self) -> float:
        return (self.ended_at - self.started_at).total_seconds() if self.started_at and self.ended_at else 0


class PlanRack(models.Model):
    """A rack that a plan touches. Each view of it has a `plan_effects.Cell` for each node."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="racks")
    rack = models.ForeignKey(Rack, models.SET_NULL, related_name="+", null=True, blank=True)
    name = models.TextField()
    nodes = models.JSONField(help_text="The id and name of each.")
    before = models.JSONField()
    after = models.JSONField(help_text="As promised.")
    real = models.JSONField(null=True, blank=True, help_text="When the plan ended.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class Move(models.Model):
    """One job's move in a plan. `source` and `destination` are in the form of apps.control.decider.seats."""

    BEGUN = (Step.UNDER_WAY, Step.DONE)

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="moves")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+", null=True, blank=True)
    other_job = models.TextField(blank=True, help_text="In place of `job`, the name of someone else's.")
    observed_job = models.ForeignKey(
        Job, models.SET_NULL, related_name="+", null=True, blank=True, help_text="Its row, until pruned."
    )
    attempt = models.PositiveIntegerField()
    source = models.JSONField()
    destination = models.JSONField(help_text="Empty if the job returns to the queue.")
    cost_gpu_s = models.FloatField()
    step = models.CharField(max_length=10, choices=choices(Step), default=Step.WAITING.value)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["plan", "job"], name="one_move_for_each_job")]

    def __str__(self) -> str:
        return f"move of job {self.other_job or self.job_id}"

    @property
    def cost_gpu_hours(self) -> float:
        return self.cost_gpu_s / 3600

    @property
    def is_outdated(self) -> bool:
        """Whether the observed job that it is advice for no longer runs where it did."""
        job = self.observed_job
        if not job or not job.seen or job.finished_at:
            return bool(self.other_job)
        return not {seat["node"] for seat in self.source} <= {name for name, _ in job.seen["seats"]}

    @property
    def command(self) -> str:
        """Return what requeues the observed job. Outdated advice has none, as it would stop other work."""
        job = self.observed_job
        return requeue_command(job.about) if job and not self.is_outdated else ""

    @property
    def owner(self) -> str:
        job = self.job or self.observed_job
        return job.owner_name if job else ""

    @property
    def team(self) -> str:
        job = self.job or self.observed_job
        return job.team.name if job and job.team else ""

    @property
    def step_now(self) -> str:
        """Return the step. An aborted plan no longer follows a job that it stopped, so the job tells."""
        job = self.job
        if job and self.step == Step.UNDER_WAY and self.plan.ended_at:
            has_moved_on = job.attempt > self.attempt or job.finished_at or job.state == JobState.QUEUED
            return Step.DONE if has_moved_on else Step.UNDER_WAY
        return self.step

    @property
    def is_begun(self) -> bool:
        return self.step in self.BEGUN

    @property
    def from_racks(self) -> list[str]:
        """Name the racks that the moving ranks leave."""
        return list({seat["rack"]: None for seat in self.source if seat not in self.destination})

    @property
    def to_racks(self) -> list[str]:
        return list({seat["rack"]: None for seat in self.destination if seat not in self.source})
