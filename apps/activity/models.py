"""What the GPUs were seen to do. Times are whole Unix seconds, and activity is in percent."""

from django.db import models

from apps.jobs.models import Job

FRESH_S = 300
"""How long a reading speaks for the present."""


class Status(models.TextChoices):
    """What a round found of a job."""

    ACTIVE = "active", "At least one of its GPUs is working."
    IDLE = "idle", "All its GPUs were measured, and none is working."
    SHARED = "shared", "It shares a node, and the readings do not say whose GPU is whose."
    UNKNOWN = "unknown", "There is no recent reading for some or all of its GPUs."


class Meter(models.Model):
    """The one row that says how far activity has been credited, and how the last reading went."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    read_s = models.BigIntegerField(default=0)
    nodes = models.JSONField(default=dict, help_text="By node id, each GPU's activity at `read_s`, or null.")
    warning = models.TextField(blank=True, help_text="What was wrong with the latest try, if anything.")

    def __str__(self) -> str:
        return "activity meter"


class Round(models.Model):
    """The GPU-time that one round credited. It is kept only until the reports have had time to sample it."""

    KEPT_S = 3600

    end_s = models.BigIntegerField(primary_key=True)
    start_s = models.BigIntegerField()
    jobs = models.JSONField(help_text="For each job: its id, its measured GPU-seconds, and the idle ones.")

    def __str__(self) -> str:
        return f"round to {self.end_s}"


class JobActivity(models.Model):
    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="activity")
    read_s = models.BigIntegerField(help_text="The end of the last round in which it ran.")
    attempt = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status)
    percent = models.FloatField(null=True, help_text="The mean of its measured GPUs in that round.")
    measured_gpu_s = models.BigIntegerField(default=0, help_text="Over its life.")
    idle_gpu_s = models.BigIntegerField(default=0, help_text="The part of that in which a GPU was idle.")
    spell_began_s = models.BigIntegerField(null=True, help_text="Since when all its GPUs have been idle.")
    spell_seen_s = models.BigIntegerField(null=True, help_text="When they were last seen to be.")
    spell_gpu_s = models.BigIntegerField(default=0)
    is_announced = models.BooleanField(
        default=False, help_text="It raised an event, and has not worked since."
    )
    chart = models.BinaryField(help_text="A packed apps.activity.chart.Chart.")

    class Meta:
        verbose_name_plural = "job activity"

    def __str__(self) -> str:
        return f"activity of job {self.job_id}"
