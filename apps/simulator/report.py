"""Results as one HTML file that needs no network."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

from plotly import graph_objects as go
from plotly.offline import get_plotlyjs

from apps.simulator import charts
from apps.simulator.comparison import Result
from apps.simulator.scenario import Scenario
from apps.simulator.scoring import waits_of
from apps.simulator.summary import ROWS, Row, describe, duration, report_style

HEADLINES = ("goodput", "wait_s", "recovery_s")
NO_WAITS = '<p class="muted">No guaranteed job was submitted after the warm-up, so no waits are counted.</p>'


def as_html(scenario: Scenario, results: Sequence[Result], notes: Sequence[str] = ()) -> str:
    """Render the report. `notes` say what was assumed in making the scenario."""
    page = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    has_waits = bool(waits_of(scenario, results[0].runs))
    return page.substitute(
        name=escape(scenario.name),
        description=describe(scenario),
        style=report_style(),
        plotly=get_plotlyjs(),
        headlines="".join(_headline(row, results) for row in ROWS if row.figure in HEADLINES),
        waits=_chart("waits", charts.waits_by_size(scenario, results)) if has_waits else NO_WAITS,
        goodput=_chart("goodput", charts.goodput_over_time(scenario, results)),
        policies="".join(f'<th scope="col">{result.policy}</th>' for result in results),
        rows="\n".join(_row(row, results) for row in ROWS),
        warmup=duration(scenario.warmup_s),
        startup=duration(scenario.startup_s),
        save=duration(scenario.save_s),
        spill_speed=f"{scenario.spill_speed:.0%}",
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
    )


def _headline(row: Row, results: Sequence[Result]) -> str:
    values = [getattr(result.figures, row.figure) for result in results]
    full = max(1, *values)
    bars = "".join(
        f"<span>{result.policy}</span>"
        f'<i style="width: {value / full:.1%}; background: {charts.STYLES[result.policy][0]}"></i>'
        f"<b>{row.show(value)}</b>"
        for result, value in zip(results, values, strict=True)
    )
    return (
        f'<section><h2>{row.label}</h2><div class="bars">{bars}</div><small>{row.meaning}</small></section>'
    )


def _row(row: Row, results: Sequence[Result]) -> str:
    cells = "".join(f"<td>{cell}</td>" for cell in row.cells(results))
    return f'<tr><th scope="row">{row.label}</th>{cells}<td class="meaning">{row.meaning}</td></tr>'


def _chart(name: str, figure: go.Figure) -> str:
    config = {"displayModeBar": False, "responsive": True}
    return str(figure.to_html(full_html=False, include_plotlyjs=False, div_id=name, config=config))
