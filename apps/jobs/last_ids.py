"""Keeps the ids of deleted rows from coming back after a migration, as backends name things from them.

To alter a table on SQLite, Django copies its rows to a new one, which counts on from the highest id left.
"""

from django.db import connection

_noted: dict[str, int] = {}


def note(**_: object) -> None:
    if connection.vendor == "sqlite" and connection.introspection.table_names():
        with connection.cursor() as cursor:
            _noted.update(cursor.execute("SELECT name, seq FROM sqlite_sequence").fetchall())


def restore(**_: object) -> None:
    with connection.cursor() as cursor:
        while _noted:
            table, last_id = _noted.popitem()
            cursor.execute("UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s", [last_id, table])
