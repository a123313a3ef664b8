"""Makes the fleet what a file says it is: all of it or nothing, and never under a running job."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from itertools import islice

from django.db.models import F

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record, record_each
from apps.batches import batched
from apps.clusters.fleet_file import read_fleet
from apps.clusters.racks import RackTraits
from apps.control.decider.deciding import as_decider
from apps.control.models import Plan, PlanState
from apps.control.services.import_warnings import warnings_for
from apps.control.services.imported_racks import changes_in_words, traits_after, write_traits
from apps.engine.sizing import MOST_GPUS_PER_NODE, NVL72_GPUS_PER_NODE, commonest
from apps.errors import Conflict, Invalid
from apps.fleet.models import Gpu, Hold, Node, Rack
from apps.fleet.services import note_sizes
from apps.formats.errors import FormatError
from apps.formats.fleet.inventory import Inventory
from apps.jobs.backend import is_cluster
from apps.jobs.models import Claim
from apps.words import count, listing

NAMES_PER_QUERY = 10_000  # SQLite may take as few as 32,766 parameters.
ROWS_PER_INSERT = 2_000  # A transaction that is long silent is taken for frozen, and ended.


@dataclass(slots=True)
class Changes:
    """The fleet's size after the import, and the names of what it changes."""

    racks: int = 0
    nodes: int = 0
    gpus: int = 0
    racks_added: list[str] = field(default_factory=list)
    racks_removed: list[str] = field(default_factory=list)
    racks_changed: list[str] = field(default_factory=list)
    """Each change of a rack's GPU type, spine or alias, in words."""
    nodes_added: list[str] = field(default_factory=list)
    nodes_removed: list[str] = field(default_factory=list)
    nodes_changed: list[str] = field(default_factory=list)
    """Moved to another rack, or given another number of GPUs."""
    notes: list[str] = field(default_factory=list)
    """Sentences on how the file was read."""
    warnings: list[str] = field(default_factory=list)
    """For a dry run: what it would do to waiting jobs and to holds."""

    def __str__(self) -> str:
        return f"{count(self.racks, 'rack')}, {count(self.nodes, 'node')} and {count(self.gpus, 'GPU')}"

    def digest(self) -> str:
        """Return a digest by which an import can be held to its preview."""
        parts = astuple(replace(self, warnings=[]))  # They follow the queue, which never stands still.
        told = [sorted(part) if isinstance(part, list) else part for part in parts]
        return hashlib.sha256(repr(told).encode()).hexdigest()


class FleetChanged(Conflict):
    """The import would no longer do what its preview showed."""

    def __init__(self, changes: Changes) -> None:
        super().__init__("the fleet has changed since your preview")
        self.changes = changes


Layout = dict[str, tuple[str, int]]
"""For each node's name, its rack's name and its GPUs."""


def import_fleet(
    data: bytes, actor: Actor, *, dry_run: bool = False, gpus_per_node: int | None = None, shown: str = ""
) -> Changes:
    """Make the fleet match the file. GPUs per node default to `gpus_per_node`, the fleet's, or else 4.

    With `shown`, the digest of a dry run's changes, it makes exactly those or raises `FleetChanged`.
    """
    require(actor, Role.ADMIN)
    if is_cluster():
        raise Conflict("this console reads its fleet from the cluster")
    if gpus_per_node is not None and not 1 <= gpus_per_node <= MOST_GPUS_PER_NODE:
        raise Invalid("gpus_per_node", f"must be from 1 to {MOST_GPUS_PER_NODE}")
    try:
        inventory = read_fleet(data, dict(Rack.with_retired.values_list("name", "gpu_type")))
    except FormatError as error:
        raise Invalid("file", str(error)) from None
    for node in (node for rack in inventory.racks for node in rack.nodes):
        if (gpus := gpus_per_node or node.gpus or 0) > MOST_GPUS_PER_NODE:
            raise Invalid("file", f"node {node.name} has {gpus:,} GPUs, but the most is {MOST_GPUS_PER_NODE}")
    if dry_run:
        layout, traits, changes = _compare(inventory, gpus_per_node)
        return replace(changes, warnings=warnings_for(layout, traits))
    with as_decider() as holder, holder.transaction():
        layout, traits, changes = _compare(inventory, gpus_per_node)
        if shown and shown != changes.digest():
            raise FleetChanged(replace(changes, warnings=warnings_for(layout, traits)))
        _write(layout, changes)
        write_traits(traits)
        note_sizes()
        _record(actor, changes)
    return changes


def _record(actor: Actor, changes: Changes) -> None:
    """Record a summary, and an event for each rack and node removed, since the summary names only a few."""
    for kind, names in ("node", changes.nodes_removed), ("rack", changes.racks_removed):
        record_each(actor, "removed", kind, dict.fromkeys(names, "it is not in the imported file"))
    parts = [
        f"{verb} {count(len(names), kind)} ({listing(names)})"
        for verb, kind, names in [
            ("removed", "rack", changes.racks_removed),
            ("removed", "node", changes.nodes_removed),
            ("added", "rack", changes.racks_added),
            ("added", "node", changes.nodes_added),
            ("changed", "node", changes.nodes_changed),
        ]
        if names
    ]
    traits = [listing(changes.racks_changed)] if changes.racks_changed else []
    record(actor, "imported", "fleet", "fleet", "; ".join([str(changes), *parts, *traits]))


def _compare(
    inventory: Inventory, gpus_per_node: int | None
) -> tuple[Layout, dict[str, RackTraits], Changes]:
    old: Layout = {
        name: (rack, gpus) for name, rack, gpus in Node.objects.values_list("name", "rack__name", "gpu_count")
    }
    new: Layout = {}
    stored = Rack.with_retired.in_bulk(field_name="name")
    traits = traits_after(inventory, stored)
    usual_gpus = _usual_gpus(inventory, traits, old, stored)
    for rack in inventory.racks:
        known_gpus = usual_gpus[traits[rack.name].gpu_type]
        new |= {node.name: (rack.name, gpus_per_node or node.gpus or known_gpus) for node in rack.nodes}
    old_racks, new_racks = _racks(old), _racks(new)
    changes = Changes(
        racks=len(new_racks),
        nodes=len(new),
        gpus=sum(gpus for _, gpus in new.values()),
        racks_added=[name for name in new_racks if name not in old_racks],
        racks_removed=[name for name in old_racks if name not in new_racks],
        racks_changed=list(changes_in_words(traits, stored)),
        nodes_added=[name for name in new if name not in old],
        nodes_removed=[name for name in old if name not in new],
        nodes_changed=[name for name in new if old.get(name, new[name]) != new[name]],
        notes=list(inventory.notes),
    )
    retyped = {
        name for name in traits.keys() & old_racks if stored[name].gpu_type not in ("", traits[name].gpu_type)
    }
    in_retyped = [name for name, (rack, _) in old.items() if rack in retyped]
    _refuse_if_in_use(dict.fromkeys([*changes.nodes_removed, *changes.nodes_changed, *in_retyped]))
    _refuse_if_reserved_twice(new)
    return new, traits, changes


def _usual_gpus(
    inventory: Inventory, traits: Mapping[str, RackTraits], old: Layout, stored: Mapping[str, Rack]
) -> dict[str, int]:
    """Return each type's GPUs in a node: by the file, else as its nodes have now, else as the fleet's."""
    in_file: defaultdict[str, list[int]] = defaultdict(list)
    in_fleet: defaultdict[str, list[int]] = defaultdict(list)
    for entry in inventory.racks:
        in_file[traits[entry.name].gpu_type] += [node.gpus or 0 for node in entry.nodes]
    for rack, gpus in old.values():
        in_fleet[traits.get(rack, stored[rack]).gpu_type].append(gpus)
    otherwise = commonest((gpus for _, gpus in old.values()), NVL72_GPUS_PER_NODE)
    return {name: commonest(sizes, commonest(in_fleet[name], otherwise)) for name, sizes in in_file.items()}


def _racks(layout: Layout) -> dict[str, None]:
    return {rack: None for rack, _ in layout.values()}


def _refuse_if_in_use(names: Iterable[str]) -> None:
    planned = {node_id for plan in Plan.objects.filter(state=PlanState.RUNNING) for node_id in plan.node_ids}
    in_use = {
        *Claim.objects.values_list("gpu__node__name", flat=True),
        *Node.objects.filter(id__in=planned).values_list("name", flat=True),
    }
    if busy := [name for name in names if name in in_use]:
        raise Conflict(f"the file drops or changes nodes that jobs are using: {listing(busy)}")


def _refuse_if_reserved_twice(layout: Layout) -> None:
    """Refuse to put one team's reserved node in another's reserved rack, which would close it to both."""
    reservations = Hold.objects.standing().exclude(team=None).select_related("node", "rack", "team")
    by_rack: defaultdict[str, list[Hold]] = defaultdict(list)
    for hold in reservations:
        if hold.rack:
            by_rack[hold.rack.name].append(hold)
    for hold in reservations:
        for other in by_rack[layout[hold.node.name][0]] if hold.node and hold.node.name in layout else ():
            ends = [it.ends_at for it in (hold, other) if it.ends_at]
            if other.team != hold.team and all(end > max(hold.starts_at, other.starts_at) for end in ends):
                raise Conflict(
                    f"the file puts node {hold.node}, reserved for team {hold.team} (hold {hold.id}), "
                    f"in rack {other.rack}, reserved for team {other.team} (hold {other.id})"
                )


def _retire(model: type[Rack | Node], names: list[str]) -> None:
    for batch in batched(names, NAMES_PER_QUERY):
        model.objects.filter(name__in=batch).update(retired=True)


def _write(layout: Layout, changes: Changes) -> None:
    _retire(Rack, changes.racks_removed)
    _retire(Node, changes.nodes_removed)
    Rack.with_retired.bulk_create(
        [Rack(name=name) for name in changes.racks_added],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["retired"],
    )
    rack_ids = dict(Rack.objects.values_list("name", "id"))
    written = {*changes.nodes_added, *changes.nodes_changed}
    nodes = Node.with_retired.bulk_create(
        [
            Node(name=name, rack_id=rack_ids[rack], gpu_count=gpus)
            for name, (rack, gpus) in layout.items()
            if name in written
        ],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["rack", "gpu_count", "retired"],
        batch_size=ROWS_PER_INSERT,
    )
    gpus = (Gpu(node_id=node.id, index=index) for node in nodes for index in range(node.gpu_count))
    while batch := list(islice(gpus, ROWS_PER_INSERT)):
        Gpu.objects.bulk_create(batch, ignore_conflicts=True)
    Gpu.objects.filter(index__gte=F("node__gpu_count")).delete()
