"""Asking what steering would have gained."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import click

from apps.replays.findings import HEADINGS, Findings, table_of
from rackconsole.cli.remote.command import Failure, RemoteCommand
from rackconsole.cli.terminal import json_option, remark, show, table
from rackconsole.client import Client


@click.command(cls=RemoteCommand)
@click.option("--days", type=int, metavar="N", help="How far back to go. [default: 30]")
@click.option(
    "--movable",
    type=float,
    metavar="SHARE",
    help="The share of observed jobs that could move. [default: 0.8]",
)
@click.option("--id", "replay_id", type=click.IntRange(min=1), metavar="ID", help="A replay started earlier.")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Save it as HTML here.")
@json_option
def replay(
    days: int | None, movable: float | None, replay_id: int | None, report: Path | None, as_json: bool
) -> None:
    """See what steering would have gained on this cluster.

    The server replays the jobs and faults that it has recorded. Ctrl-C leaves the replay running.
    """
    if replay_id and (days, movable) != (None, None):
        raise click.UsageError("--id cannot be given with --days or --movable.")
    client = Client()
    if not replay_id:
        replay_id = client.start_replay(days, movable)["id"]
        remark(f"Started replay {replay_id}.")
    ended = client.wait_for_replay(replay_id, on_progress=lambda share: remark(f"{share:.0%} done"))
    if not ended["findings"]:
        raise Failure(f"replay {replay_id} failed. {ended['error']}")
    show(ended, _in_words(cast(Findings, ended["findings"])), as_json)
    if report:
        try:
            report.write_text(client.replay_report(replay_id), encoding="utf-8")
        except OSError as error:
            raise Failure(f"{report}: {error.strerror}") from None


def _in_words(findings: Findings) -> Iterator[str]:
    yield from table(["", *(f">{heading}" for heading in HEADINGS)], table_of(findings))
    yield from [
        "",
        *(f"- {note}" for note in findings["notes"]),
        "",
        findings["control"],
        findings["sentence"],
    ]
