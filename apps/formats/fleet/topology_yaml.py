"""Slurm's topology.yaml: a list of topologies, of which those with blocks name racks."""

import re
from collections.abc import Iterator

from apps.formats.fleet.builder import InventoryBuilder
from apps.formats.fleet.inventory import Inventory
from apps.formats.fleet.spines import MAX_LINKS, group_by_parents, group_by_sizes
from apps.formats.fleet.topology import (
    NoRacks,
    add_hostlist,
    nodes_of,
    refuse_only_catch_alls,
    require_leaves_as_racks,
)
from apps.formats.text import error_at, excerpt, sample
from apps.formats.yaml_text import Reader, YamlMapping
from apps.words import listing

_NAME_KEY = re.compile(r"""(?:^[ \t-]*+|[{,] *+)["']?topology["']? *+:""", re.MULTILINE | re.IGNORECASE)
_KIND_KEY = re.compile(r"""(?:block|tree|flat|ring)["']? *+:""", re.IGNORECASE)
_TOPOLOGY_KEYS = {"topology", "cluster_default", "block", "tree", "flat", "ring", "torus3d"}
# For each kind of topology: the key of its list, and the keys that an entry may have. The first is its name.
_ENTRIES = {"block": ("blocks", ("block", "nodes")), "tree": ("switches", ("switch", "nodes", "children"))}
_LISTS = {"nodes", "children", "block_sizes"}


def is_topology_yaml(text: str) -> bool:
    return all(key.search(sample(text)) for key in (_NAME_KEY, _KIND_KEY))


def read_topology_yaml(text: str) -> Inventory:
    """Return the blocks of every topology as one fleet, since each partition may have its own."""
    reader = Reader(text)
    topologies = [_lower_keys(it) for start in reader.members() for it in _mappings(reader.value(start), 1)]
    for topology in topologies:
        _check_keys(topology, _TOPOLOGY_KEYS, "topology")
    # `scontrol show topoconf` gives each topology every kind, and leaves empty those that it is not.
    kind = "block" if any(_is_a(topology, "block") for topology in topologies) else "tree"
    topologies = [topology for topology in topologies if _is_a(topology, kind)]
    default = next((topology for topology in topologies if topology.get("cluster_default") is True), None)
    default_racks = _racks_by_node(default, kind) if default and len(topologies) > 1 else {}
    overruled, room = [], MAX_LINKS
    builder = InventoryBuilder()
    first_with_nodes: dict[frozenset[str], int] = {}
    first_with_name: dict[str, int] = {}
    for number, topology in enumerate(topologies):
        if kind == "tree" and not number:
            require_leaves_as_racks(text, topology.line)
        section, entries = _section(topology, kind)
        names, parents = [], []
        for entry in entries:
            line, name, nodes = entry.line, _text(entry, _ENTRIES[kind][1][0]), _hostlist(entry, "nodes")
            if entry.get("children"):
                parents.append((line, name, _hostlist(entry, "children")))
                continue
            members = frozenset(nodes_of(line, nodes))
            if (room := room - len(members)) < 0:
                raise error_at(line, f"the topologies list more than {MAX_LINKS:,} nodes together")
            if topology is not default and {default_racks[it] for it in members if it in default_racks} - {
                members
            }:
                overruled.append(f"{_text(topology, 'topology')}.{name}")
                names.append("")
                continue
            if first_with_nodes.setdefault(members, number) != number:
                names.append("")  # An earlier topology has this rack, but it keeps its place in the order.
                continue
            is_taken = first_with_name.setdefault(name, number) != number
            names.append(f"{_text(topology, 'topology')}.{name}" if is_taken else name)
            add_hostlist(builder, line, names[-1], nodes)
        group_by_parents(builder, parents)
        group_by_sizes(builder, section.line, _hostlist(section, "block_sizes"), names)
    if overruled:
        builder.notes.append(
            f"Left out {listing(overruled)}, as the default topology groups their nodes otherwise."
        )
    if not (inventory := builder.build()).racks:
        refuse_only_catch_alls(inventory)
        raise NoRacks("the file names no racks: no topology has a block with nodes")
    return inventory


def _is_a(topology: YamlMapping, kind: str) -> bool:
    return bool(topology.get(kind, {}) != {})


def _racks_by_node(topology: YamlMapping, kind: str) -> dict[str, frozenset[str]]:
    """Return, for each node that the topology puts in a rack, all the nodes of that rack."""
    builder = InventoryBuilder()
    for entry in _section(topology, kind)[1]:
        add_hostlist(builder, entry.line, _text(entry, _ENTRIES[kind][1][0]), _hostlist(entry, "nodes"))
    racks = (frozenset(node.name for node in rack.nodes) for rack in builder.build().racks)
    return {name: rack for rack in racks for name in rack}


def _section(topology: YamlMapping, kind: str) -> tuple[YamlMapping, list[YamlMapping]]:
    """Return what is under a topology's `block` or `tree`, and the blocks or switches in that."""
    list_key, keys = _ENTRIES[kind]
    if not isinstance(topology[kind], YamlMapping) or list_key not in (
        section := _lower_keys(topology[kind])
    ):
        raise error_at(topology.line, f"`{kind}` has no `{list_key}` under it")
    _check_keys(section, {list_key, "block_sizes"}, kind)
    entries = [*map(_lower_keys, _mappings(section[list_key], section.line))]
    for entry in entries:
        _check_keys(entry, set(keys), keys[0])
    return section, entries


def _hostlist(mapping: YamlMapping, key: str) -> str:
    return re.sub(r" ?, ?", ",", _text(mapping, key))


def _mappings(value: object, line: int) -> Iterator[YamlMapping]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, YamlMapping):
            yield item
        elif item is not None:
            raise error_at(line, f"expected a list of `key: value` entries, but found {excerpt(str(item))}")


def _lower_keys(mapping: YamlMapping) -> YamlMapping:
    folded = YamlMapping(mapping.line)
    folded.update((key.lower(), value) for key, value in mapping.items())
    if len(folded) < len(mapping):
        raise error_at(mapping.line, "a key is given twice, in two letter cases")
    return folded


def _check_keys(mapping: YamlMapping, known: set[str], what: str) -> None:
    """Refuse an unknown key, since a mistyped one would lose its racks unnoticed."""
    for key in mapping:
        if key not in known:
            raise error_at(mapping.line, f"{excerpt(key)} does not belong in a {what}")


def _text(mapping: YamlMapping, key: str) -> str:
    value = mapping.get(key)
    parts = [] if value is None else value if key in _LISTS and isinstance(value, list) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise error_at(mapping.line, f"`{key}` should be text; put it in quotes")
    return ",".join(parts).strip()
