"""How people narrow down the jobs, on pages and in the REST API alike."""

import re
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Q

from apps.accounts.access import user_of
from apps.accounts.models import User
from apps.engine.model import Origin
from apps.errors import Invalid
from apps.fleet.aliases import rack_name_for
from apps.fleet.models import Node
from apps.jobs import observed
from apps.jobs.models import Claim, Job, JobQuerySet, JobState
from apps.queries import containing

ANY_ORIGIN = "all"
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
    origin = filters.ChoiceFilter(
        method="_origin",
        choices=[(name, name) for name in (*map(str, Origin), ANY_ORIGIN)],
        help_text="Without it, observed jobs are left out.",
    )
    team = filters.CharFilter("team__name", help_text="A team's name.")
    owner = filters.CharFilter(method="_owner", help_text="A user's name, here or on the cluster.")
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

    def filter_queryset(self, queryset: JobQuerySet) -> JobQuerySet:
        jobs: JobQuerySet = super().filter_queryset(queryset)
        return jobs if self.form.cleaned_data.get("origin") else jobs.scheduled()

    def _origin(self, jobs: JobQuerySet, _: str, origin: str) -> JobQuerySet:
        return jobs if origin == ANY_ORIGIN else jobs.filter(origin=origin)

    def _owner(self, jobs: JobQuerySet, _: str, name: str) -> JobQuerySet:
        return jobs.filter(Q(owner__in=User.objects.filter(username=name)) | Q(external_owner=name))

    def _find(self, jobs: JobQuerySet, _: str, text: str) -> JobQuerySet:
        found = containing(text, "name", "external_name", "external_owner")
        found |= Q(owner__in=User.objects.filter(containing(text, "username")))
        # Plans and the list of what needs attention call an observed job by the name in `seen`.
        found |= Q(seen__name=text)
        if number := JOB_ID.fullmatch(text):
            found |= Q(id=int(number[1]))
        return jobs.filter(found)

    def _state(self, jobs: JobQuerySet, _: str, state: str) -> JobQuerySet:
        if state in (UNFINISHED, *UNFINISHED_STATES):
            # As a subquery, or SQLite would rather walk all of a team's or an owner's past jobs.
            jobs = jobs.filter(id__in=Job.objects.filter(finished_at=None).values("id"))
        return jobs if state == UNFINISHED else jobs.filter(state=state)

    def _mine(self, jobs: JobQuerySet, _: str, mine: bool) -> JobQuerySet:
        user = user_of(self.request)
        own = Q(owner=user) | Q(external_owner=user.username)
        return jobs.filter(own if mine else ~own)

    def _rack(self, jobs: JobQuerySet, _: str, name: str) -> JobQuerySet:
        nodes = Node.with_retired.filter(rack__name=rack_name_for(name))
        there = Q(id__in=Claim.objects.filter(gpu__node__in=nodes).values("job_id"))
        if self.form.cleaned_data["origin"] in (Origin.OBSERVED, ANY_ORIGIN):
            names = set(nodes.values_list("name", flat=True))
            seen = observed.current().items()
            there |= Q(id__in=[job_id for job_id, job in seen if names & dict(job.seats).keys()])
        return jobs.filter(there)
