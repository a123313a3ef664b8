"""The small tables that every decision rests on. When one changes, the whole state is loaded again."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q

from apps import bulk
from apps.control.models import Policy, Survey
from apps.engine import policy
from apps.fleet.models import Hold, Rack
from apps.jobs.backend import is_cluster, observes_only
from apps.jobs.models import Profile
from apps.queries import compiled_rows

_racks = compiled_rows(lambda: Rack.objects.values_list("id", "name", "health", "gpu_type", "spine", "alias"))


@dataclass(frozen=True, slots=True)
class Basis:
    policy: policy.Policy
    policy_changed_at: datetime | None
    racks: list[tuple[Any, ...]]
    holds: list[tuple[Any, ...]]
    """Only to compare. Each says whether it has begun, so the passing of time changes it too."""
    selections: list[tuple[int, list[str] | None]]
    """The profiles that select nodes, each with their names."""
    is_stale: bool
    """The cluster has gone quiet, so no node's health is known."""
    observes_only: bool

    @classmethod
    def read(cls, now: datetime) -> Basis:
        settings = Policy.current()
        holds = Hold.objects.standing(now).annotate(has_begun=Q(starts_at__lte=now))
        return cls(
            settings.for_engine(),
            settings.changed_at,
            _racks(),
            bulk.read(holds.values_list()),
            _selections() if is_cluster() else [],
            Survey.is_stale(),
            observes_only(),
        )


def _selections() -> list[tuple[int, list[str] | None]]:
    return list(
        Profile.objects.filter(only_nodes__isnull=False).order_by("id").values_list("id", "only_nodes")
    )
