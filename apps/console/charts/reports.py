from bisect import bisect_right
from collections import defaultdict
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from plotly import graph_objects as go

from apps.console.charts import Figure, figure, instant, text
from apps.console.wording import MEANINGS, percent
from apps.engine.capacity import GpuClass
from apps.reports.selectors import RackGrid, Report
from apps.reports.usage import Usage

MOST_TICKS = 24


def _marker(fill: str, shape: str = "", ink: str = "var(--card)") -> dict[str, Any]:
    pattern = {"shape": shape, "bgcolor": fill, "fgcolor": ink, "size": 5, "solidity": 0.25}
    return {"color": fill, "line": {"width": 0}} | ({"pattern": pattern} if shape else {})


UNKNOWN = _marker("var(--card)", "x", "var(--idle-edge)")
MARKERS = {
    GpuClass.WORKING: _marker("var(--working)"),
    GpuClass.PLACEABLE: _marker("var(--placeable)"),
    GpuClass.SPARE: _marker("var(--idle)", ".", "var(--idle-edge)"),
    GpuClass.STRANDED: _marker("var(--stranded)"),
    GpuClass.SPLIT: _marker("var(--stranded)", "|"),
    GpuClass.HELD: _marker("var(--held)", "/"),
    GpuClass.FAILED: _marker("var(--failed)"),
    GpuClass.UNKNOWN: UNKNOWN,
}
SHADE_FLOORS = [0, 0.05, 0.2, 0.4, 0.6]
SHADES = {
    "Under 5%": (_marker("var(--idle)"), 1.0),
    "5 to 20%": (_marker("var(--stranded)"), 0.22),
    "20 to 40%": (_marker("var(--stranded)"), 0.45),
    "40 to 60%": (_marker("var(--stranded)"), 0.72),
    "60% or more": (_marker("var(--stranded)"), 1.0),
    "Mostly failed": (_marker("var(--failed)"), 1.0),
    "Unknown": (UNKNOWN, 1.0),
}
"""The marker and the opacity of each shade of the heat map."""


def classes_chart(report: Report) -> Figure:
    """Chart the mean GPUs in each class. In GPU-hours, the unfinished step would look like a drop."""
    steps = [(usage, report.hours_of_step(start)) for start, usage in report.over_time.items()]
    bars = [
        _bars(
            report, name.capitalize(), MARKERS[name], [it.hours[name] / hours for it, hours in steps], "GPUs"
        )
        for name in MEANINGS
    ]
    return _stacked(report, bars)


def losses_chart(report: Report) -> Figure:
    steps, unit = report.over_time.values(), "GPU-hours"
    restarts = _bars(report, "Restarts", _marker("var(--working)"), [usage.restart for usage in steps], unit)
    lost = _bars(report, "Lost work", _marker("var(--failed)"), [usage.lost for usage in steps], unit)
    return _stacked(report, [restarts, lost])


def heat_map(grid: RackGrid) -> Figure:
    """Chart fragmentation by rack and time, as bars: our security policy refuses a Heatmap's data: image."""
    rows = {rack.id: (row, text(str(rack))) for row, rack in enumerate(grid.racks)}
    cells: defaultdict[str, list[tuple[str, float, str]]] = defaultdict(list)
    for (rack_id, start), usage in grid.cells.items():
        row, name = rows[rack_id]
        cells[_shade(usage)].append((_middle(start, grid.step_s), row - 0.5, _hover(name, usage)))
    height = 0.9 if len(rows) <= 100 else 1
    traces = [
        go.Bar(
            name=shade,
            opacity=opacity,
            marker=marker,
            width=grid.step_s * 1000,
            hovertemplate="%{hovertext}<br>%{x}<extra></extra>",
        )
        for shade, (marker, opacity) in SHADES.items()
        if cells[shade]
    ]
    ticks = list(rows.values())[:: ceil(len(rows) / MOST_TICKS) or 1]
    drawn = figure(
        traces,
        barmode="overlay",
        hovermode="closest",
        showlegend=True,
        xaxis={"type": "date", "hoverformat": "%b %-d, %H:%M"},
        yaxis={
            "range": [len(rows) - 0.5, -0.5],
            "tickvals": [row for row, _ in ticks],
            "ticktext": [text(_short(str(grid.racks[row]))) for row, _ in ticks],
            "showgrid": False,
            "zeroline": False,
        },
    )
    for trace in drawn["data"]:  # Added afterwards, as plotly would check each of thousands of values.
        trace["x"], trace["base"], trace["hovertext"] = zip(*cells[trace["name"]], strict=True)
        trace["y"] = [height] * len(trace["x"])
    return drawn


def _bars(report: Report, name: str, marker: dict[str, Any], amounts: list[float], unit: str) -> go.Bar:
    return go.Bar(
        name=name,
        x=[_middle(start, report.period.step_s) for start in report.over_time],
        y=[round(amount, 2) for amount in amounts],
        width=report.period.step_s * 880,
        marker=marker,
        hovertemplate=f"%{{y:,.1f}} {unit}",
    )


def _stacked(report: Report, bars: list[go.Bar]) -> Figure:
    # A young history fills the chart, but a bar or two should not.
    step = timedelta(seconds=report.period.step_s)
    end = max(report.over_time, default=report.until) + step
    start = min([*report.over_time, end - 12 * step])
    return figure(
        [bar for bar in bars if any(bar.y)],
        barmode="stack",
        hovermode="x unified",
        showlegend=True,
        legend={"traceorder": "normal"},
        xaxis={"type": "date", "range": [instant(start), instant(end)], "hoverformat": "%b %-d, %H:%M"},
        yaxis={"tickformat": ",~r"},
    )


def _middle(start: datetime, step_s: int) -> str:
    return instant(start + timedelta(seconds=step_s / 2))


def _shade(usage: Usage) -> str:
    if not usage.is_known:
        return "Unknown"
    if usage.failed_share >= 0.5:
        return "Mostly failed"
    return list(SHADES)[bisect_right(SHADE_FLOORS, usage.fragmentation) - 1]


def _hover(name: str, usage: Usage) -> str:
    if not usage.is_known:
        return f"<b>{name}</b><br>Unknown"
    fragmentation, usable = percent(usage.fragmentation), percent(usage.usable_ratio)
    return f"<b>{name}</b><br>{fragmentation} fragmentation<br>{usable} usable"


def _short(name: str) -> str:
    return name if len(name) <= 16 else f"{name[:7]}…{name[-8:]}"
