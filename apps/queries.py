import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model, Q, QuerySet

M = TypeVar("M", bound=Model)


def compiled(build: Callable[[], QuerySet[M]]) -> Callable[..., list[M]]:
    """Return a function that runs `build`'s query with new numbers or strings, building its SQL only once."""

    @cache
    def template() -> tuple[type[M], str]:
        queryset = build()
        return queryset.model, queryset.query.sql_with_params()[0]

    def run(*values: object) -> list[M]:
        model, sql = template()
        return list(model._default_manager.raw(sql, values))

    return run


def compiled_rows(build: Callable[[], QuerySet[Any, Any]]) -> Callable[..., list[tuple[Any, ...]]]:
    """Like `compiled`, for rows as the driver gives them. Called with no values, it uses the query's own."""
    template = cache(lambda: build().query.sql_with_params())

    def run(*values: int | str) -> list[tuple[Any, ...]]:
        sql, own = template()
        with connection.cursor() as cursor:
            cursor.execute(sql, values or own)
            return list(cursor.fetchall())

    return run


def containing(text: str, *fields: str) -> Q:
    """Match the rows that have the text in any of these fields, in any case and any script."""
    lookup = "icontains"
    if not text.isascii():
        # SQLite, and PostgreSQL in the C locale, know the cases only of ASCII. So each is spelled out.
        cases = (sorted({each, each.lower(), each.upper()}) for each in text)
        lookup, text = "regex", "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases)
    return Q(*((f"{field}__{lookup}", text) for field in fields), _connector=Q.OR)
