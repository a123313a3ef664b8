"""Which slice size leaves most of a fleet usable, when nodes are down independently and at random."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

from apps.engine.sizing import NVL72_GPUS_PER_NODE, commonest, power_of_two_within
from apps.errors import Invalid

BISECTIONS = 40


@dataclass(frozen=True, slots=True)
class SliceSize:
    slice_nodes: int
    usable_nodes: int
    usable_gpus: int
    share: float
    """The usable nodes' share of those installed."""


@dataclass(frozen=True, slots=True)
class Advice:
    racks: int
    unavailability: float
    verdict: str
    sizes: list[SliceSize]
    """Each power of two that fits the commonest rack, and then that whole rack."""


def advise(
    rack_sizes: Sequence[int], unavailability: float, gpus_per_node: int = NVL72_GPUS_PER_NODE
) -> Advice:
    """Compare slice sizes for racks of these node counts, with this share of nodes down."""
    if not 0 <= unavailability <= 1:
        raise Invalid("unavailability", "must be between 0% and 100%")
    racks = Counter(size for size in rack_sizes if size)
    if not racks:
        return Advice(0, unavailability, "There are no racks to advise on.", [])
    whole = commonest(rack_sizes, default=0)
    sizes = []
    for slice_nodes in sorted({whole, *(2**power for power in range(whole.bit_length()))}):
        nodes = _usable_nodes(racks, slice_nodes, unavailability)
        share = round(nodes / sum(rack_sizes), 4)
        sizes.append(SliceSize(slice_nodes, round(nodes), round(nodes * gpus_per_node), share))
    return Advice(racks.total(), unavailability, _verdict(racks, whole, unavailability, sizes), sizes)


def break_even(rack_sizes: Sequence[int]) -> float | None:
    """The unavailability below which whole racks beat the next size down, if they ever do."""
    whole = commonest(rack_sizes, default=0)
    return _break_even(Counter(rack_sizes), power_of_two_within(whole - 1), whole) if whole > 1 else None


def curve(
    rack_sizes: Sequence[int], slice_nodes: int, unavailabilities: Sequence[float], gpus_per_node: int
) -> list[float]:
    """The GPUs that slices of one size can be expected to use, at each unavailability."""
    racks = Counter(rack_sizes)
    return [_usable_nodes(racks, slice_nodes, down) * gpus_per_node for down in unavailabilities]


def percent(share: float) -> str:
    """Format a share to three significant figures, as unavailability is often well under 1%."""
    return f"{100 * share:.3g}%"


def _usable_nodes(racks: Counter[int], slice_nodes: int, down: float) -> float:
    """The expected number of healthy nodes that make up whole slices."""
    return sum(
        number * comb(size, up) * (1 - down) ** up * down ** (size - up) * (up - up % slice_nodes)
        for size, number in racks.items()
        for up in range(slice_nodes, size + 1)
    )


def _verdict(racks: Counter[int], whole: int, down: float, sizes: list[SliceSize]) -> str:
    """Say which of the two largest sizes wins. Smaller ones always fit better, but not for large jobs."""
    if whole == 1:
        return "Most racks have one node, so there is no slice size to choose."
    part = power_of_two_within(whole - 1)
    in_parts, in_wholes = _usable_nodes(racks, part, down), _usable_nodes(racks, whole, down)
    part_gpus, whole_gpus = (size.usable_gpus for size in sizes[-2:])
    opening = f"With {percent(down)} of nodes down,"
    if part_gpus == whole_gpus:
        return f"{opening} slices of {part} and whole racks of {whole} both give {part_gpus:,} usable GPUs."
    if in_parts > in_wholes:
        outcome = f"slices of {part} win: {_lead(part_gpus, whole_gpus)} whole racks of {whole}"
    else:
        outcome = f"whole racks win: {_lead(whole_gpus, part_gpus)} slices of {part}"
    crossing = _break_even(racks, part, whole)
    if crossing is None:
        return f"{opening} {outcome}. Whole racks never do better on this fleet."
    return f"{opening} {outcome}. The break-even is {crossing:.2%} of nodes down."


def _lead(winner_gpus: int, loser_gpus: int) -> str:
    gain = f" ({winner_gpus / loser_gpus - 1:+.1%})" if loser_gpus else ""
    return f"{winner_gpus:,} usable GPUs{gain} against {loser_gpus:,} for"


def _break_even(racks: Counter[int], part: int, whole: int) -> float | None:
    """The unavailability below which whole racks win, if they ever do."""

    def wholes_win(down: float) -> bool:
        return _usable_nodes(racks, whole, down) > _usable_nodes(racks, part, down)

    if not wholes_win(0):
        return None
    low, high = 0.0, 1.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if wholes_win(middle) else (low, middle)
    return low
