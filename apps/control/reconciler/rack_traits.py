"""Keeps each rack's GPU type, spine and alias as the cluster gives them."""

from collections.abc import Iterable, Mapping

from apps.audit.services import record
from apps.clusters.racks import RackTraits, traits_by_domain
from apps.clusters.view import NodeView
from apps.fleet.models import Rack
from apps.formats.fleet.inventory import TRAITS


def record_traits(
    nodes: Iterable[NodeView], rack_ids: Mapping[str, int], racks: Mapping[int, Rack], actor: str
) -> bool:
    """Update `racks` and their rows from the nodes' labels. Returns whether any changed."""
    by_domain = {domain: racks[rack_id] for domain, rack_id in rack_ids.items()}
    known = {domain: RackTraits(rack.gpu_type, rack.spine, rack.alias) for domain, rack in by_domain.items()}
    taken = {name.casefold() for rack in racks.values() for name in (rack.name, rack.alias) if name}
    changed = False
    for domain, traits in traits_by_domain(nodes, known).items():
        if traits == known[domain]:
            continue
        rack, row = by_domain[domain], Rack.objects.filter(id=rack_ids[domain])
        for column, value in traits._asdict().items():
            if value == getattr(rack, column):
                continue
            if column == "alias" and (rack.alias_is_typed or value.casefold() in taken):
                continue
            # An operator may have typed an alias since the row was read.
            if (row.filter(alias_is_typed=False) if column == "alias" else row).update(**{column: value}):
                if getattr(rack, column):
                    record(actor, "relabelled", "rack", rack, f"{TRAITS[column]}: {value or 'none'}")
                setattr(rack, column, value)
                changed = True
    return changed
