from __future__ import annotations

from datetime import datetime
from enum import StrEnum
from typing import ClassVar, Self, TypeVar

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from apps.accounts.models import Team
from apps.clusters.view import Condition as Condition
from apps.engine.model import Health

M = TypeVar("M", bound=models.Model)


def choices(values: type[StrEnum]) -> list[tuple[str, str]]:
    """Field choices from one of the engine's enums, which know nothing of Django."""
    return [(value.value, value.replace("_", " ")) for value in values]


class Installed(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(retired=False)


class Equipment(models.Model):
    """A node or rack. One that an import leaves out is retired, and can return with its holds and history."""

    name = models.CharField(max_length=200, unique=True)
    health = models.CharField(max_length=10, choices=choices(Health), default=Health.HEALTHY.value)
    health_reason = models.TextField(blank=True)
    health_since = models.DateTimeField(default=timezone.now)
    needs_repair = models.BooleanField(default=False, help_text="A signal or an operator took it out.")
    repaired_at = models.DateTimeField(null=True, blank=True)
    retired = models.BooleanField(default=False)

    objects: ClassVar[Installed[Self]] = Installed()
    with_retired: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def audit_subject(self) -> str:
        return self.name

    @property
    def kind(self) -> str:
        return str(self._meta.model_name)


class Rack(Equipment):
    """One NVLink domain. When it is failed, so are all its nodes."""

    NONE = "(no rack)"
    """The name of the placeholder for a cluster's nodes whose domain has never been seen."""

    domain = models.CharField(max_length=300, blank=True, help_text="What the cluster now calls it.")
    gpu_type = models.CharField("GPU type", max_length=100, blank=True)
    spine = models.CharField(max_length=200, blank=True, help_text="The group of racks one network level up.")
    alias = models.CharField(max_length=200, blank=True, help_text="The name that people use.")
    alias_is_typed = models.BooleanField(
        default=False, help_text="An operator typed the alias, so labels do not overwrite it."
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.alias or self.name


class Node(Equipment):
    rack = models.ForeignKey(Rack, models.PROTECT, related_name="nodes")
    gpu_count = models.PositiveSmallIntegerField("GPUs")
    condition = models.CharField(max_length=10, choices=choices(Condition), default=Condition.READY.value)
    blocked_by = models.TextField(blank=True, help_text="What keeps our work off it, on the cluster's side.")
    relabelled_at = models.DateTimeField(
        null=True, blank=True, help_text="Since when its label is unlike its rack's."
    )
    failing_jobs = models.JSONField(
        default=list,
        blank=True,
        help_text="The jobs that got it flagged: they failed here, and ran well elsewhere.",
    )
    installed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]


class Sizes(models.Model):
    """The one row that stores the fleet's rack, slice and node sizes, so a submit need not count nodes."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    largest_rack = models.PositiveIntegerField()
    slice_nodes = models.PositiveIntegerField()
    gpus_per_node = models.PositiveSmallIntegerField()
    by_type = models.JSONField(
        default=list, help_text="Each GPU type with the same three sizes, commonest first."
    )

    class Meta:
        verbose_name_plural = "sizes"

    def __str__(self) -> str:
        return "the fleet's sizes"


class Outage(models.Model):
    """A period during which one node was failed."""

    node = models.ForeignKey(Node, models.CASCADE, related_name="outages")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    planned = models.BooleanField(default=False, help_text="It began in a maintenance window.")

    def __str__(self) -> str:
        return f"outage of {self.node}"


class Gpu(models.Model):
    node = models.ForeignKey(Node, models.CASCADE, related_name="gpus", db_index=False)
    index = models.PositiveSmallIntegerField()

    class Meta:
        verbose_name = "GPU"
        constraints = [models.UniqueConstraint(fields=["node", "index"], name="one_gpu_for_each_index")]

    def __str__(self) -> str:
        return f"{self.node} GPU {self.index}"


class HoldQuerySet(models.QuerySet["Hold"]):
    def standing(self, now: datetime | None = None) -> HoldQuerySet:
        """Filter to the holds that are in force or still to come."""
        return self.filter(Q(ends_at=None) | Q(ends_at__gt=now or timezone.now()), released_at=None)

    def closed_to_all(self) -> HoldQuerySet:
        """Filter to the holds in force now, without reservations: those nodes are in service."""
        return self.standing().filter(starts_at__lte=timezone.now(), team=None)

    def touching(self, target: Node | Rack) -> HoldQuerySet:
        """Filter to the holds that have a node in common with the target."""
        if isinstance(target, Node):
            return self.filter(Q(node=target) | Q(rack=target.rack_id))
        return self.filter(Q(rack=target) | Q(node__rack=target))


class Hold(models.Model):
    """Someone's reason to keep new work off a node or a rack."""

    node = models.ForeignKey(Node, models.CASCADE, related_name="holds", null=True, blank=True)
    rack = models.ForeignKey(Rack, models.CASCADE, related_name="holds", null=True, blank=True)
    team = models.ForeignKey(
        Team,
        models.PROTECT,
        related_name="reservations",
        null=True,
        blank=True,
        help_text="It is then a reservation: closed to all but this team.",
    )
    owner = models.CharField(max_length=200)
    reason = models.TextField(blank=True)
    starts_at = models.DateTimeField(default=timezone.now)
    ends_at = models.DateTimeField(null=True, blank=True)
    drains = models.BooleanField(default=False, help_text="Movable jobs leave before it starts.")
    evicts = models.BooleanField(default=False, help_text="So do unmovable ones.")
    released_at = models.DateTimeField(null=True, blank=True)

    objects = HoldQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(condition=Q(node=None) ^ Q(rack=None), name="hold_on_a_node_or_a_rack"),
            models.CheckConstraint(condition=Q(ends_at__gt=F("starts_at")), name="hold_ends_after_it_starts"),
        ]

    def __str__(self) -> str:
        return f"hold {self.id} on {self.target}"

    @property
    def target(self) -> Node | Rack:
        target = self.node or self.rack
        assert target  # A constraint sees to it.
        return target
