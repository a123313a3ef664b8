"""Puts a row's old and new values into words for the audit log.

A model lists in `audit_secrets` the fields whose values must stay out. Only that they changed is told.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.db.models import Model

from apps.audit.services import record

Values = Mapping[str, object]
UNTOLD = {"last_login", "date_joined", "is_staff", "is_superuser", "groups", "user_permissions"}
"""Django's own fields of a user, which nobody sets here."""


@contextmanager
def recording(actor: object, kind: str, row: Model) -> Iterator[None]:
    """Open a transaction, and record in it how the block added or changed the row."""
    with transaction.atomic():
        before = stored_values(row)
        yield
        record_change(actor, kind, row, before)


def record_change(actor: object, kind: str, row: Model, before: Values) -> None:
    """Record how the stored row differs from `before`, if it does. With no values before, it is new."""
    after = stored_values(row)
    if not before:
        record(actor, "added", kind, row, _listed(row, after, "is"))
    elif why := differences(row, before, after):
        record(actor, "changed", kind, row, why)


def record_deletion(actor: object, kind: str, row: Model) -> None:
    """Record what a row held. Call it before deleting the row."""
    record(actor, "deleted", kind, row, _listed(row, stored_values(row), "was"))


def stored_values(row: Model) -> Values:
    """Return what people can set on the row, as the database has it. An unsaved row has nothing."""
    stored = type(row)._base_manager.filter(pk=row.pk).first()
    if stored is None:
        return {}
    values: dict[str, object] = {}
    for field in (*row._meta.fields, *row._meta.many_to_many):
        if field.editable and not field.primary_key and field.name not in UNTOLD:
            value = getattr(stored, field.name)
            values[field.name] = sorted(map(str, value.all())) if field.many_to_many else value
    return values


def differences(row: Model, before: Values, after: Values) -> str:
    """Return words such as `role from viewer to admin, password changed`."""
    return ", ".join(
        f"{name} changed" if _is_secret(row, name) else f"{name} from {_shown(before[name])} to {_shown(new)}"
        for name, new in after.items()
        if new != before[name]
    )


def _listed(row: Model, values: Values, verb: str) -> str:
    return ", ".join(
        f"{name} {verb} {_shown(value)}"
        for name, value in values.items()
        if value not in (None, "", [], {}, str(row)) and not _is_secret(row, name)
    )


def _is_secret(row: Model, name: str) -> bool:
    return name in getattr(row, "audit_secrets", ())


def _shown(value: object) -> str:
    match value:
        case None | "" | []:
            return "none"
        case list():
            return f"[{', '.join(map(str, value))}]"
        case dict():
            return json.dumps(value, ensure_ascii=False)
        case datetime():
            return value.isoformat(timespec="seconds")
    return str(value)
