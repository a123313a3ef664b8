"""Forms turn text into values. What is allowed is for the services to say."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django import forms
from django.http import HttpRequest

from apps.console.wording import sentence
from apps.edits import OnlyEdits
from apps.errors import Conflict, Invalid


class Form(forms.Form):
    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Catch a service's refusal, and show it beside the field that it names."""
        try:
            yield
        except Invalid as refusal:
            if refusal.field in self.fields:
                self.add_error(refusal.field, sentence(refusal.problem))
            else:
                self.add_error(None, sentence(refusal))
        except Conflict as refusal:
            self.add_error(None, sentence(refusal))


class EditForm(OnlyEdits, Form):
    """Edits something that is stored, and whose current values are `initial`."""

    @property
    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


def posted(request: HttpRequest) -> Any:
    """Return the POST data to bind a form to, even if it is empty, or None for any other method."""
    return request.POST if request.method == "POST" else None


def number_in_query(request: HttpRequest, name: str) -> int | None:
    try:
        number: int | None = forms.IntegerField(required=False, min_value=0).clean(request.GET.get(name))
    except forms.ValidationError:
        raise Invalid(name, "must be a whole number") from None
    return number


def text_in_query(request: HttpRequest, name: str) -> str:
    try:
        return str(forms.CharField(required=False, max_length=200).clean(request.GET.get(name)))
    except forms.ValidationError:
        raise Invalid(name, "must be text of at most 200 characters") from None


def zone_named(name: str | None) -> ZoneInfo | None:
    """Return the zone that a page's script sent, UTC if it sent none, or None if the name is unknown."""
    try:
        return ZoneInfo(name or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


class CodeField(forms.CharField):
    def __init__(self, *, rows: int, placeholder: str = "", **options: Any) -> None:
        attrs = {"rows": rows, "placeholder": placeholder, "spellcheck": "false"}
        super().__init__(required=False, strip=False, widget=forms.Textarea(attrs), **options)

    def to_python(self, value: Any) -> str:
        """Turn the browser's CRLF into LF, as a shell would take the CR for part of a command."""
        text = (super().to_python(value) or "").replace("\r\n", "\n")
        return text if text.strip() else ""


class ReasonForm(Form):
    reason = forms.CharField(required=False, max_length=1000, help_text="Kept in the history.")
