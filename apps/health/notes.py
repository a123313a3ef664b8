"""What operators add to an incident: notes, and a link to its ticket."""

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.errors import Invalid
from apps.health.models import Incident, Note


class _WebAddress(URLValidator):
    """Also accepts a host with no dot, as ticket systems on an intranet have."""

    schemes = ["http", "https"]
    regex = r"^https?://[^\s/?#\\]+(?:[/?#]\S*)?\Z"


@transaction.atomic
def add(incident: Incident, actor: Actor, text: str) -> Note:
    require(actor, Role.OPERATOR)
    record(actor, "noted", "incident", incident.id, text)
    return incident.notes.create(author=str(actor), text=text)


@transaction.atomic
def link_ticket(incident: Incident, actor: Actor, ticket_url: str) -> None:
    """Set the incident's ticket link. An empty one removes it."""
    require(actor, Role.OPERATOR)
    try:
        if ticket_url:
            _WebAddress()(ticket_url)
    except ValidationError:
        raise Invalid("ticket_url", "must be an address that starts with http:// or https://") from None
    if Incident.objects.filter(id=incident.id).exclude(ticket_url=ticket_url).update(ticket_url=ticket_url):
        record(actor, "linked" if ticket_url else "unlinked", "incident", incident.id, ticket_url)
    incident.ticket_url = ticket_url
