from functools import cached_property
from typing import Any

from django.contrib.auth.models import AbstractUser
from django.core.validators import MaxValueValidator
from django.db import models
from django.utils import timezone

LARGEST_INTEGER = 2**31 - 1
"""PostgreSQL's. SQLite would store more, and its data could then not be moved."""


class Role(models.TextChoices):
    """What a user may do. From viewer to admin, each includes the last; a reporter only reports health."""

    REPORTER = "reporter"
    VIEWER = "viewer"
    SUBMITTER = "submitter"
    OPERATOR = "operator"
    ADMIN = "admin"


ROLES_THAT_INCLUDE = {
    Role.REPORTER: {Role.REPORTER, Role.OPERATOR, Role.ADMIN},
    Role.VIEWER: {Role.VIEWER, Role.SUBMITTER, Role.OPERATOR, Role.ADMIN},
    Role.SUBMITTER: {Role.SUBMITTER, Role.OPERATOR, Role.ADMIN},
    Role.OPERATOR: {Role.OPERATOR, Role.ADMIN},
    Role.ADMIN: {Role.ADMIN},
}


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)
    quota_gpus = models.PositiveIntegerField(
        "quota in GPUs",
        null=True,
        blank=True,
        validators=[MaxValueValidator(LARGEST_INTEGER)],
        help_text="The most that its jobs may hold at once, preemptible ones aside. Empty for no limit.",
    )
    priority_limit = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MaxValueValidator(LARGEST_INTEGER)],
        help_text="The highest priority that submitters may give its jobs. Empty for no limit.",
    )
    # Fair share: the use of its finished attempts, decayed to `used_at`.
    used_gpu_s = models.FloatField(default=0, editable=False)
    used_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class User(AbstractUser):
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    teams = models.ManyToManyField(Team, related_name="members", blank=True)

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save, with the staff and superuser flags set from the role. `createsuperuser` makes an admin."""
        if self._state.adding and self.is_superuser:
            self.role = Role.ADMIN
        self.is_staff = self.is_superuser = self.role == Role.ADMIN
        super().save(*args, **kwargs)

    @cached_property
    def team_ids(self) -> frozenset[int]:
        return frozenset(self.teams.values_list("id", flat=True))

    def has_role(self, role: Role) -> bool:
        return self.role in ROLES_THAT_INCLUDE[role]


class TokenState(models.TextChoices):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKED = "revoked"


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True, help_text="What it is for.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=12, editable=False, help_text="Its first characters.")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True, help_text="Empty for never.")
    revoked_at = models.DateTimeField(null=True, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False, help_text="To within a minute.")

    def __str__(self) -> str:
        return f"{self.name} ({self.hint}…)" if self.name else f"{self.hint}…"

    @property
    def state(self) -> TokenState:
        if self.revoked_at:
            return TokenState.REVOKED
        has_expired = self.expires_at and self.expires_at <= timezone.now()
        return TokenState.EXPIRED if has_expired else TokenState.ACTIVE


class FailedSignIn(models.Model):
    """Counts wrong passwords for a name as typed, so that a refusal never tells whether it exists."""

    username = models.CharField(max_length=150)
    browser = models.CharField(
        max_length=32, blank=True, help_text="Empty for all those that have never signed in as this user."
    )
    tries = models.PositiveIntegerField(default=0)
    until = models.DateTimeField(db_index=True)

    class Meta:
        verbose_name = "failed sign-in"
        constraints = [models.UniqueConstraint(fields=["username", "browser"], name="one_run_of_failures")]

    def __str__(self) -> str:
        return self.username
