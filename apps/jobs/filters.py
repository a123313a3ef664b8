"""How people narrow down the jobs, on pages and in the REST API alike."""

import re
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Q

from apps.accounts.access import user_of
from apps.accounts.models import User
from apps.errors import Invalid
from apps.fleet.aliases import rack_name_for
from apps.jobs.models import Claim, Job, JobQuerySet, JobState

UNFINISHED = "unfinished"
UNFINISHED_STATES = (JobState.QUEUED, JobState.STARTING, JobState.RUNNING, JobState.STOPPING)
JOB_ID = re.compile(r"(?:job |#)?([0-9]{1,18})", re.IGNORECASE)


class YesOrNo(forms.Field):
    """A boolean field that refuses a typing mistake, which Django's own reads as no answer."""

    def to_python(self, value: Any) -> bool | None:
        answers = {"": None, "1": True, "true": True, "0": False, "false": False}
        try:
            return answers[(value or "").lower()]
        except KeyError:
            raise forms.ValidationError("must be true or false") from None


class YesOrNoFilter(filters.Filter):  # type: ignore[misc]
    field_class = YesOrNo


class JobFilter(filters.FilterSet):  # type: ignore[misc]
    """Filters jobs. Pass the request, which `mine` needs."""

    find = filters.CharFilter(
        method="_find", max_length=200, help_text="An id, or part of a name or of an owner's name."
    )
    state = filters.ChoiceFilter(
        method="_state",
        choices=[(UNFINISHED, "Unfinished"), *JobState.choices],
        help_text="Or any that is unfinished.",
    )
    team = filters.CharFilter("team__name", help_text="A team's name.")
    owner = filters.CharFilter("owner__username", help_text="A user's name.")
    mine = YesOrNoFilter(method="_mine", help_text="Submitted by the caller.")
    rack = filters.CharFilter(method="_rack", help_text="The name or alias of a rack where it has nodes now.")
    movable = YesOrNoFilter(help_text="It may be stopped and placed again.")
    preemptible = YesOrNoFilter(help_text="It gives way to other jobs.")

    class Meta:
        model = Job
        fields: list[str] = []

    def matches(self) -> JobQuerySet:
        """Return the matching jobs. Unlike `qs`, it refuses a filter that it cannot read."""
        for name, problems in self.errors.items():
            raise Invalid(name, problems[0])
        jobs: JobQuerySet = self.qs
        return jobs

    def _find(self, jobs: JobQuerySet, _: str, text: str) -> JobQuerySet:
        found = Q(name__icontains=text) | Q(owner__in=User.objects.filter(username__icontains=text))
        if number := JOB_ID.fullmatch(text):
            found |= Q(id=int(number[1]))
        return jobs.filter(found)

    def _state(self, jobs: JobQuerySet, _: str, state: str) -> JobQuerySet:
        if state in (UNFINISHED, *UNFINISHED_STATES):
            # As a subquery, or SQLite would rather walk all of a team's or an owner's past jobs.
            jobs = jobs.filter(id__in=Job.objects.unfinished().values("id"))
        return jobs if state == UNFINISHED else jobs.filter(state=state)

    def _mine(self, jobs: JobQuerySet, _: str, mine: bool) -> JobQuerySet:
        own = Q(owner=user_of(self.request))
        return jobs.filter(own if mine else ~own)

    def _rack(self, jobs: JobQuerySet, _: str, name: str) -> JobQuerySet:
        claims = Claim.objects.filter(gpu__node__rack__name=rack_name_for(name))
        return jobs.filter(id__in=claims.values("job_id"))
