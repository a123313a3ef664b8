from math import ceil
from typing import Any

from apps.console.charts import Figure, figure, text
from apps.console.rack_map import Tile
from apps.console.wording import percent
from apps.engine.capacity import GpuClass

MOST_TICKS = 24

# Each class's side of the axis, fill and edge.
SERIES = {
    GpuClass.WORKING: (1, "var(--working)", "var(--working)"),
    GpuClass.PLACEABLE: (1, "var(--idle)", "var(--idle-edge)"),
    GpuClass.STRANDED: (-1, "var(--stranded)", "var(--stranded)"),
    GpuClass.SPLIT: (-1, "var(--stranded-edge)", "var(--stranded-edge)"),
}


def racks_chart(tiles: list[Tile]) -> Figure:
    """Chart a bar for each rack: its usable ratio above the axis, and its fragmentation below."""
    places = list(range(len(tiles)))
    hovers = [_hover(tile) for tile in tiles]
    bars = [
        dict(
            type="bar",
            name=name.capitalize(),
            x=places,
            # An empty part would still draw its edge, so it is left out.
            y=[round(side * tile.figures.gpus[name] / tile.figures.installed, 4) or None for tile in tiles],
            marker={"color": fill, "line": {"color": edge, "width": 1 if len(tiles) <= 100 else 0.4}},
            width=min(0.62, 0.06 * len(tiles)),
            hovertext=hovers,
            hoverinfo="text",
        )
        for name, (side, fill, edge) in SERIES.items()
        if any(tile.figures.gpus[name] for tile in tiles)
    ]
    return figure(bars, **_layout(tiles))


def _layout(tiles: list[Tile]) -> dict[str, Any]:
    ticks = list(range(0, len(tiles), ceil(len(tiles) / MOST_TICKS)))
    shares = [-1, -0.5, 0, 0.5, 1]
    side_title = {"xref": "paper", "x": 0, "xshift": -58, "textangle": -90, "showarrow": False}
    return dict(
        barmode="relative",
        margin={"l": 64},
        annotations=[
            side_title | {"text": "Usable", "y": 0.5},
            side_title | {"text": "Fragmentation", "y": -0.5},
        ],
        xaxis={
            "zeroline": False,
            "tickvals": ticks,
            "ticktext": [text(tiles[place].label) for place in ticks],
            "range": [-0.5, len(tiles) - 0.5],
        },
        yaxis={
            "range": [-1.04, 1.04],
            "tickvals": shares,
            "ticktext": [percent(abs(share)) for share in shares],
            "zerolinecolor": "var(--muted)",
        },
    )


def _hover(tile: Tile) -> str:
    return f"<b>{text(tile.name)}</b><br>{tile.usable:.1f}% usable<br>{tile.fragmentation:.1f}% fragmentation"
