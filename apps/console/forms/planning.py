from django import forms

from apps.console.forms import Form
from apps.replays import services as replays


class WhatIfForm(Form):
    racks = forms.IntegerField(required=False, help_text="Leave empty for this fleet.")
    down_percent = forms.FloatField(
        label="Nodes down, in %",
        required=False,
        min_value=0,
        max_value=100,
        help_text="Leave empty for what was measured.",
    )

    def unavailability(self) -> float | None:
        down_percent: float | None = self.cleaned_data["down_percent"]
        return None if down_percent is None else down_percent / 100


class ReplayForm(Form):
    days = forms.IntegerField(
        label="Days, up to now", min_value=1, max_value=replays.MOST_DAYS, initial=replays.DEFAULT_DAYS
    )
    movable_percent = forms.IntegerField(
        label="Jobs that could be moved, in %",
        min_value=0,
        max_value=100,
        initial=round(100 * replays.DEFAULT_MOVABLE_SHARE),
        help_text="For observed jobs. Those that we placed count as their owners marked them.",
    )
