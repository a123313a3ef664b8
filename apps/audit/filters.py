from datetime import UTC, datetime
from typing import Any

import django_filters
from django import forms
from django.db.models import QuerySet

from apps.audit.models import Event
from apps.queries import containing

SEARCHED = ["actor", "action", "kind", "subject", "why"]


class MomentField(forms.DateTimeField):
    """Reads an ISO 8601 time, in UTC unless it names a zone."""

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        try:
            return moment.astimezone(UTC) if moment else None
        except OverflowError:
            raise forms.ValidationError(self.error_messages["invalid"], code="invalid") from None


class MomentFilter(django_filters.DateTimeFilter):  # type: ignore[misc]
    field_class = MomentField

    def __init__(self, **options: Any) -> None:
        super().__init__("at", widget=forms.DateTimeInput({"type": "datetime-local"}), **options)


class EventFilter(django_filters.FilterSet):  # type: ignore[misc]
    """Filters events by text, time and exact names. Only the subject is indexed."""

    search = django_filters.CharFilter(label="Search", method="with_words", max_length=200)
    actor = django_filters.CharFilter(label="Who")
    action = django_filters.CharFilter(label="Action")
    kind = django_filters.CharFilter(label="Kind")
    subject = django_filters.CharFilter(label="Name or id")
    since = MomentFilter(label="From (UTC)", lookup_expr="gte")
    until = MomentFilter(label="Until (UTC)", lookup_expr="lt")

    class Meta:
        model = Event
        fields: list[str] = []

    def with_words(self, events: QuerySet[Event], _: str, text: str) -> QuerySet[Event]:
        """Keep the events that have every word somewhere, in any case."""
        for word in text.split():
            events = events.filter(containing(word, *SEARCHED))
        return events
