import secrets
import unicodedata
from datetime import datetime
from functools import cached_property
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

LARGEST_INTEGER = 2**31 - 1
"""The largest integer that PostgreSQL stores. SQLite would store more, and could then not be moved there."""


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


def folded(name: str) -> str:
    """Return what is left of a name without its case, in any script."""
    return unicodedata.normalize("NFKC", name).casefold()


def passwords_are_on() -> bool:
    return not settings.SIGN_ON or settings.SIGN_ON.allows_passwords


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

    def clean(self) -> None:
        """Refuse a new name that differs from another only in case. Older databases may hold such pairs."""
        names = dict(Team.objects.values_list("id", "name"))
        if self.name in names.values():
            return
        for team_id, name in names.items():
            if team_id != self.id and folded(name) == folded(self.name):
                raise ValidationError({"name": f"team {name!r} exists, and differs only in case"})


class User(AbstractUser):
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    teams = models.ManyToManyField(Team, related_name="members", blank=True)
    session_salt = models.CharField(
        max_length=32, blank=True, editable=False, help_text="Changing it ends every session."
    )

    # Who they are to a sign-on provider. Both are empty for a local account.
    issuer = models.TextField(blank=True, db_default="", default="", editable=False)
    subject = models.TextField(blank=True, db_default="", default="", editable=False)
    vouched_at = models.DateTimeField(
        null=True,
        editable=False,
        help_text="When the provider last let them in. For a local account, when the command line did.",
    )

    audit_secrets = ["password"]

    class Meta:
        verbose_name = "user"
        verbose_name_plural = "users"
        constraints = [
            models.UniqueConstraint(
                fields=["issuer", "subject"], condition=~models.Q(issuer=""), name="one_account_a_person"
            ),
            models.CheckConstraint(
                condition=models.Q(issuer="") | models.Q(password__startswith=UNUSABLE_PASSWORD_PREFIX),
                name="no_password_with_sign_on",
            ),
        ]

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save, with the staff and superuser flags set from the role. `createsuperuser` makes an admin."""
        if self._state.adding and self.is_superuser:
            self.role = Role.ADMIN
        self.is_staff = self.is_superuser = self.role == Role.ADMIN
        if self.pk and {"is_active", "role"}.intersection(kwargs.get("update_fields") or ["role"]):
            self._end_lost_access()
        super().save(*args, **kwargs)

    def get_session_auth_hash(self) -> str:
        by_password = super().get_session_auth_hash()
        if not self.session_salt:
            return by_password
        return salted_hmac(self.session_salt, by_password, algorithm="sha256").hexdigest()

    @property
    def may_sign_in(self) -> bool:
        needs_vouching = self.issuer or not passwords_are_on()
        return self.is_active and self.has_role(Role.VIEWER) and (not needs_vouching or self._is_vouched_for)

    @property
    def vouched_until(self) -> datetime | None:
        """Return when their access runs out. None if it was never given, or given by a former provider."""
        if self.vouched_at and settings.SIGN_ON and self.issuer in ("", settings.SIGN_ON.issuer):
            return self.vouched_at + settings.SIGN_ON.access_lasts
        return None

    @property
    def has_lapsed(self) -> bool:
        """Return whether their tokens are paused until they sign in through the provider again."""
        return bool(self.issuer) and not self._is_vouched_for

    @property
    def fields_from_provider(self) -> list[str]:
        """Return the fields that each sign-in sets, and that nobody may therefore set here."""
        if not self.issuer:
            return []
        return ["role", "teams"] if settings.SIGN_ON and settings.SIGN_ON.teams else ["role"]

    @property
    def _is_vouched_for(self) -> bool:
        return self.vouched_until is not None and timezone.now() < self.vouched_until

    def _end_lost_access(self) -> None:
        """End the sessions and tokens of a user who is or was shut out, so that none works again later."""
        stored = User.objects.filter(pk=self.pk)
        versions = [self, *stored]
        if not all(user.may_sign_in for user in versions):
            self.session_salt = secrets.token_hex(16)
            stored.update(session_salt=self.session_salt)
        if not all(user.is_active for user in versions):
            self.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())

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
