"""The slice-size advisor, asked about this fleet or about one like it."""

from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Count
from django.utils import timezone

from apps.engine.sizing import NVL72_NODES, commonest
from apps.errors import Invalid
from apps.fleet import selectors as fleet
from apps.fleet.models import Node, Outage, Rack
from apps.simulator import advisor

LEAST_DAYS = 3
FEW_OUTAGES = 10
ASSUMED_UNAVAILABILITY = 0.02
MOST_RACKS = 10_000
CURVE_STEPS = 100
LEAST_CURVE_END = 0.03


class Basis(StrEnum):
    """Where the unavailability that is advised on comes from."""

    GIVEN = "given"
    MEASURED = "measured"
    ASSUMED = "assumed"


@dataclass(frozen=True, slots=True)
class History:
    unavailability: float | None
    """None while there is too little history to measure it."""
    days: float
    outages: int

    @property
    def is_rough(self) -> bool:
        return self.outages < FEW_OUTAGES


@dataclass(frozen=True, slots=True)
class Outlook:
    advice: advisor.Advice
    basis: Basis
    history: History
    fleet_racks: int
    installed_gpus: int
    break_even: float | None
    unavailabilities: list[float]
    curves: dict[int, list[float]]
    """For each slice size, the usable GPUs at each of `unavailabilities`."""


def outlook(racks: int | None = None, unavailability: float | None = None) -> Outlook:
    """Compare slice sizes for the fleet, or for `racks` of its commonest rack (NVL72s if it has none)."""
    if racks is not None and not 1 <= racks <= MOST_RACKS:
        raise Invalid("racks", f"must be from 1 to {MOST_RACKS:,}")
    in_fleet = _rack_sizes()
    sizes = [commonest(in_fleet, NVL72_NODES)] * racks if racks else in_fleet
    gpus_per_node = fleet.hardware().gpus_per_node
    history = _history()
    if unavailability is not None:
        basis = Basis.GIVEN
    elif history.unavailability is not None:
        basis, unavailability = Basis.MEASURED, history.unavailability
    else:
        basis, unavailability = Basis.ASSUMED, ASSUMED_UNAVAILABILITY

    advice = advisor.advise(sizes, unavailability, gpus_per_node)
    break_even = advisor.break_even(sizes)
    furthest = max(unavailability, history.unavailability or 0, break_even or 0)
    end = min(1, max(LEAST_CURVE_END, 1.5 * furthest))
    steps = [end * step / CURVE_STEPS for step in range(CURVE_STEPS + 1)]
    return Outlook(
        advice=advice,
        basis=basis,
        history=history,
        fleet_racks=len(in_fleet),
        installed_gpus=sum(sizes) * gpus_per_node,
        break_even=break_even,
        unavailabilities=steps,
        curves={
            size.slice_nodes: advisor.curve(sizes, size.slice_nodes, steps, gpus_per_node)
            for size in advice.sizes
        },
    )


def _rack_sizes() -> list[int]:
    in_racks = Node.objects.exclude(rack__name=Rack.NONE).order_by()
    return [nodes for _, nodes in in_racks.values_list("rack_id").annotate(Count("id"))]


def _history() -> History:
    measured = fleet.unavailability()
    since = timezone.now() - fleet.MEASURED_OVER
    outages = Outage.objects.filter(node__retired=False).exclude(ended_at__lt=since).count()
    return History(measured.share if measured.days >= LEAST_DAYS else None, measured.days, outages)
