import json
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django import forms
from django.db.models import Q

from apps.accounts.models import Role, Team, User
from apps.console.forms import CodeField, Form
from apps.fleet.selectors import gpu_types_to_choose, has_spines
from apps.formats.job.spec import JOB_FIELDS, JobField, JobSpec, Kind
from apps.jobs.models import Profile

DEFAULTS = JobSpec()
LABELS = {
    **dict(gpus="Or GPUs", slice_nodes="Nodes in a slice", env="Environment", workdir="Working directory"),
    **dict(gpu_type="GPU type", time_limit_s="Time limit", grace_s="Grace", recovery="When a node fails"),
    **dict(restart="Restart the job", replace="Replace only that rank", none="Fail the job"),
}
HINTS = {
    **dict(env='One NAME=value on each line. For line breaks, write NAME:="one\\ntwo".'),
    **dict(name="", recovery="", secrets="Names that the profile allows, with commas between."),
}


class ChangeForm(Form):
    priority = forms.IntegerField(required=False)
    movable = forms.NullBooleanField()


def _input_for(name: str, about: JobField) -> forms.Field:
    options: dict[str, Any] = {"label": LABELS.get(name), "help_text": HINTS.get(name, about.meaning)}
    match about.kind:
        case Kind.NUMBER | Kind.SECONDS:
            return forms.IntegerField(required=False, **options)
        case Kind.FLAG:
            return forms.BooleanField(required=False, **options)
        case Kind.SCRIPT | Kind.VARIABLES:
            return CodeField(rows=4 if name == "run" else 2, **options)
        case Kind.CHOICE:
            choices = [(choice, LABELS.get(choice, choice)) for choice in about.choices]
            return forms.ChoiceField(required=False, choices=choices, **options)
    return forms.CharField(required=False, **options)


def _variable_line(name: str, value: str) -> str:
    """Write a variable on one line, with its value as a JSON string if a line could not hold it."""
    return f"{name}={value}" if value.isprintable() else f"{name}:={json.dumps(value, ensure_ascii=False)}"


def _unquoted(text: str, line_number: int) -> str:
    if text.lstrip().startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    raise forms.ValidationError(f"Line {line_number} needs a JSON string in double quotes after :=.")


class JobForm(Form):
    def __init__(self, data: Any, user: User, like: JobSpec | None = None) -> None:
        self.like = like or DEFAULTS
        lines = "\n".join(_variable_line(name, value) for name, value in self.like.env.items())
        codes = ", ".join(map(str, self.like.recover_on_exit_codes))
        as_text = {"env": lines, "secrets": ", ".join(self.like.secrets), "recover_on_exit_codes": codes}
        super().__init__(data, initial=asdict(self.like) | as_text)
        self.fields = {
            name: _input_for(name, about) for name, about in JOB_FIELDS.items() if name != "profile"
        }
        teams = Team.objects.all() if user.has_role(Role.OPERATOR) else user.teams.all()
        unsaid = {0: "No team", 1: "Your team"}.get(len(user.team_ids), "Choose one")
        choices = [("", unsaid), *((team.name, team.name) for team in teams)]
        self.fields["team"] = forms.ChoiceField(required=False, choices=choices)
        profiles = Profile.objects.filter(Q(is_open_to_all=True) | Q(teams__in=teams)).distinct()
        if names := [profile.name for profile in profiles]:
            unsaid = Profile.DEFAULT if Profile.DEFAULT in names else "None"
            self.fields["profile"] = forms.ChoiceField(
                required=False,
                choices=[("", unsaid), *((name, name) for name in names if name != Profile.DEFAULT)],
                help_text=JOB_FIELDS["profile"].meaning,
            )
        self._offer_hardware()

    def _offer_hardware(self) -> None:
        """Offer a GPU type and one spine only where the fleet gives a choice, or the copied job asked."""
        if names := sorted({*gpu_types_to_choose(), self.like.gpu_type} - {""}):
            self.fields["gpu_type"] = forms.ChoiceField(
                label=LABELS["gpu_type"],
                required=False,
                choices=[("", "Any one type"), *((name, name) for name in names)],
                help_text="A job never spans types, and keeps the one that it starts on.",
            )
        else:
            del self.fields["gpu_type"]
        if not (self.like.same_spine or has_spines()):
            del self.fields["same_spine"]

    def clean_secrets(self) -> list[str]:
        return str(self.cleaned_data["secrets"]).replace(",", " ").split()

    def clean_recover_on_exit_codes(self) -> list[int]:
        codes = str(self.cleaned_data["recover_on_exit_codes"]).replace(",", " ").split()
        return [forms.IntegerField().clean(code) for code in codes]

    def clean_env(self) -> dict[str, str]:
        env = {}
        for number, line in enumerate(self.cleaned_data["env"].split("\n"), start=1):
            name, equals, value = line.partition("=")
            if equals and name.endswith(":"):
                env[name.removesuffix(":").strip()] = _unquoted(value, number)
            elif equals:
                env[name.strip()] = value
            elif line.strip():
                raise forms.ValidationError(f"Line {number} is not NAME=value.")
        return env

    def spec(self) -> JobSpec:
        return JobSpec(
            **{name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        )
