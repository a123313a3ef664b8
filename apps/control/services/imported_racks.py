"""What an import does to racks' GPU types, spines and aliases."""

from collections.abc import Iterator, Mapping

from apps.clusters.racks import RackTraits
from apps.errors import Invalid
from apps.fleet.models import Rack
from apps.formats.fleet.inventory import TRAITS, Inventory, RackEntry


def traits_after(inventory: Inventory, stored: Mapping[str, Rack]) -> dict[str, RackTraits]:
    """Return each rack's traits: the file's, and the stored ones where the file does not say."""
    aliases = _aliases(inventory, stored)
    traits = {}
    for entry in inventory.racks:
        before = traits_of(stored.get(entry.name))
        traits[entry.name] = RackTraits(
            before.gpu_type if entry.gpu_type is None else entry.gpu_type,
            before.spine if entry.spine is None else entry.spine,
            aliases[entry.name],
        )
    return traits


def traits_of(rack: Rack | None) -> RackTraits:
    return RackTraits(rack.gpu_type, rack.spine, rack.alias) if rack else RackTraits()


def changes_in_words(traits: Mapping[str, RackTraits], stored: Mapping[str, Rack]) -> Iterator[str]:
    """Yield the likes of `r01: spine s1 to s2`, for the racks that the fleet has now."""
    for name, after in traits.items():
        if name in stored and not stored[name].retired:
            for what, old, new in zip(TRAITS.values(), traits_of(stored[name]), after, strict=True):
                if old != new:
                    yield f"{name}: {what} {old or '(none)'} to {new or '(none)'}"


def write_traits(traits: Mapping[str, RackTraits]) -> None:
    changed = [
        rack for rack in Rack.objects.all() if traits.get(rack.name, traits_of(rack)) != traits_of(rack)
    ]
    for rack in changed:
        rack.alias_is_typed &= rack.alias == traits[rack.name].alias
        rack.gpu_type, rack.spine, rack.alias = traits[rack.name]
    Rack.objects.bulk_update(changed, [*TRAITS, "alias_is_typed"], batch_size=200)


def _aliases(inventory: Inventory, stored: Mapping[str, Rack]) -> dict[str, str]:
    """Return each rack's alias. A typed one yields only to another that is written in a table."""

    def keeps_its_own(entry: RackEntry) -> bool:
        is_typed = entry.name in stored and stored[entry.name].alias_is_typed
        return entry.alias is None or (is_typed and (inventory.is_from_labels or not entry.alias))

    aliases = {}
    holders = {entry.name.casefold(): entry.name for entry in inventory.racks}
    # Installed racks that keep their alias have the first claim, and those that come back the last.
    for entry in sorted(
        inventory.racks,
        key=lambda it: (
            (2 if it.name not in stored or stored[it.name].retired else 0) if keeps_its_own(it) else 1
        ),
    ):
        alias = traits_of(stored.get(entry.name)).alias if keeps_its_own(entry) else entry.alias or ""
        if alias and (holder := holders.setdefault(alias.casefold(), entry.name)) != entry.name:
            if not (keeps_its_own(entry) or inventory.is_from_labels):
                raise Invalid("file", f"line {entry.alias_line}: rack {holder} is already called {alias!r}")
            alias = ""
        aliases[entry.name] = alias
    return aliases
