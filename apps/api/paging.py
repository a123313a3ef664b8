"""Cursor paging. A cursor holds a row's sort value and id, to keep its place among ties and new rows."""

from datetime import datetime
from typing import Any

from django.core import signing
from django.db.models import F, Q, QuerySet
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.api.inputs import Query
from apps.errors import Invalid

LARGEST_PAGE = 1000


class PageQuery(Query):
    cursor = serializers.CharField(default=None)
    limit = serializers.IntegerField(default=None, min_value=1)
    ordering = serializers.CharField(default=None)


class Pages(BasePagination):
    """Pages a list newest first, or by one of the view's `ordering_fields`. Null sorts highest."""

    ordering = "-id"
    page_size = 100

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        asked = PageQuery.read(request.query_params)
        ordering, size = (
            asked["ordering"] or self.ordering,
            min(asked["limit"] or self.page_size, LARGEST_PAGE),
        )
        if ordering not in self._orderings(view):
            raise Invalid("ordering", f"must be one of {', '.join(self._orderings(view))}")
        self.url, self.key = request.build_absolute_uri(), ordering.removeprefix("-")
        self.signer = signing.Signer(salt=f"{__name__} {queryset.model._meta.label} {ordering}")
        backwards, *place = self._read(asked["cursor"]) if asked["cursor"] else [False]

        found = list(
            _rows_after(queryset, self.key, place, descending=ordering.startswith("-") != backwards)[
                : size + 1
            ]
        )
        rows, has_more = found[:size], len(found) > size
        if backwards:
            rows.reverse()
        has_next, has_previous = (True, has_more) if backwards else (has_more, bool(place))
        self.next = self._link(rows[-1], backwards=False) if rows and has_next else None
        self.previous = self._link(rows[0], backwards=True) if rows and has_previous else None
        return rows

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.next, "previous": self.previous, "results": data})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        links = {name: {"type": "string", "format": "uri", "nullable": True} for name in ("next", "previous")}
        return {"type": "object", "required": [*links, "results"], "properties": links | {"results": schema}}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "default": self.page_size}
        ordering = {"type": "string", "enum": self._orderings(view), "default": self.ordering}
        return [
            {"name": name, "in": "query", "description": description, "schema": schema}
            for name, description, schema in [
                ("cursor", "As `next` or `previous` has it.", {"type": "string"}),
                ("limit", f"Rows on a page. More than {LARGEST_PAGE:,} gives that many.", limit),
                ("ordering", "With a minus, highest first. Ties go by id.", ordering),
            ]
        ]

    def _orderings(self, view: Any) -> list[str]:
        others = getattr(view, "ordering_fields", ()) if getattr(view, "action", None) == "list" else ()
        keys = dict.fromkeys(["id", self.ordering.removeprefix("-"), *others])
        return [sign + key for key in keys for sign in ("", "-")]

    def _read(self, cursor: str) -> Any:
        try:
            return self.signer.unsign_object(cursor)
        except signing.BadSignature:
            raise NotFound({"cursor": ["is not from this list in this order"]}) from None

    def _link(self, row: Any, *, backwards: bool) -> str:
        value = getattr(row, self.key)
        place = [backwards, value.isoformat() if isinstance(value, datetime) else value, row.id]
        return replace_query_param(self.url, "cursor", self.signer.sign_object(place))


class InventoryPages(Pages):
    """Pages a list that people usually want whole, such as nodes or teams: oldest first, in large pages."""

    ordering = "id"
    page_size = LARGEST_PAGE


def _rows_after(rows: QuerySet[Any], key: str, place: list[Any], *, descending: bool) -> QuerySet[Any]:
    """Return, in order, the rows that follow `place`, which is a sort value and an id."""
    by_id, by_key = (
        ("-id", F(key).desc(nulls_first=True)) if descending else ("id", F(key).asc(nulls_last=True))
    )
    rows = rows.order_by(by_id) if key == "id" else rows.order_by(by_key, by_id)
    if not place:
        return rows
    value, row_id = place
    past, is_null = "lt" if descending else "gt", Q(**{f"{key}__isnull": True})
    later_id = Q(**{f"id__{past}": row_id})
    if key == "id":
        return rows.filter(later_id)
    if value is None:
        return rows.filter(later_id | ~is_null if descending else later_id & is_null)
    later = Q(**{f"{key}__{past}": value}) | Q(later_id, **{key: value})
    return rows.filter(later if descending else later | is_null)
