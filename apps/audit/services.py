from collections.abc import Mapping

from django.db.models import QuerySet

from apps import bulk
from apps.audit.models import Event


def event(actor: object, action: str, kind: str, subject: object, why: str = "", **fields: object) -> Event:
    """Make an unsaved event, for writing many at once."""
    return Event(actor=str(actor), action=action, kind=kind, subject=_key(subject), why=why, **fields)


def record(actor: object, action: str, kind: str, subject: object, why: str = "") -> None:
    event(actor, action, kind, subject, why).save()


def record_each(actor: object, action: str, kind: str, whys: Mapping[str, str]) -> None:
    """Record one action on many subjects, each with its own reason."""
    bulk.insert(Event, ("subject", "why"), whys.items(), actor=str(actor), action=action, kind=kind)


def history(kind: str, subject: object) -> QuerySet[Event]:
    """Return one subject's events, newest first."""
    return Event.objects.filter(kind=kind, subject=_key(subject))


def _key(subject: object) -> str:
    """Return what a subject is filed under: its `audit_subject`, if people see another name."""
    return str(getattr(subject, "audit_subject", subject))
