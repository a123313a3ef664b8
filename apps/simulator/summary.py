"""Results in words, for the terminal and the report alike."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib.resources import files
from typing import NamedTuple

from apps.simulator.comparison import Result
from apps.simulator.scenario import Scenario
from apps.simulator.scoring import BIG_JOB_NODES
from apps.words import count


def duration(seconds: float) -> str:
    for unit, unit_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds:.0f} s"


_share = "{:.2%}".format
_number = "{:,}".format


class Row(NamedTuple):
    figure: str
    label: str
    show: Callable[[float], str]
    meaning: str

    def cells(self, results: Sequence[Result]) -> list[str]:
        return [self.show(getattr(result.figures, self.figure)) for result in results]


ROWS = (
    Row("goodput", "Goodput", _share, "Work done and never lost, over installed node-time"),
    Row("guaranteed_goodput", "Guaranteed goodput", _share, "The same, without preemptible jobs"),
    Row("healthy", "Healthy", _share, "Node-time that was not down: the ceiling on goodput"),
    Row("wait_s", "Mean wait", duration, "Time not running, plus the cost of each stop; weighted by nodes"),
    Row("big_wait_p95_s", "Big jobs' wait, p95", duration, f"Jobs of {BIG_JOB_NODES} nodes or more"),
    Row("small_wait_p95_s", "Small jobs' wait, p95", duration, f"Jobs of under {BIG_JOB_NODES} nodes"),
    Row("worst_wait_s", "Worst wait", duration, "The longest that any guaranteed job waited"),
    Row("recovery_s", "Mean recovery", duration, "From a failure to the next run; noisy if there are few"),
    Row("finished", "Jobs finished", _number, "Jobs that completed their work"),
    Row("failures", "Failures", _number, "Runs that lost a node"),
    Row("moves", "Moves", _number, "Times that a guaranteed job was told to save and stop"),
    Row("most_moves_of_a_job", "Most moves of a job", _number, "How often the unluckiest job was moved"),
    Row("preemptions", "Preemptions", _number, "Times that a preemptible job gave way"),
    Row("spilled_runs", "Spilled runs", _number, "Runs slowed by a slice that spanned racks"),
)


def report_style() -> str:
    return files(__package__).joinpath("report.css").read_text(encoding="utf-8")


def describe(scenario: Scenario) -> str:
    return (
        f"{count(len(scenario.rack_sizes), 'rack')}, {count(sum(scenario.rack_sizes), 'node')}, "
        f"{count(len(scenario.jobs), 'job')} and {count(len(scenario.faults), 'fault')} "
        f"over {duration(scenario.horizon_s)}"
    )


def as_table(scenario: Scenario, results: Sequence[Result]) -> str:
    lines = [["", *(result.policy for result in results)], *([r.label, *r.cells(results)] for r in ROWS)]
    label_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    table = [
        "   ".join([label.ljust(label_width), *map(str.rjust, cells, widths)]) for label, *cells in lines
    ]
    return "\n".join([f"Simulated {scenario.name}: {describe(scenario)}", "", *table])


def as_data(scenario: Scenario, results: Sequence[Result]) -> dict[str, object]:
    """Return results for JSON: one policy's at the top level, or several under `policies` by name."""
    if len(results) == 1:
        return {"scenario": scenario.name, "policy": results[0].policy, **asdict(results[0].figures)}
    return {"scenario": scenario.name, "policies": {each.policy: asdict(each.figures) for each in results}}
