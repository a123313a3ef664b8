"""Settings that are allowed, but that switch a safeguard off or cannot be met in this fleet."""

from collections.abc import Collection

from django.db.models import Count

from apps.control.models import Policy
from apps.fleet.models import Node, Rack
from apps.words import count

SHORTEST_STALL_S = 60
SHORTEST_WAIT_S = 10


def warnings_for(policy: Policy) -> dict[str, str]:
    """Return a warning for each doubtful setting, by name. A setting at its default gets none."""
    racked = Node.objects.exclude(rack__name=Rack.NONE).order_by()
    sizes = list(racked.values("rack").annotate(size=Count("id")).values_list("size", flat=True))
    found = _in_any_fleet(policy) | (_in_this_fleet(policy, sizes) if sizes else {})
    defaults = Policy()
    return {name: why for name, why in found.items() if getattr(policy, name) != getattr(defaults, name)}


def warnings_about(names: Collection[str]) -> list[str]:
    """Return the warnings about these settings of the stored policy, each once."""
    return list({why: None for name, why in warnings_for(Policy.current()).items() if name in names})


def _in_any_fleet(policy: Policy) -> dict[str, str]:
    found = {}
    if policy.brake_percent >= 100:
        found["brake_percent"] = (
            f"at {policy.brake_percent:,}% of the fleet the health brake can never engage, "
            "so a fault in monitoring could take out every node"
        )
    if not policy.brake_window_s:
        found["brake_window_s"] = "with no window, the brake misses alarms that come one after another"
    if not policy.short_grace_s:
        found["short_grace_s"] = "with no short grace, a preempted job is killed before it can save"
    if not policy.moves_per_job:
        found["moves_per_job"] = "with no moves for a job, defragmentation can move nothing"
    if policy.stall_after_s < SHORTEST_STALL_S:
        found["stall_after_s"] = f"a healthy job is stopped if it is silent for {policy.stall_after_s} s"
    if policy.stuck_after_s < SHORTEST_WAIT_S:
        found["stuck_after_s"] = f"a node is closed as stuck if a rank is {policy.stuck_after_s} s late to go"
    if policy.not_ready_s < SHORTEST_WAIT_S:
        found["not_ready_s"] = f"a node that is not ready for {policy.not_ready_s} s loses its jobs"
    return found


def _in_this_fleet(policy: Policy, rack_sizes: list[int]) -> dict[str, str]:
    found, largest = {}, max(rack_sizes)
    if policy.large_slice_nodes > largest:
        found["large_slice_nodes"] = f"the largest rack has {count(largest, 'node')}, so no slice gets spares"
    elif policy.spare_nodes + policy.large_slice_nodes > largest:
        found["spare_nodes"] = found["large_slice_nodes"] = (
            f"no rack can keep {count(policy.spare_nodes, 'spare')} beside a slice of "
            f"{policy.large_slice_nodes}: the largest has {count(largest, 'node')}"
        )
    if policy.brake_nodes >= sum(rack_sizes):
        found["brake_nodes"] = (
            f"the fleet has {count(sum(rack_sizes), 'node')}, so the health brake can never engage"
        )
    return found
