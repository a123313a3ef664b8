"""Play a scenario against scheduling policies, with no server and no database."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from apps.formats.errors import FormatError
from apps.simulator.generate import DEFAULT_LOAD, Kind, generate
from apps.simulator.scenario import Scenario
from rackconsole.cli.options import OneLineErrors, Share

if TYPE_CHECKING:
    from apps.simulator.comparison import Result

POLICY_NAMES = ("rackconsole", "block", "blind")
PATH = click.Path(path_type=Path, readable=False)
# About two million jobs, all of which are kept in memory.
MOST_BUSY_RACK_DAYS = 150_000


@dataclass(frozen=True)
class Source:
    """The options that say where the scenario comes from."""

    folder: Path | None
    kind: str | None
    racks: int
    days: int
    load: float
    seed: int
    history: Path | None
    fleet: Path | None
    movable: float
    day_first: bool | None


@click.command(cls=OneLineErrors, context_settings={"show_default": True})
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@click.option("--policy", "policies", type=click.Choice(POLICY_NAMES), multiple=True, help="Repeatable.")
@click.option("--compare", is_flag=True, help="Run every policy, side by side.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option("--schedule", type=PATH, metavar="FILE", help="Write one policy's runs as CSV.")
@click.option("--report", type=PATH, metavar="FILE", help="Write a page of charts as HTML.")
@click.option("--save", type=PATH, metavar="DIR", help="Write the scenario as a folder.")
@click.option("--generate", "kind", type=click.Choice(list(map(str, Kind))), help="Invent a scenario.")
@click.option("--racks", type=click.IntRange(1, 5000), default=16, help="Of a generated fleet.")
@click.option("--days", type=click.IntRange(1, 3650), default=14, help="Of a generated scenario.")
@click.option("--load", type=Share(most=2), default=DEFAULT_LOAD, help="Node-time that mixed jobs ask for.")
@click.option("--seed", type=int, default=0, help="For a generated scenario, or a history's movable jobs.")
@click.option("--history", type=PATH, metavar="FILE", help="Replay a site's jobs, from sacct or a CSV.")
@click.option("--fleet", type=PATH, metavar="FILE", help="The fleet to replay them on.")
@click.option("--movable", type=Share(), default=0.8, help="Of a history's jobs that do not say.")
@click.option("--day-first/--month-first", default=None, help="How to read a history's 01/02/2030.")
def simulate(
    policies: tuple[str, ...],
    compare: bool,
    as_json: bool,
    schedule: Path | None,
    report: Path | None,
    save: Path | None,
    **options: Any,
) -> None:
    """Play a scenario in virtual time, and score it.

    The scenario is the folder DIR, a generated one or a site's history. The policy is rackconsole unless you
    name others. With no arguments, it compares all policies on a small mixed scenario.
    """
    from apps.simulator import reading, summary, writing

    source = Source(**options)
    _refuse_unused_options(source)
    is_tour = not (source.folder or source.kind or source.history or policies or schedule or as_json)
    policies = tuple(dict.fromkeys(policies + POLICY_NAMES if compare or is_tour else policies))
    if schedule and len(policies) > 1:
        raise click.ClickException("--schedule writes the runs of one policy, but several were asked for.")
    inputs = [folder / name for folder in (source.folder, save) if folder for name in reading.FILES]
    _refuse_overwriting(outputs=[schedule, report], inputs=[*inputs, source.history, source.fleet])

    scenario, notes = _load(source)
    if save:
        with _blaming(save):
            writing.write_scenario(scenario, save)
    for output in filter(None, [schedule, report]):
        _check_writable(output)
    for note in notes:
        click.echo(note, err=True)

    results = [_play(scenario, policy) for policy in policies or POLICY_NAMES[:1]]
    if schedule:
        _write(schedule, writing.schedule_csv(results[0].runs))
    if report:
        from apps.simulator.report import as_html

        _write(report, as_html(scenario, results, notes))
    if as_json:
        click.echo(json.dumps(summary.as_data(scenario, results), indent=2))
    else:
        click.echo(summary.as_table(scenario, results))


def _refuse_unused_options(source: Source) -> None:
    if sum(map(bool, [source.folder, source.kind, source.history])) > 1:
        raise click.ClickException("Give only one of DIR, --generate and --history.")
    if source.history and not source.fleet:
        raise click.ClickException("--history needs --fleet, the fleet to replay it on.")
    is_generated = not (source.folder or source.history)
    for names, are_used, needed in (
        (["racks", "days"], is_generated, "--generate"),
        (["load"], is_generated and source.kind in (None, Kind.MIXED), "--generate mixed"),
        (["seed"], not source.folder, "--generate or --history"),
        (["fleet", "movable", "day_first"], bool(source.history), "--history"),
    ):
        for name in names:
            if not are_used and _was_given(name):
                raise click.ClickException(f"--{name.replace('_', '-')} applies only with {needed}.")


def _was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def _load(source: Source) -> tuple[Scenario, list[str]]:
    """Return the scenario, and notes on what was assumed in making it."""
    from apps.simulator.reading import read_scenario

    if source.history and source.fleet:
        return _replay(source.history, source.fleet, source)
    if not source.folder:
        return _generate(source), []
    try:
        scenario = read_scenario(source.folder)
    except FormatError as error:
        raise click.ClickException(str(error)) from None
    return replace(scenario, name=click.format_filename(scenario.name)), []


def _generate(source: Source) -> Scenario:
    kind = Kind(source.kind or Kind.MIXED)
    if kind is Kind.MIXED and not source.load:
        raise click.ClickException("--load must be above 0.")
    if kind is Kind.MIXED and source.racks * source.days * source.load > MOST_BUSY_RACK_DAYS:
        raise click.ClickException("That would be millions of jobs. Ask for fewer --racks or --days.")
    return generate(kind, racks=source.racks, days=source.days, load=source.load, seed=source.seed)


def _replay(history: Path, fleet: Path, source: Source) -> tuple[Scenario, list[str]]:
    from apps.clusters.fleet_file import MAX_FILE_BYTES as MAX_FLEET_BYTES
    from apps.clusters.fleet_file import read_fleet
    from apps.formats.history.reading import MAX_FILE_BYTES as MAX_HISTORY_BYTES
    from apps.simulator.history import scenario_from_history

    with _blaming(fleet):
        inventory = read_fleet(_read(fleet, MAX_FLEET_BYTES))
    with _blaming(history):
        replay = scenario_from_history(
            _read(history, MAX_HISTORY_BYTES),
            inventory,
            name=click.format_filename(history.stem),
            movable_share=source.movable,
            seed=source.seed,
            day_first=source.day_first,
        )
    return replay.scenario, replay.notes


def _play(scenario: Scenario, policy: str) -> "Result":
    from apps.simulator.comparison import play

    with click.progressbar(
        length=scenario.horizon_s, label=f"{policy:<11}", file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        return play(scenario, policy, lambda now_s: bar.update(now_s - bar.pos))


def _refuse_overwriting(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    taken = {os.path.realpath(path) for path in inputs if path}
    for output in filter(None, outputs):
        if os.path.realpath(output) in taken:
            raise click.ClickException(f"{output}: This run already uses that file; choose another name.")
        taken.add(os.path.realpath(output))


def _check_writable(path: Path) -> None:
    """Fail now if the file cannot be written. It is left as it is, in case the run is interrupted."""
    with _blaming(path):
        if not os.path.lexists(path):
            path.touch()
            path.unlink()
        elif not path.is_fifo():  # Closing a pipe would tell its reader that all was written.
            path.open("ab").close()


def _read(path: Path, most_bytes: int) -> bytes:
    """Read a file to one byte past the limit, so that the parser can tell that it is too large."""
    with path.open("rb") as stream:
        return stream.read(most_bytes + 1)


def _write(path: Path, text: str) -> None:
    with _blaming(path):
        path.write_bytes(text.encode())


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise click.ClickException(f"{error.filename or path}: {error.strerror}") from None
    except FormatError as error:
        raise click.ClickException(f"{path}: {error}") from None
