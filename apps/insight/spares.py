"""A rack's spares: those that stand idle, and those that are lent."""

from dataclasses import dataclass

from apps.engine.capacity import GpuClass, RackCapacity, hosts_large_slice
from apps.engine.model import Node
from apps.engine.policy import Policy


@dataclass(frozen=True, slots=True)
class Loan:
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


def spares_of(capacity: RackCapacity, policy: Policy) -> Spares:
    """Any idle node can stand in, whatever class the viewer's slice size puts it in."""
    rack, classes = capacity.rack, capacity.classes
    wanted = policy.spare_nodes if hosts_large_slice(rack, policy) else 0
    idle = [node for node in classes if node in rack.idle]
    idle = sorted(idle, key=lambda node: GpuClass.SPARE not in classes[node])[:wanted]
    loans = [Loan(node, _grace_s(node, policy)) for node in classes if _is_lent(node, policy)]
    return Spares(wanted, idle, sorted(loans, key=lambda loan: loan.grace_s)[: wanted - len(idle)])


def _is_lent(node: Node, policy: Policy) -> bool:
    return bool(node.owners and node.takes_work and not node.next_owners) and all(
        job.yields and not job.label and job.slice_nodes < policy.large_slice_nodes for job in node.owners
    )


def _grace_s(node: Node, policy: Policy) -> int:
    return max(
        min(job.grace_s, policy.short_grace_s) if job.preemptible else job.grace_s for job in node.owners
    )
