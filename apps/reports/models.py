"""Sampled history, in whole Unix seconds and GPU-seconds, so that sums are exact on any database."""

from django.db import models

from apps.engine.capacity import GpuClass
from apps.fleet.models import Rack
from apps.jobs.models import Job

CLASSES = tuple(name.value for name in GpuClass)
LOSSES = ("restart", "lost")
"""Parts of working, as apps.insight.losses defines them."""
COLUMNS = (*CLASSES, *LOSSES, "observed", "measured", "idle")


class Cursor(models.Model):
    """The one row that says how far history has been written."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    began_s = models.BigIntegerField()
    sampled_s = models.BigIntegerField()
    credited_s = models.BigIntegerField(
        db_default=0, help_text="The end of the last round of activity counted."
    )
    last_attempt_id = models.BigIntegerField(default=0)
    running_attempts = models.JSONField(default=list, help_text="The ids of those that have yet to end.")

    def __str__(self) -> str:
        return "history cursor"


class Interval(models.Model):
    length_s = models.BigIntegerField()
    start_s = models.BigIntegerField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.length_s} s from {self.start_s}"


class GpuTime(Interval):
    failed = models.BigIntegerField()
    unknown = models.BigIntegerField()
    split = models.BigIntegerField()
    working = models.BigIntegerField()
    held = models.BigIntegerField()
    placeable = models.BigIntegerField()
    spare = models.BigIntegerField()
    stranded = models.BigIntegerField()
    restart = models.BigIntegerField()
    lost = models.BigIntegerField()
    observed = models.BigIntegerField(
        db_default=0, help_text="The part of working that observed jobs did. Their losses are not known."
    )
    measured = models.BigIntegerField(
        db_default=0, help_text="Jobs' time whose activity was read. Not by rack."
    )
    idle = models.BigIntegerField(db_default=0, help_text="The part of measured in which the GPU was idle.")

    class Meta:
        abstract = True


class FleetSample(GpuTime):
    pk = models.CompositePrimaryKey("length_s", "start_s", "slice_nodes")
    slice_nodes = models.PositiveSmallIntegerField(help_text="The size that GPUs were classed at.")


class RackSample(GpuTime):
    pk = models.CompositePrimaryKey("length_s", "start_s", "rack_id")
    rack = models.ForeignKey(Rack, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["rack", "length_s", "start_s"], name="samples_of_a_rack")]


class TeamSample(GpuTime):
    """A team's working and split GPU-time, and under `held` the time that its reservations stood idle.

    The name is text, so the totals outlive the team and its jobs.
    """

    pk = models.CompositePrimaryKey("length_s", "start_s", "team")
    team = models.CharField(max_length=100, blank=True)


class UserSample(GpuTime):
    """The working and split GPU-time of one owner's jobs, by the owner's name here or on the cluster."""

    pk = models.CompositePrimaryKey("length_s", "start_s", "username")
    username = models.CharField(max_length=200, blank=True)


class IdleJobSample(Interval):
    """One job's idle GPU-time. Only an interval with some has a row, and the rows are pruned with the job."""

    pk = models.CompositePrimaryKey("length_s", "start_s", "job_id")
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    idle = models.BigIntegerField()


class WaitSample(Interval):
    """One bar of a histogram of waits. apps.reports.waits says how sizes and waits are rounded."""

    pk = models.CompositePrimaryKey("length_s", "start_s", "nodes", "wait_s")
    nodes = models.PositiveIntegerField()
    wait_s = models.BigIntegerField()
    jobs = models.BigIntegerField()
