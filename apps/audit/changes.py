"""Puts a row's old and new values into words for the audit log.

A model lists in `audit_secrets` the fields whose values must stay out. Only that they changed is told.
"""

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
        record(actor, "added", kind, row, _listed(row, after))
    elif why := differences(row, before, after):
        record(actor, "changed", kind, row, why)


def record_deletion(actor: object, kind: str, row: Model) -> None:
    """Record what a row held, and what it was linked to. Call it before deleting the row."""
    memberships = {
        link.name: sorted(map(str, getattr(row, link.name).all()))
        for link in row._meta.related_objects
        if link.many_to_many
    }
    record(actor, "deleted", kind, row, _listed(row, {**stored_values(row), **memberships}))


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
        _difference(row, name, before[name], new) for name, new in after.items() if new != before[name]
    )


def _difference(row: Model, name: str, old: object, new: object) -> str:
    if isinstance(old, dict) and isinstance(new, dict) and "." not in name:
        keys = sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
        return ", ".join(_difference(row, f"{name}.{key}", old.get(key), new.get(key)) for key in keys)
    if _is_secret(row, name, old, new):
        return f"{name} changed"
    return f"{name} from {_shown(old)} to {_shown(new)}"


def _listed(row: Model, values: Values) -> str:
    flat = dict(values)
    for name, value in values.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
    return ", ".join(
        f"{name}: {_shown(value)}"
        for name, value in flat.items()
        if value not in (None, "", [], str(row)) and not _is_secret(row, name, value)
    )


def _is_secret(row: Model, name: str, *values: object) -> bool:
    """Return whether to hide these values. Nested ones, such as variables and volumes, may hold anything."""
    parts = (part for value in values for part in (value if isinstance(value, list) else [value]))
    return name in getattr(row, "audit_secrets", ()) or any(isinstance(part, dict) for part in parts)


def _shown(value: object) -> str:
    match value:
        case None | "" | []:
            return "none"
        case list():
            return f"[{', '.join(map(str, value))}]"
        case datetime():
            return value.isoformat(timespec="seconds")
    return str(value)
