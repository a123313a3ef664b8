"""For the small reads that every submit makes, where building the SQL takes longer than running it."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)


def compiled(build: Callable[[], QuerySet[M]]) -> Callable[..., list[M]]:
    """Builds the SQL once. A call runs it with plain numbers or strings in place of the values in `build`."""

    @cache
    def template() -> tuple[type[M], str]:
        queryset = build()
        return queryset.model, queryset.query.sql_with_params()[0]

    def run(*values: object) -> list[M]:
        model, sql = template()
        return list(model._default_manager.raw(sql, values))

    return run
