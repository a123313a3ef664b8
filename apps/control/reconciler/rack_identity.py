"""Matches the cluster's domains to our racks. Labels change one node at a time, while racks stay the same."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from apps.audit.services import record
from apps.clusters.view import ClusterView
from apps.fleet.models import Node, Rack

SETTLES_AFTER = timedelta(minutes=10)
LONGEST_NAME = 190


def match_racks(view: ClusterView, rows: dict[str, Any], actor: str) -> tuple[ClusterView, dict[str, int]]:
    """Return the view without the labels that have not settled, and each domain's rack id."""
    racks = {rack.id: rack for rack in Rack.with_retired.exclude(name=Rack.NONE)}
    members: defaultdict[str, list[str]] = defaultdict(list)
    for node in view.nodes:
        if node.domain is not None:
            members[node.domain].append(node.name)
    homes = {name: racks[row.rack_id] for name, row in rows.items() if row.rack_id in racks}
    found = _known_racks(members, homes, racks)

    # A few nodes with a label never seen before may be the start of their whole rack changing.
    strays = {name for domain in members.keys() - found.keys() for name in members[domain] if name in homes}
    unsettled = _unsettled({name for name in strays if not rows[name].retired}, rows)
    for domain, names in members.items():
        if domain not in found and not unsettled.issuperset(names):
            found[domain] = _new_rack(domain)

    for domain, rack in found.items():
        if (rack.domain, rack.retired) != (domain, False):
            Rack.with_retired.filter(id=rack.id).update(domain=domain, retired=False)
            record(actor, "relabelled", "rack", rack, domain)
    nodes = tuple(replace(node, domain=None) if node.name in unsettled else node for node in view.nodes)
    return replace(view, nodes=nodes), {domain: rack.id for domain, rack in found.items()}


def _known_racks(
    members: dict[str, list[str]], homes: dict[str, Rack], racks: dict[int, Rack]
) -> dict[str, Rack]:
    """Match each domain to the rack that shares most of its nodes, or else to the one that had its label."""
    labelled = Counter(homes[name] for names in members.values() for name in names if name in homes)
    found = {}
    for domain, names in members.items():
        for rack, shared in Counter(homes[name] for name in names if name in homes).most_common(1):
            if 2 * shared > max(labelled[rack], len(names)):
                found[domain] = rack
    taken = set(found.values())
    by_label = {rack.domain or rack.name: rack for rack in racks.values() if rack not in taken}
    return {domain: by_label[domain] for domain in members if domain in by_label} | found


def _unsettled(strays: set[str], rows: dict[str, Any]) -> set[str]:
    now = timezone.now()
    since = {name: row.relabelled_at for name, row in rows.items() if row.relabelled_at}
    if new := strays - since.keys():
        Node.objects.filter(name__in=new).update(relabelled_at=now)
    if over := since.keys() - strays:
        Node.with_retired.filter(name__in=over).update(relabelled_at=None)
    return {name for name in strays if now - since.get(name, now) < SETTLES_AFTER}


def _new_rack(domain: str) -> Rack:
    name, number = domain[:LONGEST_NAME], 1
    while Rack.with_retired.filter(name=name).exists():
        number += 1
        name = f"{domain[:LONGEST_NAME]} ({number})"
    return Rack.objects.create(name=name, domain=domain)
