from dataclasses import asdict
from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.activity import selectors as activity
from apps.activity.models import Status
from apps.api.outputs import Output, numbers, one_of, texts
from apps.formats.job.spec import JOB_FIELDS
from apps.insight.standing import Standing
from apps.insight.timeline import Spent
from apps.insight.waiting import Waiting
from apps.jobs.models import Attempt, Job, JobState, Launch
from apps.jobs.selectors import backend_says, may_read_details
from apps.jobs.whereabouts import whereabouts

DETAILS = [name for name, about in JOB_FIELDS.items() if about.is_private]
PRIVATE: dict[str, Any] = {"allow_null": True, "help_text": "Null for all but its team and operators."}


class PlaceSerializer(Output):
    rank = serializers.IntegerField()
    node = serializers.CharField()
    rack = serializers.CharField()


class AttemptSerializer(serializers.ModelSerializer[Attempt]):
    seen_on = texts(source="seen_on_names", help_text="For an observed job, the nodes that it was seen on.")

    class Meta:
        model = Attempt
        fields = [
            "number",
            "started_at",
            "ended_at",
            "cause",
            "why",
            "checkpoint_at",
            "heartbeat_at",
            "seen_on",
        ]


class ActivitySerializer(Output):
    status = one_of(Status.values, help_text=" ".join(f"`{it.value}`: {it.label}" for it in Status))
    percent = serializers.FloatField(allow_null=True, help_text="The latest mean of its measured GPUs.")
    idle_since = serializers.DateTimeField(allow_null=True)
    measured_gpu_hours = serializers.FloatField(help_text="Over its life.")
    idle_gpu_hours = serializers.FloatField(help_text="The part of those in which a GPU did nothing.")


class WhereaboutsSerializer(Output):
    kind = serializers.CharField(help_text="`Slurm`, `Pods`, or the kind of a Kubernetes workload.")
    name = serializers.CharField()
    command = serializers.CharField(
        help_text="Lists our pods or Slurm job, and is empty once they have ended. For a cluster's own job, "
        "it finds the logs."
    )


class JobSerializer(serializers.ModelSerializer[Job]):
    owner = serializers.SerializerMethodField(help_text="For a cluster's job, its user there, if known.")
    team = serializers.CharField(source="team.name", allow_null=True)
    profile = serializers.CharField(source="profile.name", allow_null=True)
    gpu_type = serializers.SerializerMethodField(help_text="The one that it asked for, or first ran on.")
    attempts = AttemptSerializer(many=True)
    reason = serializers.SerializerMethodField(
        help_text="Why it waits, or why it ended. Its team and operators also get the backend's words."
    )
    placement = serializers.SerializerMethodField()
    is_split = serializers.SerializerMethodField(
        help_text="It is observed, and a slice of it spans racks now."
    )
    locality_is_guessed = serializers.BooleanField(
        source="about.locality_is_guessed", help_text="Its cluster does not show which locality it asked for."
    )
    queue_position = serializers.SerializerMethodField(help_text="From 1, while it is queued.")
    estimated_start = serializers.SerializerMethodField(help_text="Going by time limits.")
    activity = serializers.SerializerMethodField(help_text="What its GPUs do. Null if that was never read.")
    on_cluster = serializers.SerializerMethodField(
        help_text="What is behind it. For a job that we launch, this is its latest attempt, and null before "
        "the first, on the local backend, and for all but its team and operators."
    )
    setup = serializers.CharField(**PRIVATE)
    run = serializers.CharField(**PRIVATE)
    env = serializers.DictField(child=serializers.CharField(), **PRIVATE)
    workdir = serializers.CharField(**PRIVATE)
    image = serializers.CharField(**PRIVATE)
    secrets = texts(**PRIVATE)
    recover_on_exit_codes = serializers.ListField(child=serializers.IntegerField())

    class Meta:
        model = Job
        fields = [
            *(
                "id",
                "origin",
                "external_name",
                "owner",
                "state",
                "reason",
                *JOB_FIELDS,
                "attempt",
                "retries_used",
                "moves",
                "cancel_requested",
            ),
            *("submitted_at", "finished_at", "attempts", "placement", "queue_position", "estimated_start"),
            *("is_split", "locality_is_guessed", "activity", "on_cluster"),
        ]

    def to_representation(self, instance: Job) -> dict[str, Any]:
        data = super().to_representation(instance)
        return data if self._may_read(instance) else data | dict.fromkeys(DETAILS)

    @extend_schema_field(PlaceSerializer(many=True))
    def get_placement(self, job: Job) -> object:
        return self.context["placements"][job.id]

    @extend_schema_field(ActivitySerializer(allow_null=True))
    def get_activity(self, job: Job) -> object:
        summary = activity.summary(job) if job.attempt else None
        return summary and ActivitySerializer(summary).data

    @extend_schema_field(WhereaboutsSerializer(allow_null=True))
    def get_on_cluster(self, job: Job) -> object:
        found = whereabouts(job)
        return asdict(found) if found and (not job.is_launched_here or self._may_read(job)) else None

    def get_owner(self, job: Job) -> str | None:
        return job.owner_name or None

    def get_gpu_type(self, job: Job) -> str:
        return job.gpu_type or job.kept_gpu_type

    def get_is_split(self, job: Job) -> bool:
        return bool((standing := self._standing(job)) and standing.is_split)

    def get_reason(self, job: Job) -> str:
        if standing := self._standing(job):
            return standing.reason
        reason = self._waiting(job).reason
        # A list has many jobs, and should not ask about each one that failed.
        may_be_stuck = job.state in (JobState.STARTING, JobState.RUNNING) or (
            job.state == JobState.FAILED and self.parent is None
        )
        said = backend_says(job) if reason and may_be_stuck and self._may_read(job) else ""
        return f"{reason}. The backend said: {said}" if said else reason

    def get_queue_position(self, job: Job) -> int | None:
        return self._waiting(job).position

    def get_estimated_start(self, job: Job) -> datetime | None:
        return self._waiting(job).estimated_start

    def _standing(self, job: Job) -> Standing | None:
        return self.context["standings"].get(job.id) if job.is_observed else None

    def _waiting(self, job: Job) -> Waiting:
        return self.context["waiting"].get(job.id) or Waiting(job.reason)

    def _may_read(self, job: Job) -> bool:
        return may_read_details(job, self.context["user"])


class NewJobSerializer(JobSerializer):
    """A job that has just been submitted. It has no attempts or placement yet."""

    attempts = AttemptSerializer(many=True, source="none", default=list)

    def get_placement(self, job: Job) -> object:
        return []

    def _waiting(self, job: Job) -> Waiting:
        return Waiting(job.reason)

    def _may_read(self, job: Job) -> bool:
        return True


class ShapeSerializer(Output):
    nodes = serializers.IntegerField()
    slice_nodes = serializers.IntegerField()
    gpus = serializers.IntegerField()
    shares_node = serializers.BooleanField()


class OutlookSerializer(Output):
    """What submitting the job now would lead to."""

    starts_now = serializers.BooleanField()
    placement = PlaceSerializer(many=True)
    reason = serializers.CharField()
    queue_position = serializers.IntegerField(allow_null=True)
    estimated_start = serializers.DateTimeField(allow_null=True)
    why_no_estimate = serializers.CharField()
    largest_job_now = ShapeSerializer(allow_null=True)
    warning = serializers.CharField(help_text="Empty unless its slice size leaves a rack short of spares.")


class LogSerializer(Output):
    text = serializers.CharField()
    launch = serializers.IntegerField(help_text="It moves on when a replaced launch has no more to read.")
    next_offset = serializers.IntegerField()


class LaunchSerializer(serializers.ModelSerializer[Launch]):
    job = serializers.IntegerField(source="attempt.job_id")
    attempt = serializers.IntegerField(source="attempt.number")
    node = serializers.CharField(source="node.name")

    class Meta:
        model = Launch
        fields = ["job", "attempt", "rank", "node", "state", "cause", "exit_code", "gone_at", "ended_at"]


class FailureSerializer(Output):
    launch = LaunchSerializer()
    message = serializers.CharField(source="launch.message")
    tied_ranks = numbers(help_text="Seen to fail at the same moment, so one of these may have been first.")
    later_ranks = numbers()


class FirstFailureSerializer(Output):
    failure = FailureSerializer(allow_null=True, help_text="Null if no rank failed.")
    last_lines = serializers.CharField(allow_null=True, help_text="Null also if its log cannot be read now.")


class ReplacementSerializer(Output):
    rank = serializers.IntegerField()
    node = serializers.CharField(help_text="The one that it left.")
    cause = serializers.CharField(allow_blank=True, help_text="Why we stopped it, if we did.")
    left_at = serializers.DateTimeField(allow_null=True)
    new_node = serializers.CharField(allow_null=True, help_text="Null if it has not started again.")
    back_at = serializers.DateTimeField(allow_null=True)


class RunSerializer(Output):
    attempt = serializers.IntegerField(source="attempt.number")
    waited_s = serializers.FloatField()
    ran_s = serializers.FloatField()
    restart_s = serializers.FloatField(source="losses.restart_s")
    lost_s = serializers.FloatField(source="losses.lost_s", help_text="The work since its last checkpoint.")
    is_assumed = serializers.BooleanField(source="losses.is_assumed", help_text="It reported no checkpoint.")
    lost_gpu_hours = serializers.FloatField()
    racks = texts(help_text="Where its ranks were launched, by alias or else by name.")
    replacements = ReplacementSerializer(many=True, help_text="Ranks that lost a node while the rest ran.")


class SpanSerializer(Output):
    spent = one_of(Spent)
    seconds = serializers.FloatField()
    attempt = serializers.IntegerField(allow_null=True)


class TimelineSerializer(Output):
    runs = RunSerializer(many=True)
    spans = SpanSerializer(many=True, help_text="In order, with no gap and no overlap.")
    totals_s = serializers.DictField(child=serializers.FloatField(), help_text="By how it was spent.")
