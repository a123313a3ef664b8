from collections.abc import Callable
from functools import cache
from typing import TypeVar

from django.db.models import Model, QuerySet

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
