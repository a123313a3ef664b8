"""The figures that follow from summed samples, for the fleet, a rack, a team or a user."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from apps.engine.capacity import Figures, GpuClass
from apps.reports.tiers import HOUR_S


class Usage:
    """GPU-hours in each class. Restarts and lost work are parts of the working time of jobs that we place."""

    def __init__(self, sums_s: Sequence[Any]) -> None:
        *classes_s, restart_s, lost_s, observed_s, measured_s, idle_s = map(int, sums_s)
        self._figures = Figures(Counter(dict(zip(GpuClass, classes_s, strict=True))))
        self.hours = {name.value: gpu_s / HOUR_S for name, gpu_s in self._figures.gpus.items()}
        self.observed = observed_s / HOUR_S
        self.scheduled = self.hours["working"] - self.observed
        self.restart = min(restart_s / HOUR_S, self.scheduled)
        self.lost = min(lost_s / HOUR_S, self.scheduled - self.restart)
        # Activity is not sampled with the classes, so it may cover time that they missed.
        self.measured = min(measured_s / HOUR_S, self.in_use)
        # With nothing measured, 0 would say that nothing was idle.
        self.idle = min(idle_s / HOUR_S, self.measured) if self.measured else None
        self.idle_share = idle_s / measured_s if self.measured else None

    @property
    def installed(self) -> float:
        return self._figures.installed / HOUR_S

    @cached_property
    def whole_hours(self) -> dict[str, int]:
        """Return each class's hours, rounded up or down so that they add up to the rounded total."""
        whole = {name: int(hours) for name, hours in self.hours.items()}
        largest_rest_first = sorted(whole, key=lambda name: whole[name] - self.hours[name])
        for name in largest_rest_first[: int(self.installed + 0.5) - sum(whole.values())]:
            whole[name] += 1
        return whole

    @property
    def usable_ratio(self) -> float:
        return self._figures.usable_ratio

    @property
    def fragmentation(self) -> float:
        return self._figures.fragmentation

    @property
    def in_use(self) -> float:
        return self.hours["working"] + self.hours["split"]

    @property
    def failed_share(self) -> float:
        return self.hours["failed"] / (self.installed or 1)

    @property
    def is_known(self) -> bool:
        """Return whether most of the time was seen. If not, its low fragmentation would mislead."""
        return 2 * self.hours["unknown"] < self.installed

    @property
    def has_known_losses(self) -> bool:
        """Return False if there was work, but none by the jobs whose restarts and lost work we count."""
        return bool(self.scheduled or not self.in_use)

    @property
    def wasted(self) -> float:
        return self.restart + self.lost

    @property
    def wasted_share(self) -> float:
        """Return restarts and lost work as a share of the working time of jobs that we place."""
        return self.wasted / (self.scheduled or 1)

    @property
    def measured_share(self) -> float:
        """Return the share of the jobs' time in which the GPUs' activity was read."""
        return self.measured / (self.in_use or 1)
