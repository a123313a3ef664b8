from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from apps.accounts.access import user_of
from apps.audit.admin import AuditedAdmin, ReadOnlyAdmin
from apps.engine.model import Origin
from apps.jobs import services
from apps.jobs.models import Attempt, Claim, Job, Launch, Profile
from apps.words import listing


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    actions = ["mark_movable"]
    list_display = [
        "id",
        "name",
        "origin",
        "state",
        "nodes",
        "slice_nodes",
        "movable",
        "team",
        "submitted_at",
    ]
    list_filter = ["origin", "state", "team"]
    list_select_related = ["team"]
    search_fields = ["name", "external_name"]

    @admin.action(description="Mark as movable")
    def mark_movable(self, request: HttpRequest, queryset: QuerySet[Job]) -> None:
        for job in queryset.filter(finished_at=None, origin=Origin.CONSOLE):
            services.change(job, user_of(request), movable=True)


class ProfileForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("is_open_to_all") and self.cleaned_data.get("teams"):
            self.add_error("is_open_to_all", "Open it to all or choose teams, but not both.")


@admin.register(Profile)
class ProfileAdmin(AuditedAdmin):
    form = ProfileForm
    filter_horizontal = ["teams"]
    list_display = ["name", "open_to"]

    def open_to(self, profile: Profile) -> str:
        teams = listing([team.name for team in profile.teams.all()])
        return "everyone" if profile.is_open_to_all else teams or "nobody"


@admin.register(Claim)
class ClaimAdmin(ReadOnlyAdmin):
    list_display = ["gpu", "job", "rank", "is_next"]


@admin.register(Attempt)
class AttemptAdmin(ReadOnlyAdmin):
    list_display = ["job", "number", "started_at", "ended_at", "cause", "why"]


@admin.register(Launch)
class LaunchAdmin(ReadOnlyAdmin):
    list_display = ["attempt", "rank", "node", "state", "cause", "exit_code"]
    list_filter = ["state"]
