from django import forms

from apps.console.forms import Form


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
