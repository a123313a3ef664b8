"""Lets a list use the filters that the console's pages use."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from rest_framework.exceptions import ValidationError
from rest_framework.filters import BaseFilterBackend
from rest_framework.request import Request

from apps.jobs.filters import YesOrNo


class Filters(BaseFilterBackend):
    """Applies the view's `filterset_class`, and refuses a value that it cannot read."""

    def filter_queryset(self, request: Request, queryset: QuerySet[Any], view: Any) -> Any:
        if not _is_filtered(view):
            return queryset
        chosen = view.filterset_class(request.query_params, queryset, request=request)
        if not chosen.is_valid():
            raise ValidationError({name: list(problems) for name, problems in chosen.errors.items()})
        return chosen.qs

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        fields = view.filterset_class().form.fields if _is_filtered(view) else {}
        return [
            {"name": name, "in": "query", "description": str(it.help_text or it.label), "schema": _type(it)}
            for name, it in fields.items()
        ]


def _is_filtered(view: Any) -> bool:
    return hasattr(view, "filterset_class") and view.action == "list"


def _type(field: Any) -> dict[str, Any]:
    match field:
        case YesOrNo():
            return {"type": "boolean"}
        case forms.DateTimeField():
            return {"type": "string", "format": "date-time"}
        case forms.ChoiceField():
            choices: Any = field.choices
            return {"type": "string", "enum": [value for value, _ in choices if value]}
    return {"type": "string"}
