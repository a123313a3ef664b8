"""The rack map's other colouring: what the GPUs that jobs hold were last seen to do."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from apps.activity import selectors
from apps.activity.attribution import IDLE_BELOW_PERCENT
from apps.activity.models import Meter, Round
from apps.console.bars import stacked
from apps.engine.capacity import GpuClass, RackCapacity
from apps.engine.model import Node

LIGHT_BELOW_PERCENT = 30


class Level(StrEnum):
    BUSY = "busy"
    LIGHT = "light"
    IDLE = "idle"
    UNKNOWN = "unknown"
    FREE = "free"
    FAILED = "failed"


LEGEND = {
    Level.BUSY: f"Busy: {LIGHT_BELOW_PERCENT}% or more",
    Level.LIGHT: f"Light: under {LIGHT_BELOW_PERCENT}%",
    Level.IDLE: f"Allocated but idle: under {IDLE_BELOW_PERCENT:.0f}%",
    Level.UNKNOWN: "Unknown",
    Level.FREE: "No job",
    Level.FAILED: "Failed",
}
IN_USE = (GpuClass.WORKING, GpuClass.SPLIT)
WITHOUT_A_JOB = {GpuClass.FAILED: Level.FAILED, GpuClass.UNKNOWN: Level.UNKNOWN}
TELLING_FIRST = (Level.BUSY, Level.LIGHT, Level.UNKNOWN, Level.IDLE, Level.FAILED, Level.FREE)
"""A node is drawn as the first of these that it has, so it is idle only if all its jobs' GPUs are."""


@dataclass(frozen=True, slots=True)
class NodeActivity:
    gpus: list[Level]
    percents: list[float]
    """The activity of each GPU that a job holds and that was measured."""

    @property
    def level(self) -> Level:
        return next(level for level in TELLING_FIRST if level in self.gpus)

    @property
    def words(self) -> str:
        if self.percents:
            return f"{self.level}, {sum(self.percents) / len(self.percents):.0f}% active"
        return LEGEND[self.level].lower()


@dataclass(frozen=True, slots=True)
class RackActivity:
    nodes: dict[int, NodeActivity]
    gpus: Counter[Level]
    percent: float | None
    """The mean of the GPUs that jobs hold and that were measured."""

    @property
    def idle_gpus(self) -> int:
        return self.gpus[Level.IDLE]

    @property
    def bar(self) -> str:
        return stacked([(level, self.gpus[level]) for level in Level if self.gpus[level]])


@dataclass(frozen=True, slots=True)
class Readings:
    """The latest round, which has no nodes if it is too old to speak for the present."""

    start_s: int
    by_node: dict[int, list[float | None]]

    @classmethod
    def latest(cls) -> "Readings":
        start_s = Round.objects.order_by("end_s").values_list("start_s", flat=True).last()
        return cls(start_s or 0, selectors.latest_by_node())

    def of_rack(self, capacity: RackCapacity) -> RackActivity:
        nodes = {node.id: self._of_node(node, classes) for node, classes in capacity.classes.items()}
        percents = [percent for node in nodes.values() for percent in node.percents]
        gpus = Counter(level for node in nodes.values() for level in node.gpus)
        return RackActivity(nodes, gpus, sum(percents) / len(percents) if percents else None)

    def _of_node(self, node: Node, classes: Sequence[GpuClass]) -> NodeActivity:
        used = [index for index, name in enumerate(classes) if name in IN_USE]
        # A job that began within the round would be drawn with what ran there before it.
        is_new = any(job.started_s > self.start_s for job in node.owners)
        read = dict(enumerate([] if is_new else self.by_node.get(node.id, [])))
        percents = [read.get(index) for index in range(len(classes))]
        held = dict(
            zip(used, percents if len(used) == len(classes) else _busiest_first(percents), strict=False)
        )
        return NodeActivity(
            [
                _level(held[index]) if index in held else WITHOUT_A_JOB.get(name, Level.FREE)
                for index, name in enumerate(classes)
            ],
            [percent for percent in held.values() if percent is not None],
        )


def is_offered() -> bool:
    """Return whether there is a fresh reading to draw. A console that reads no activity asks nothing."""
    fresh = Meter.objects.filter(read_s__gt=selectors.fresh_after_s()).exclude(nodes={})
    return selectors.has_a_source() and fresh.exists()


def _busiest_first(percents: Iterable[float | None]) -> list[float | None]:
    """Order a partly used node's readings, as a cluster picks its own devices. Unknown ranks above idle."""
    return sorted(percents, key=lambda it: (TELLING_FIRST.index(_level(it)), -(it or 0)))


def _level(percent: float | None) -> Level:
    if percent is None:
        return Level.UNKNOWN
    if percent < IDLE_BELOW_PERCENT:
        return Level.IDLE
    return Level.LIGHT if percent < LIGHT_BELOW_PERCENT else Level.BUSY
