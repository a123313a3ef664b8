from itertools import cycle
from typing import Any

from plotly import graph_objects as go

from apps.console.charts import Figure, figure
from apps.insight.slice_advice import Basis, Outlook
from apps.simulator.advisor import percent

# The two largest sizes are the choice. The smaller ones are drawn faintly, for comparison.
CONTENDERS = ({"color": "var(--stranded)", "width": 3}, {"color": "var(--accent)", "width": 3})
DASHES = ("dot", "dash", "dashdot", "longdash")
LABEL_ROW_PX = 20


def size_name(slice_nodes: int, outlook: Outlook) -> str:
    return f"{'Whole racks' if slice_nodes == max(outlook.curves) else 'Slices'} of {slice_nodes}"


def advisor_chart(outlook: Outlook) -> Figure:
    """Chart usable GPUs against unavailability, with a line for each slice size."""
    dashes = cycle(DASHES)
    lines = [
        go.Scatter(
            name=size_name(size, outlook),
            x=outlook.unavailabilities,
            y=[round(gpus, 1) for gpus in outlook.curves[size]],
            mode="lines",
            line=CONTENDERS[place]
            if place < len(CONTENDERS)
            else {"color": "var(--idle-edge)", "width": 1.25, "dash": next(dashes)},
            zorder=-place,
            hovertemplate="%{y:,.0f} GPUs",
        )
        for place, size in enumerate(sorted(outlook.curves, reverse=True))
    ]
    dots = go.Scatter(
        x=[outlook.advice.unavailability] * len(outlook.advice.sizes[-2:]),
        y=[size.usable_gpus for size in reversed(outlook.advice.sizes[-2:])],
        mode="markers",
        marker={
            "size": 11,
            "color": [line["color"] for line in CONTENDERS],
            "line": {"color": "var(--card)", "width": 2},
        },
        cliponaxis=False,
        showlegend=False,
        hoverinfo="skip",
        zorder=1,
    )
    end = outlook.unavailabilities[-1]
    marks = _marks(outlook)
    return figure(
        [*lines, dots],
        hovermode="x unified",
        margin={"r": 16},
        legend={"x": 0, "xanchor": "left"},
        xaxis={
            "title": {"text": "Nodes down"},
            "range": [0, end],
            "tickformat": ".1~%",
            "hoverformat": ".2%",
        },
        yaxis={"title": {"text": "Usable GPUs", "standoff": 12}, "tickformat": ",.0f"},
        shapes=[
            {
                "type": "line",
                "x0": at,
                "x1": at,
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "layer": "between",
                "line": line,
            }
            for _, at, line in marks
        ],
        annotations=[
            {
                "text": label,
                "x": at,
                "xanchor": "right" if at > end / 2 else "left",
                "xshift": -3 if at > end / 2 else 3,
                "yref": "paper",
                "y": 0,
                "yanchor": "bottom",
                "yshift": 4 + row * LABEL_ROW_PX,
                "showarrow": False,
                "bgcolor": "var(--card)",
                "font": {"color": line["color"]},
            }
            for row, (label, at, line) in enumerate(marks)
        ],
    )


def _marks(outlook: Outlook) -> list[tuple[str, float, dict[str, Any]]]:
    """Return the label, position and style of each vertical line."""
    marks = []
    if (at := outlook.break_even) is not None:
        marks.append((f"Break-even {at:.2%}", at, {"color": "var(--muted)", "width": 1, "dash": "dot"}))
    if (at := outlook.history.unavailability) is not None:
        marks.append((f"<b>This fleet {percent(at)}</b>", at, {"color": "var(--ink)", "width": 1.5}))
    if outlook.basis is not Basis.MEASURED:
        name, at = "What if" if outlook.basis is Basis.GIVEN else "Assumed", outlook.advice.unavailability
        marks.append((f"{name} {percent(at)}", at, {"color": "var(--ink)", "width": 1, "dash": "dash"}))
    return marks
