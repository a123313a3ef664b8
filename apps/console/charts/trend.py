from datetime import timedelta

from apps.console.charts import Figure, figure, instant
from apps.reports.trend import trend

LINES = {"usable_ratio": ("Usable", "var(--working)"), "fragmentation": ("Fragmentation", "var(--stranded)")}
FEW_POINTS = 12


def trend_chart(rack_id: int | None = None, gpu_type: str = "") -> Figure | None:
    """Chart the last 24 hours of the fleet, a GPU type or a rack. Unsampled time is a gap in the lines."""
    points = trend(rack_id, gpu_type)
    known = sum(point.usable_ratio is not None for point in points)
    if not known:
        return None
    lines = [
        dict(
            name=name,
            x=[instant(point.at) for point in points],
            y=[getattr(point, field) for point in points],
            mode="lines+markers" if known < FEW_POINTS else "lines",
            line={"color": colour, "width": 2},
            hovertemplate="%{y:.1%}",
        )
        for field, (name, colour) in LINES.items()
    ]
    last = points[-1].at
    span = [instant(min(points[0].at, last - timedelta(hours=2))), instant(last + timedelta(minutes=10))]
    return figure(
        lines,
        hovermode="x unified",
        xaxis={"type": "date", "hoverformat": "%a %H:%M", "range": span},
        yaxis={"range": [-0.02, 1.04], "tickformat": ".0%", "dtick": 0.25},
    )
