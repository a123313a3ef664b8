from dataclasses import asdict
from typing import Any

from django import forms
from django.db.models import Q

from apps.accounts.models import Role, Team, User
from apps.console.forms import CodeField, Form
from apps.engine.model import Recovery
from apps.jobs.models import Profile
from apps.jobs.spec import JobSpec

DEFAULTS = JobSpec()


class ChangeForm(Form):
    priority = forms.IntegerField(required=False)
    movable = forms.NullBooleanField()


class JobForm(Form):
    name = forms.CharField(required=False)
    nodes = forms.IntegerField(required=False, help_text="Whole nodes.")
    gpus = forms.IntegerField(label="Or GPUs", required=False, help_text="Part of a node shares it.")
    slice_nodes = forms.IntegerField(
        label="Nodes in a slice", required=False, help_text="Each slice stays in one rack."
    )
    run = CodeField(rows=4, help_text="Runs on every rank. With no command, the job only holds its nodes.")
    setup = CodeField(rows=2, help_text="Runs first, at every attempt.")
    env = CodeField(label="Environment", rows=2, help_text="One NAME=value on each line.")
    workdir = forms.CharField(label="Working directory", required=False)
    image = forms.CharField(required=False)
    secrets = forms.CharField(required=False, help_text="Names that the profile allows, with commas between.")
    time_limit_s = forms.IntegerField(
        label="Time limit", required=False, help_text="Seconds over all attempts. Empty for none."
    )
    priority = forms.IntegerField(required=False, help_text="Higher goes first.")
    grace_s = forms.IntegerField(label="Grace", required=False, help_text="Seconds to save when stopped.")
    retries = forms.IntegerField(required=False, help_text="After its own errors.")
    recovery = forms.ChoiceField(
        label="When a node fails",
        required=False,
        choices=[
            (Recovery.RESTART.value, "Restart the job"),
            (Recovery.REPLACE.value, "Replace only that rank"),
            (Recovery.NONE.value, "Fail the job"),
        ],
    )
    movable = forms.BooleanField(
        required=False, help_text="It resumes from its checkpoint, so it may be moved to open a rack."
    )
    preemptible = forms.BooleanField(
        required=False, help_text="It runs on what nobody else needs, and gives way at short notice."
    )

    def __init__(self, data: Any, user: User, like: JobSpec | None = None) -> None:
        self.like = like or DEFAULTS
        lines = "\n".join(f"{name}={value}" for name, value in self.like.env.items())
        super().__init__(
            data, initial=asdict(self.like) | {"env": lines, "secrets": ", ".join(self.like.secrets)}
        )
        teams = Team.objects.all() if user.has_role(Role.OPERATOR) else user.teams.all()
        unsaid = {0: "No team", 1: "Your team"}.get(len(user.team_ids), "Choose one")
        choices = [("", unsaid), *((team.name, team.name) for team in teams)]
        self.fields["team"] = forms.ChoiceField(required=False, choices=choices)
        profiles = Profile.objects.filter(Q(teams=None) | Q(teams__in=teams)).distinct()
        if names := [profile.name for profile in profiles]:
            unsaid = Profile.DEFAULT if Profile.DEFAULT in names else "None"
            self.fields["profile"] = forms.ChoiceField(
                required=False,
                choices=[("", unsaid), *((name, name) for name in names if name != Profile.DEFAULT)],
                help_text="An admin's settings for the cluster.",
            )

    def clean_secrets(self) -> list[str]:
        return str(self.cleaned_data["secrets"]).replace(",", " ").split()

    def clean_env(self) -> dict[str, str]:
        if "env" not in self.changed_data:
            return self.like.env  # A copied value may have line breaks, which these lines cannot express.
        env = {}
        for number, line in enumerate(self.cleaned_data["env"].split("\n"), start=1):
            name, equals, value = line.partition("=")
            if equals:
                env[name.strip()] = value
            elif line.strip():
                raise forms.ValidationError(f"Line {number} is not NAME=value.")
        return env

    def spec(self) -> JobSpec:
        return JobSpec(
            **{name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        )
