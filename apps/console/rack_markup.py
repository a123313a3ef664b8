"""A large fleet's blocks and table rows as HTML. Templates are too slow for hundreds of them."""

from html import escape

from django.utils.safestring import mark_safe
from django.utils.text import capfirst

from apps.console.activity_map import RackActivity
from apps.console.rack_map import Tile
from apps.console.rack_table import Table
from apps.engine.capacity import GpuClass
from apps.words import count


def rack_blocks(tiles: list[Tile], slice_nodes: int) -> str:
    return mark_safe("".join(_block(tile, slice_nodes) for tile in tiles))


def rack_rows(table: Table, slice_nodes: int) -> str:
    return mark_safe("".join(_row(tile, table.traits, slice_nodes) for tile in table.rows))


def _block(tile: Tile, slice_nodes: int) -> str:
    words, bar, ratios = _activity(tile.activity) if tile.activity else _capacity(tile)
    title = f"{escape(tile.name)}: {words}"
    mark = '<i class="mark failed"></i>' if tile.has_failure else ""
    if tile.marks:
        title += "".join(f", {escape(it.words)}" for it in tile.marks)
        mark += f'<i class="mark {tile.marks[0].shape}"></i>'
    return (
        f'<a id="tile-{tile.id}" class="tile {_dimmed(tile)}" {_href(tile, slice_nodes)} title="{title}">'
        f'<span class="name"><span>{escape(tile.label)}</span>{mark}</span>{bar}'
        f'<span class="ratios">{ratios}</span></a>'
    )


def _capacity(tile: Tile) -> tuple[str, str, str]:
    """Return a block's words, bar and two figures."""
    ratios = f'<b>{tile.usable:.0f}</b><b class="{_warm(tile)}">{tile.fragmentation:.0f}</b>'
    return f"{tile.usable:.0f}% usable, {tile.fragmentation:.0f}% fragmentation", tile.bar, ratios


def _activity(it: RackActivity) -> tuple[str, str, str]:
    if it.percent is None:
        return "no job's GPU was measured", it.bar, "<b>&ndash;</b><b>&ndash;</b>"
    ratios = f'<b>{it.percent:.0f}</b><b class="{"warm" if it.idle_gpus else ""}">{it.idle_gpus}</b>'
    return f"{it.percent:.0f}% active, {count(it.idle_gpus, 'GPU')} allocated but idle", it.bar, ratios


def _row(tile: Tile, traits: list[str], slice_nodes: int) -> str:
    figures = tile.figures
    about = "".join(f'<td><span class="clip">{escape(getattr(tile, name))}</span></td>' for name in traits)
    marks = "".join(
        f'<small class="kept-for"><i class="mark {it.shape}"></i>'
        f'<span class="clip">{escape(capfirst(it.words))}</span></small>'
        for it in tile.marks
    )
    return (
        f'<tr class="{_dimmed(tile)}">'
        f'<td><a id="row-{tile.id}" class="clip" {_href(tile, slice_nodes)}>{escape(tile.name)}</a>'
        f"{marks}</td>"
        f'{about}<td class="number">{tile.usable:.1f}%</td>'
        f'<td class="number {_warm(tile)}">{tile.fragmentation:.1f}%</td>'
        f'<td class="number">{figures.idle_nodes}</td>'
        f'<td class="number">{figures.slices}</td>'
        f'<td class="number {"alarm" if tile.has_failure else ""}">{figures.gpus[GpuClass.FAILED]}</td>'
        f'<td class="wide">{tile.bar}</td></tr>'
    )


def _href(tile: Tile, slice_nodes: int) -> str:
    return f'href="{tile.url}?slice={slice_nodes:d}"'


def _dimmed(tile: Tile) -> str:
    return "dimmed" if tile.is_dimmed else ""


def _warm(tile: Tile) -> str:
    return "warm" if tile.fragmentation else ""
