"""The names that people use for racks. A rack's own name stays in routes, the audit log and the API."""

from django.db import transaction

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.errors import Invalid
from apps.fleet.models import Rack

LONGEST_ALIAS = 200


def aliases() -> dict[str, str]:
    """Map the name of each rack that has an alias to that alias."""
    return dict(Rack.objects.exclude(alias="").values_list("name", "alias"))


def rack_name_for(text: str) -> str:
    """Return the name of the one rack with this alias, or else the text. A rack's own name comes first."""
    named = [name for name, alias in aliases().items() if alias.casefold() == text.casefold()]
    return named[0] if len(named) == 1 and not Rack.objects.filter(name=text).exists() else text


@transaction.atomic
def set_alias(rack: Rack, actor: Actor, alias: str) -> None:
    """Give the rack an alias, which labels then leave alone. An empty one clears it."""
    require(actor, Role.OPERATOR)
    alias = alias.strip()
    if rack.name == Rack.NONE:
        raise Invalid("alias", "nodes that are in no rack cannot have one")
    if len(alias) > LONGEST_ALIAS or not alias.isprintable():
        raise Invalid("alias", f"must be one line of at most {LONGEST_ALIAS} printable characters")
    # Every rack is locked, so that two operators cannot give the same alias at once. Retired ones may return.
    racks = Rack.with_retired.select_for_update(no_key=True).order_by("id").in_bulk()
    old = racks.pop(rack.id)
    for other in racks.values():
        if alias and alias.casefold() in (other.name.casefold(), other.alias.casefold()):
            raise Invalid("alias", f"{alias!r} already stands for rack {other.name}")
    rack.alias, rack.alias_is_typed = alias, bool(alias)
    rack.save(update_fields=["alias", "alias_is_typed"])
    if (old.alias, old.alias_is_typed) != (rack.alias, rack.alias_is_typed):
        change = f"from {old.alias or 'none'} to {alias or 'none'}"
        record(actor, "alias_set" if alias else "alias_cleared", "rack", rack, change)
