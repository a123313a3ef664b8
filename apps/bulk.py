"""Reading and writing many plain rows. At thousands, the ORM's work costs more than the database's."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Model, QuerySet


def read(rows: QuerySet[Any, Any]) -> list[tuple[Any, ...]]:
    """Return a query's rows as the driver gives them, unconverted. Use it only for numbers and text."""
    try:
        query = rows.query.sql_with_params()
    except EmptyResultSet:  # It filters by an empty list.
        return []
    with connection.cursor() as cursor:
        cursor.execute(*query)
        return list(cursor.fetchall())


def insert(
    model: type[Model], columns: Sequence[str], rows: Iterable[tuple[Any, ...]], **shared: object
) -> None:
    """Insert `rows` of numbers and text for `columns`. Other fields take `shared` or their default."""
    others = [field for field in model._meta.concrete_fields if field.column not in (*columns, "id")]
    rest = tuple(
        field.get_db_prep_save(shared.get(field.name, field.get_default()), connection) for field in others
    )
    names = [connection.ops.quote_name(str(name)) for name in (*columns, *(field.column for field in others))]
    target = f"{model._meta.db_table} ({', '.join(names)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row + rest)
        else:
            marks = ", ".join(["%s"] * len(names))
            cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", [row + rest for row in rows])
