"""The feed of changes: which jobs and nodes have changed since a state was read. `triggers.py` fills it."""

from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.expressions import RawSQL

from apps import bulk
from apps.control.models import Change
from apps.queries import compiled_rows

MOST_FOLLOWED = 5000
"""Past this many changes, a full load is about as quick."""


class Bookmark(NamedTuple):
    """How far a reader has come: the last change that it saw, and the transactions that it could not see."""

    id: int
    writer: int
    open_writers: list[int]
    first_unseen_writer: int


class News(NamedTuple):
    job_ids: set[int]
    node_ids: set[int]
    bookmark: Bookmark


@compiled_rows
def _last_change() -> QuerySet[Change, Any]:
    # On PostgreSQL a transaction may commit after one with later ids. SQLite has one writer at a time.
    is_postgres = connection.vendor == "postgresql"
    view = RawSQL("pg_current_snapshot()::text", [], TextField()) if is_postgres else Value("0:0:")
    return Change.objects.annotate(view=view).order_by("-id").values_list("id", "writer", "view")[:1]


def bookmark() -> Bookmark | None:
    """Mark the present end of the feed. None while the feed is empty, which it is during a migration."""
    for change_id, writer, text in _last_change():
        _, first_unseen, still_open = text.split(":")
        return Bookmark(change_id, writer, [int(it) for it in still_open.split(",") if it], int(first_unseen))
    return None


def since(last: Bookmark | None) -> News | None:
    """Return what has changed since the bookmark, or None if anything may have. Read from one view."""
    if last is None or (latest := bookmark()) is None:
        return None
    news = News(set(), set(), latest)
    if latest == last:
        return news
    unseen = Q(writer__gte=last.first_unseen_writer, writer__lt=latest.first_unseen_writer)
    later = Change.objects.filter(Q(id__gte=last.id) | Q(writer__in=last.open_writers) | unseen)
    rows = bulk.read(later.values_list("id", "writer", "job_id", "node_id")[: MOST_FOLLOWED + 1])
    rest = [row for row in rows if row[:2] != last[:2]]
    # The marked change is gone if the feed was emptied, or the database went back to an earlier state.
    if len(rest) == len(rows) or len(rows) > MOST_FOLLOWED:
        return None
    for _, _, job_id, node_id in rest:
        if job_id is not None:
            news.job_ids.add(job_id)
        elif node_id is not None:
            news.node_ids.add(node_id)
        else:
            return None
    return news


def prune() -> None:
    """Empty the feed, unless it is switched off. Every reader then loads the whole state once."""
    with transaction.atomic():
        if Change.objects.all().delete()[0]:
            begin()


def begin() -> None:
    """Record a change that names nothing, which means that anything may have changed."""
    Change.objects.create(writer=RawSQL(writer_sql(), []))


def writer_sql() -> str:
    """Return SQL for a change's `writer`. With its id, that tells it from any change that was rolled back."""
    return "pg_current_xact_id()::text::bigint" if connection.vendor == "postgresql" else "random()"
