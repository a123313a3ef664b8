from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone

from apps.accounts.models import Team
from apps.audit.filters import MomentField
from apps.console.forms import EditForm, ReasonForm, zone_named
from apps.control.services.previews import CLOCK_SLACK

PICKER = forms.DateTimeInput({"type": "datetime-local"})


class WindowForm(ReasonForm):
    starts_at = MomentField(label="From", required=False, widget=PICKER, help_text="If empty, at once.")
    ends_at = MomentField(
        label="Until", required=False, widget=PICKER, help_text="If empty, until it is released."
    )
    zone = forms.CharField(required=False, widget=forms.HiddenInput)
    """The viewer's time zone, which the page's script fills in."""

    @property
    def window(self) -> dict[str, Any]:
        return (
            {name: self.cleaned_data.get(name) for name in ("starts_at", "ends_at")} if self.is_bound else {}
        )

    def clean_starts_at(self) -> datetime | None:
        """Refuse a start that has passed: a mistyped date would stop jobs at once."""
        starts_at: datetime | None = self.cleaned_data["starts_at"]
        if starts_at and starts_at < timezone.now() - CLOCK_SLACK:
            raise forms.ValidationError("This time has passed. Leave it empty to begin at once.")
        return starts_at

    def full_clean(self) -> None:
        zone = zone_named(self.data.get("zone"))
        with timezone.override(zone):
            super().full_clean()
        if zone is None:
            self.add_error(None, "The server does not know your browser's time zone.")


class DrainForm(WindowForm):
    evict = forms.BooleanField(
        label="Stop the unmovable jobs too",
        required=False,
        help_text="They lose whatever they have not saved.",
    )


class ReserveForm(WindowForm):
    team = forms.ModelChoiceField(Team.objects.all(), to_field_name="name", empty_label="Choose a team")


class AliasForm(EditForm):
    alias = forms.CharField(
        required=False, help_text="The name that people use, such as its place on the floor. Empty clears it."
    )
