import re
from collections.abc import Callable
from functools import cache
from typing import TypeVar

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


def containing(text: str, *fields: str) -> Q:
    """Match the rows that have the text in any of these fields, in any case and any script."""
    lookup = "icontains"
    if not text.isascii():
        # SQLite, and PostgreSQL in the C locale, know the cases only of ASCII. So each is spelled out.
        cases = (sorted({each, each.lower(), each.upper()}) for each in text)
        lookup, text = "regex", "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases)
    return Q(*((f"{field}__{lookup}", text) for field in fields), _connector=Q.OR)
