from __future__ import annotations

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.accounts.models import Team, User
from apps.backends.base import LaunchRef
from apps.engine.model import Cause, Origin, Outcome, Recovery
from apps.engine.others import About
from apps.errors import Invalid
from apps.fleet.models import Gpu, Node, Rack, choices
from apps.jobs.backend import check_profile


class JobState(models.TextChoices):
    QUEUED = "queued"
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ENDED = "ended", "Ended, how is not known"


class Profile(models.Model):
    """An admin's template for how jobs run on the cluster."""

    DEFAULT = "default"

    name = models.SlugField(unique=True, help_text="A job that names no profile gets the one called default.")
    is_open_to_all = models.BooleanField(
        "open to all", default=False, help_text="Every job may use it and its secrets. It then has no teams."
    )
    teams = models.ManyToManyField(
        Team, related_name="profiles", blank=True, help_text="Those whose jobs may use it."
    )
    options = models.JSONField(
        default=dict, blank=True, help_text="The backend's page in the docs lists them."
    )
    secrets = models.JSONField(
        default=list, blank=True, help_text="The names of those that jobs may ask for."
    )
    only_nodes = models.JSONField(
        null=True, editable=False, help_text="Those that its node_selector matched at the last survey."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def is_open_to(self, team: Team | None) -> bool:
        return self.is_open_to_all or team in self.teams.all()

    def clean(self) -> None:
        try:
            check_profile(self.options, self.secrets)
        except Invalid as refusal:
            raise ValidationError(
                {"secrets" if refusal.field == "secrets" else "options": str(refusal)}
            ) from None


class NodeList(models.Model):
    """The nodes that a steered job's own selectors allow. Jobs with the same nodes share one row."""

    digest = models.CharField(max_length=32, primary_key=True)
    names = models.JSONField()

    def __str__(self) -> str:
        return f"node list {self.digest}"


class JobQuerySet(models.QuerySet["Job"]):
    def scheduled(self) -> JobQuerySet:
        """Keep the jobs whose nodes we pick."""
        return self.exclude(origin=Origin.OBSERVED)

    def observed(self) -> JobQuerySet:
        return self.filter(origin=Origin.OBSERVED)

    def unfinished(self) -> JobQuerySet:
        """Keep the jobs whose nodes we pick, and that have not ended."""
        return self.scheduled().filter(finished_at=None)

    def handed_back(self) -> JobQuerySet:
        """Keep the jobs that asked to be steered, were set aside, and have not ended."""
        return self.filter(is_set_aside=True, finished_at=None).order_by()

    def queued(self) -> JobQuerySet:
        return self.unfinished().filter(state=JobState.QUEUED)

    def with_holds_only(self) -> JobQuerySet:
        """Add `Job.holds_only` as a column, for `values_list`, so that no command need be fetched."""
        return self.annotate(holds_only=Q(run="") | ~Q(run__regex=r"\S"))  # type: ignore[no-redef]


class Job(models.Model):
    # What the owner asked for.
    name = models.CharField(max_length=200, blank=True)
    owner = models.ForeignKey(User, models.PROTECT, related_name="jobs", null=True, blank=True)
    team = models.ForeignKey(Team, models.PROTECT, related_name="jobs", null=True, blank=True)
    nodes = models.PositiveIntegerField()
    slice_nodes = models.PositiveSmallIntegerField()
    gpus = models.PositiveIntegerField("GPUs")
    shares_node = models.BooleanField(default=False)
    gpu_type = models.CharField("GPU type", max_length=100, blank=True)
    node_gpus = models.PositiveSmallIntegerField(default=0, help_text="What each node must have. 0 for any.")
    same_spine = models.BooleanField(default=False)
    setup = models.TextField(blank=True)
    run = models.TextField(blank=True)
    env = models.JSONField(default=dict, blank=True)
    workdir = models.CharField(max_length=1000, blank=True)
    image = models.CharField(max_length=500, blank=True)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="jobs", null=True, blank=True)
    secrets = models.JSONField(default=list, blank=True)
    time_limit_s = models.PositiveIntegerField(null=True, blank=True)
    priority = models.IntegerField(default=0)
    movable = models.BooleanField(default=False)
    preemptible = models.BooleanField(default=False)
    grace_s = models.PositiveIntegerField(default=120)
    retries = models.PositiveSmallIntegerField(default=0)
    recover_on_exit_codes = models.JSONField(default=list, blank=True)
    recovery = models.CharField(max_length=10, choices=choices(Recovery), default=Recovery.RESTART.value)
    submitted_at = models.DateTimeField(default=timezone.now)
    cancel_requested = models.BooleanField(default=False)
    version = models.PositiveIntegerField(
        default=0, help_text="Raised by every edit, so that a decision made before it is not committed."
    )

    # What the cluster says of a job that we did not launch.
    origin = models.CharField(max_length=10, choices=choices(Origin), default=Origin.CONSOLE.value)
    external_id = models.CharField(max_length=400, blank=True, help_text="The cluster's UID for it.")
    external_name = models.CharField(
        max_length=400, blank=True, help_text="`namespace/name`, or Slurm's job id."
    )
    external_owner = models.CharField(
        max_length=200, blank=True, db_index=True, help_text="Its user on the cluster, if known."
    )
    seen = models.JSONField(null=True, blank=True, help_text="The `OtherJob` that the last survey found.")
    seen_digest = models.CharField(max_length=32, blank=True)

    # What a steered job asks of us. apps.engine.model.Job explains these.
    only_nodes = models.ForeignKey(NodeList, models.SET_NULL, related_name="jobs", null=True, blank=True)
    can_stop = models.BooleanField(default=True)
    waits_on = models.TextField(blank=True)
    turn = models.FloatField(null=True, blank=True, help_text="Its place in its cluster's own order.")
    wanted_ranks = models.JSONField(default=list, blank=True)
    outcome = models.CharField(max_length=10, choices=choices(Outcome), blank=True)
    is_set_aside = models.BooleanField(default=False, help_text="It made a loop throw, so it is let go.")
    stop_refused_at = models.DateTimeField(null=True, blank=True)
    told = models.TextField(
        blank=True, help_text="The `reason` that its owner was last given on the cluster."
    )

    # What the loops have made of it. apps.engine.model.Job explains these.
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED)
    reason = models.TextField(blank=True)
    attempt = models.PositiveIntegerField(default=0)
    finished_at = models.DateTimeField(null=True, blank=True)
    ran_s = models.FloatField(default=0, help_text="Over the attempts that have ended.")
    retries_used = models.PositiveSmallIntegerField(default=0)
    stalls = models.PositiveSmallIntegerField(default=0)
    moves = models.PositiveIntegerField(default=0)
    moved_at = models.DateTimeField(null=True, blank=True)
    defrag_after = models.DateTimeField(null=True, blank=True)
    forgiven_at = models.DateTimeField(null=True, blank=True)
    displaced = models.BooleanField(default=False)
    awaits_move = models.BooleanField(default=False)
    kept_gpu_type = models.CharField(max_length=100, blank=True)
    awaits_alert = models.BooleanField(default=False)
    avoided = models.JSONField(default=list, blank=True)
    ends_because = models.TextField(blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["state"], condition=Q(finished_at=None), name="unfinished_jobs"),
            models.Index(fields=["finished_at"], name="jobs_by_end"),
            models.Index(fields=["priority", "id"], name="jobs_by_priority"),
            models.Index(fields=["gpus", "id"], name="jobs_by_size"),
            models.Index(fields=["submitted_at", "id"], name="jobs_by_age"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["external_id"], condition=~Q(external_id=""), name="one_job_for_each_uid"
            )
        ]

    def __str__(self) -> str:
        return self.name or f"job {self.id}"

    @property
    def is_observed(self) -> bool:
        return self.origin == Origin.OBSERVED

    @property
    def stamp(self) -> str:
        """Tell this job from one with the same id in a database that was replaced or restored."""
        return f"{self.submitted_at:%Y%m%d%H%M%S}"

    @property
    def is_launched_here(self) -> bool:
        """Whether we own its life. If not, its cluster does, and has its command and logs."""
        return self.origin == Origin.CONSOLE

    @property
    def is_failing(self) -> bool:
        """Whether a rank has died, and it only keeps its nodes for an alert that would explain why."""
        return self.awaits_alert and self.state in (JobState.STARTING, JobState.RUNNING)

    @property
    def about(self) -> About:
        """What its cluster last said of it."""
        return About(**self.seen["about"]) if self.seen else About()

    @property
    def owner_name(self) -> str:
        """Its owner's name here or on its cluster. Empty if that is not known."""
        return self.owner.username if self.owner else self.external_owner

    @property
    def holds_only(self) -> bool:
        """Whether it has no `run`, and so keeps its nodes until it is stopped."""
        return not self.run.strip()


class SubmitKey(models.Model):
    """An Idempotency-Key, and the job that it made. It is pruned with old history."""

    LONGEST = 255

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=LONGEST)
    digest = models.CharField(max_length=64, help_text="Of the request.")
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_job_for_each_key")]

    def __str__(self) -> str:
        return f"key of job {self.job_id}"


class Claim(models.Model):
    """Gives one GPU to one rank of a job, as its owner or its next owner."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="claims")
    rank = models.PositiveIntegerField()
    gpu = models.ForeignKey(Gpu, models.PROTECT, related_name="claims", db_index=False)
    is_next = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["gpu", "is_next"], name="one_owner_and_one_next_owner")
        ]

    def __str__(self) -> str:
        return f"{self.gpu} for job {self.job_id}"


class Attempt(models.Model):
    """One start of the whole job."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    let_in = models.BooleanField(default=False, help_text="It passed a reservation, and gives way to it.")
    restart_s = models.PositiveIntegerField(default=0, help_text="The policy's, when it started.")
    assumed_checkpoint_s = models.PositiveIntegerField(default=0, help_text="The policy's, when it started.")
    first_checkpoint_at = models.DateTimeField(null=True, blank=True)
    checkpoint_at = models.DateTimeField(null=True, blank=True)
    heartbeat_at = models.DateTimeField(null=True, blank=True)
    idle_since_s = models.BigIntegerField(
        null=True, blank=True, help_text="When its GPUs stopped working, once that is `idle_after_s` ago."
    )
    idle_until_s = models.BigIntegerField(
        null=True, blank=True, help_text="When that mark lapses, unless a new reading renews it."
    )
    cause = models.CharField(
        max_length=12, choices=choices(Cause), blank=True, help_text="Why we stopped it."
    )
    why = models.TextField(blank=True)
    seen_on = models.JSONField(
        default=list, blank=True, help_text="For an observed job, each node's name and its GPUs there."
    )
    left_nodes = models.JSONField(
        default=dict, blank=True, help_text="By name, the Unix time when it left each node early."
    )
    failed_on = models.ForeignKey(
        Node,
        models.PROTECT,
        related_name="+",
        null=True,
        blank=True,
        db_index=False,
        help_text="After the job's own error, the node of the rank that failed first.",
    )
    is_free_restart = models.BooleanField(
        default=False, help_text="Its exit code restarted the job without using a retry."
    )
    refundable_until = models.DateTimeField(
        null=True, blank=True, help_text="A fault on its nodes before then gives back the retry that it used."
    )

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["job", "number"], name="one_attempt_for_each_number"),
            models.UniqueConstraint(fields=["job"], condition=Q(ended_at=None), name="one_attempt_at_a_time"),
        ]
        indexes = [
            models.Index(fields=["ended_at"], condition=Q(failed_on__isnull=False), name="failed_attempts"),
            models.Index(
                fields=["refundable_until"],
                condition=Q(refundable_until__isnull=False),
                name="retried_attempts",
            ),
        ]

    def __str__(self) -> str:
        return f"job {self.job_id} attempt {self.number}"

    @property
    def seen_on_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.seen_on))


class LaunchState(models.TextChoices):
    PENDING = "pending"
    RUNNING = "running"
    STOPPING = "stopping"
    GONE = "gone"


class Launch(models.Model):
    """One rank on one node. It is recorded first; the sync loop then has the backend make it so.

    Backends name things after its id, so ids come from the clock: a new or restored database repeats none.
    """

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="launches")
    rank = models.PositiveIntegerField()
    node = models.ForeignKey(Node, models.PROTECT, related_name="launches")
    rack = models.ForeignKey(Rack, models.PROTECT, related_name="launches", db_index=False)
    gpu_mask = models.PositiveBigIntegerField()
    started_at = models.DateTimeField(null=True, blank=True, help_text="When it was decided on.")
    state = models.CharField(max_length=10, choices=LaunchState, default=LaunchState.PENDING)
    released = models.BooleanField(
        default=False, help_text="Its job has moved on. If it is not gone, it is stuck and closes its node."
    )
    cause = models.CharField(
        max_length=12, choices=choices(Cause), blank=True, help_text="Why we stopped it."
    )
    grace_s = models.PositiveIntegerField(null=True, blank=True)
    stop_sent_at = models.DateTimeField(null=True, blank=True, help_text="Its grace counts from here.")
    exit_code = models.IntegerField(null=True, blank=True)
    signalled = models.BooleanField(default=False, help_text="Our stop reached it before it ended.")
    message = models.TextField(blank=True)
    stop_refusal = models.TextField(blank=True)
    misplaced = models.TextField(blank=True, help_text="Why it is not where we put it, if so.")
    pending_since = models.DateTimeField(null=True, blank=True, help_text="When it was first seen to wait.")
    gone_at = models.DateTimeField(null=True, blank=True, help_text="When we noticed that it had ended.")
    ended_at = models.DateTimeField(
        null=True, blank=True, help_text="When it really ended, if that is known."
    )
    ended_within_s = models.FloatField(null=True, blank=True, help_text="How much later it may have been.")

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "launches"
        constraints = [
            models.UniqueConstraint(
                fields=["attempt", "rank"], condition=Q(released=False), name="one_launch_for_each_rank"
            ),
        ]
        indexes = [models.Index(fields=["state"], condition=Q(gone_at=None), name="live_launches")]

    def __str__(self) -> str:
        return f"{self.attempt} rank {self.rank}"

    @property
    def ref(self) -> LaunchRef:
        """What a backend knows it by."""
        return LaunchRef(self.id, self.attempt.job_id, self.attempt.number, self.rank, self.node.name)
