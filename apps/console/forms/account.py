from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordChangeForm
from django.utils import timezone

from apps.accounts.models import User
from apps.console.forms import Form


class TokenForm(Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "What it is for"}))
    days = forms.TypedChoiceField(
        label="Expires",
        required=False,
        coerce=int,
        initial=90,
        choices=[(1, "In a day"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
    )

    def expires_at(self) -> datetime | None:
        days = self.cleaned_data["days"]
        return timezone.now() + timedelta(days=days) if days else None


class PasswordForm(PasswordChangeForm):
    def __init__(self, user: User, data: Any) -> None:
        super().__init__(user, data)
        current, new, again = self.fields.values()
        current.label, again.label = "Current password", "New password again"
        del current.widget.attrs["autofocus"]
        new.help_text = "At least 8 characters. Not a common one, your name, or only digits."
        again.help_text = ""
