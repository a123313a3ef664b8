"""Which racks keep spares, who may borrow them, and how many a rack has."""

from dataclasses import dataclass
from typing import NamedTuple

from apps.engine.model import Job, Node, Rack
from apps.engine.policy import Policy
from apps.words import count


class Tenancy(NamedTuple):
    keeps_spares: bool
    borrowed: int


class Loan(NamedTuple):
    node: Node
    grace_s: int
    """The longest that a recall would wait."""


@dataclass(frozen=True, slots=True)
class Spares:
    wanted: int
    idle: list[Node]
    lent: list[Loan]

    @property
    def missing(self) -> int:
        return max(0, self.wanted - len(self.idle) - len(self.lent))


def are_kept_for(slice_nodes: int, policy: Policy) -> bool:
    return slice_nodes >= policy.large_slice_nodes


def are_kept_in(rack: Rack, policy: Policy) -> bool:
    return any(are_kept_for(job.slice_nodes, policy) for node in rack.nodes for job in node.owners)


def may_borrow(job: Job, policy: Policy) -> bool:
    return job.yields and not (job.is_observed or are_kept_for(job.slice_nodes, policy))


def tenancy_of(rack: Rack, policy: Policy) -> Tenancy:
    """Say whether the rack keeps spares and how many nodes are lent, once its handovers are done."""
    tenancy: Tenancy | None = rack.memo.get(Tenancy)
    if tenancy is None:
        keeps_spares, borrowed = False, 0
        for node in rack.nodes:
            if tenants := node.next_owners or node.owners:
                is_lent = node.takes_work
                for job in tenants:
                    keeps_spares = keeps_spares or are_kept_for(job.slice_nodes, policy)
                    is_lent = is_lent and may_borrow(job, policy)
                borrowed += is_lent
        tenancy = rack.memo[Tenancy] = Tenancy(keeps_spares, borrowed)
    return tenancy


def missing_after(job: Job, rack: Rack, left_idle: int, policy: Policy) -> int:
    """Count the spares that the rack would lack if the job took all but `left_idle` of its idle nodes."""
    if left_idle >= policy.spare_nodes or may_borrow(job, policy):
        return 0
    tenancy = tenancy_of(rack, policy)
    if not (tenancy.keeps_spares or are_kept_for(job.slice_nodes, policy)):
        return 0
    return max(0, policy.spare_nodes - left_idle - tenancy.borrowed)


def spares_of(rack: Rack, shown_as_spare: list[Node], policy: Policy) -> Spares:
    """List the rack's idle and lent spares. Any idle node can stand in, so those shown as spare go first."""
    wanted = policy.spare_nodes if are_kept_in(rack, policy) else 0
    idle = sorted(rack.idle, key=lambda node: node not in shown_as_spare)[:wanted]
    loans = [
        Loan(node, max(map(policy.grace_for, node.owners)))
        for node in rack.nodes
        if node.owners and node.takes_work and not node.next_owners
        if all(may_borrow(job, policy) for job in node.owners)
    ]
    return Spares(wanted, idle, sorted(loans, key=lambda loan: loan.grace_s)[: wanted - len(idle)])


def warning_for(slice_nodes: int, rack_nodes: int, policy: Policy) -> str:
    """Say why a slice of this size leaves its rack short of spares. Empty if it does not."""
    left = rack_nodes - slice_nodes
    if not (are_kept_for(slice_nodes, policy) and 0 <= left < policy.spare_nodes):
        return ""
    spares = f"only {count(left, 'spare')}" if left else "no spares"
    failures = f"{left + 1} failed nodes" if left else "one failed node"
    return (
        f"a slice of {slice_nodes} leaves {spares} in a rack of {rack_nodes}, so after {failures} "
        f"the whole slice needs another rack; a slice of {rack_nodes - policy.spare_nodes} "
        f"leaves {policy.spare_nodes}"
    )
