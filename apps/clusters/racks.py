"""A rack's GPU type, spine and alias, from what its nodes say."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from apps.clusters.view import NodeView


class RackTraits(NamedTuple):
    gpu_type: str = ""
    spine: str = ""
    alias: str = ""


def traits_by_domain(
    nodes: Iterable[NodeView], known: Mapping[str, RackTraits] | None = None
) -> dict[str, RackTraits]:
    """Return what most of each domain's nodes say. A `known` value stands until another outnumbers it.

    Spines and aliases are dropped once no node of any rack has one: the site has stopped giving them.
    """
    members: defaultdict[str, list[NodeView]] = defaultdict(list)
    for node in nodes:
        if node.domain:
            members[node.domain].append(node)
    has_spines = any(node.spine for group in members.values() for node in group)
    has_aliases = any(node.alias for group in members.values() for node in group)
    found = {}
    for domain, group in members.items():
        before = (known or {}).get(domain, RackTraits())
        found[domain] = RackTraits(
            _by_vote((node.gpu_type for node in group), before.gpu_type),
            _by_vote((node.spine for node in group), before.spine) if has_spines else "",
            _by_vote((node.alias for node in group), before.alias) if has_aliases else "",
        )
    # An alias must lead to one rack. Where several claim it, only one that had it already keeps it.
    claims = Counter(name.casefold() for domain, it in found.items() for name in (domain, it.alias))
    for domain, traits in found.items():
        is_its_own = known and domain in known and known[domain].alias == traits.alias
        if claims[traits.alias.casefold()] > 1 and not is_its_own:
            found[domain] = traits._replace(alias="")
    return found


def _by_vote(values: Iterable[str], standing: str) -> str:
    votes = Counter(filter(None, values))
    return min(votes, key=lambda value: (-votes[value], value != standing, value), default=standing)
