from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from apps.activity.chart import Point
from apps.console.charts import Figure, figure, instant

DASHES = ("solid", "dash", "dot")
"""One for each lagging rank that is drawn."""


def activity_chart(history: Sequence[Point], lagging: Sequence[int]) -> Figure | None:
    """Chart a job's mean activity and that of its lagging ranks. Unmeasured time is a gap in the lines."""
    means = [point.percent for point in history]
    if all(percent is None for percent in means):
        return None
    times = [_instant(point.start_s) for point in history]
    lines = [_line("Mean of its ranks", times, means, "var(--working)", "solid")]
    lines += [
        _line(f"Rank {rank}", times, [point.ranks[rank] for point in history], "var(--stranded)", dash)
        for rank, dash in zip(lagging, DASHES, strict=False)
    ]
    span = [_instant(2 * history[0].start_s - history[0].end_s), _instant(history[-1].end_s)]
    return figure(
        lines,
        showlegend=True,
        hovermode="x unified",
        xaxis={"type": "date", "hoverformat": "%a %H:%M", "range": span},
        yaxis={"range": [-4, 104], "ticksuffix": "%", "dtick": 25},
    )


def _line(
    name: str, times: list[str], percents: list[float | None], colour: str, dash: str
) -> dict[str, Any]:
    # Markers, because a point between two gaps has no line.
    return {
        "name": name,
        "x": times,
        "y": percents,
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2, "dash": dash},
        "marker": {"size": 4},
        "hovertemplate": "%{y:.0f}%",
    }


def _instant(time_s: int) -> str:
    return instant(datetime.fromtimestamp(time_s, UTC))
