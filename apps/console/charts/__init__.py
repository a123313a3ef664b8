"""Plotly figures. The page resolves their CSS variables in its own theme, and their times in its own zone."""

from collections.abc import Sequence
from datetime import UTC, datetime
from html import escape
from typing import Any

Figure = dict[str, Any]

_AXIS = {"gridcolor": "var(--line)", "zerolinecolor": "var(--edge)", "automargin": True, "fixedrange": True}
_LAYOUT = {
    "template": {},
    "dragmode": False,
    "uirevision": "kept",
    "margin": {"l": 4, "r": 4, "t": 28, "b": 28},
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": "var(--muted)"},
    "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
    "hoverlabel": {"bgcolor": "var(--card)", "bordercolor": "var(--edge)", "font": {"color": "var(--ink)"}},
    "xaxis": _AXIS | {"showgrid": False},
    "yaxis": _AXIS,
}


def figure(traces: Sequence[Any], **layout: Any) -> Figure:
    """Build a figure, with `layout` merged into ours. A plain dict as a trace skips plotly's slow checks."""
    data = [trace if isinstance(trace, dict) else trace.to_plotly_json() for trace in traces]
    return {"data": data, "layout": _merged(_LAYOUT, layout)}


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {
        name: _merged(base[name], changes[name]) for name in changes if isinstance(base.get(name), dict)
    }
    return base | changes | nested


def text(name: str) -> str:
    """Escape a name for a plotly label. Quotes stay, as plotly does not know `&quot;`."""
    return escape(name, quote=False)


def instant(moment: datetime) -> str:
    """Format a time in UTC, for `x` or an axis's range."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
