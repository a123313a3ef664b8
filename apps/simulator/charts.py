from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from plotly import graph_objects as go

from apps.engine.sizing import power_of_two_within
from apps.simulator.comparison import Result
from apps.simulator.scenario import Scenario
from apps.simulator.scoring import Span, kept_work, outages, waits_of
from apps.simulator.summary import duration
from apps.words import count

STEPS = 120
WAIT_TICKS = {
    10: "≤ 10 s",
    60: "1 min",
    600: "10 min",
    3600: "1 h",
    21_600: "6 h",
    86_400: "1 day",
    604_800: "7 days",
}
MUTED, LINE = "#5a6675", "#e5e8ed"
# Each policy's colour, and its dashes for those who cannot tell the colours apart.
STYLES = {"rackconsole": ("#2b5c9a", "solid"), "block": ("#e69f00", "dash"), "blind": ("#9aa6b5", "dot")}


def waits_by_size(scenario: Scenario, results: Sequence[Result]) -> go.Figure:
    """Chart mean wait by job size, on a log scale so that one slow policy does not flatten the rest."""
    figure = _figure(x_title="Job size in nodes", y_title="Mean wait, log scale")
    for result in results:
        waits: defaultdict[int, list[int]] = defaultdict(list)
        nodes: defaultdict[int, set[int]] = defaultdict(set)
        for job, wait_s in waits_of(scenario, result.runs):
            waits[power_of_two_within(job.nodes)].append(wait_s)
            nodes[power_of_two_within(job.nodes)].add(job.nodes)
        groups = sorted(waits)
        colour, dash = STYLES[result.policy]
        figure.add_scatter(
            name=result.policy,
            x=[_range(nodes[group]) for group in groups],
            y=[max(min(WAIT_TICKS), fmean(waits[group])) for group in groups],
            hovertext=[f"{duration(fmean(waits[g]))} over {count(len(waits[g]), 'job')}" for g in groups],
            hoverinfo="name+text",
            mode="lines+markers",
            line={"color": colour, "dash": dash},
        )
    figure.update_yaxes(type="log", tickvals=list(WAIT_TICKS), ticktext=list(WAIT_TICKS.values()))
    return figure.update_xaxes(type="category")


def goodput_over_time(scenario: Scenario, results: Sequence[Result]) -> go.Figure:
    figure = _figure(x_title="Day", y_title="Share of installed nodes")
    days = [round((step + 0.5) * scenario.horizon_s / STEPS / 86_400, 4) for step in range(STEPS)]
    for result in results:
        colour, dash = STYLES[result.policy]
        shares = _shares(scenario, kept_work(scenario, result.runs))
        figure.add_scatter(name=result.policy, x=days, y=shares, line={"color": colour, "dash": dash})
    healthy = [1 - share for share in _shares(scenario, outages(scenario))]
    figure.add_scatter(name="healthy", x=days, y=healthy, line={"color": MUTED, "width": 1})
    if scenario.warmup_s:
        figure.add_vrect(
            0,
            scenario.warmup_s / 86_400,
            fillcolor="#f5f6f8",
            line_width=0,
            layer="below",
            annotation_text="warm-up",
            annotation_position="bottom right",
        )
    return figure.update_yaxes(range=[0, 1.03], tickformat=".0%", hoverformat=".1%")


def _shares(scenario: Scenario, spans: Iterable[Span]) -> list[float]:
    """The share of the fleet that the spans cover in each step of time."""
    step_s = scenario.horizon_s / STEPS
    node_s = [0.0] * STEPS
    for span in spans:
        for step in range(int(span.from_s / step_s), min(STEPS, int(span.to_s / step_s) + 1)):
            node_s[step] += span.node_s_within(step * step_s, (step + 1) * step_s)
    return [round(each / step_s / sum(scenario.rack_sizes), 4) for each in node_s]


def _range(sizes: set[int]) -> str:
    return f"{min(sizes)}–{max(sizes)}" if len(sizes) > 1 else str(min(sizes))


def _figure(x_title: str, y_title: str) -> go.Figure:
    layout = go.Layout(
        template={},
        height=320,
        margin={"l": 72, "r": 8, "t": 32, "b": 44},
        font={"family": "system-ui, sans-serif", "size": 12, "color": MUTED},
        showlegend=True,
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        hovermode="x unified",
        xaxis={"title": x_title, "showgrid": False, "zeroline": False},
        yaxis={"title": y_title, "gridcolor": LINE, "zerolinecolor": MUTED, "rangemode": "nonnegative"},
    )
    return go.Figure(layout=layout)
