"""Commands that take a node or a rack out of service, and return it."""

import sys
from collections.abc import Iterator

import click

from rackconsole.cli.remote.command import Exit, RemoteCommand, act_on_each, agrees
from rackconsole.cli.remote.fleet import names_argument, rack_option, reason_option
from rackconsole.cli.remote.wording import Aliases, racks_in_words, sentence
from rackconsole.cli.terminal import json_option, remark, show
from rackconsole.client import Client, Kind, Node, Preview, Rack

FATES = {
    "fails": "would fail for good",
    "queues": "would stop, and wait in the queue",
    "moves": "would go on in {racks}",
    "ends": "would end meanwhile, at its time limit",
    "stays": "would run on where it is",
    "not_ours": "can be stopped only by its owner",
}


@click.command(cls=RemoteCommand)
@click.argument("name")
@click.option("--rack", "is_rack", is_flag=True, help="The name is a rack, not a node.")
@reason_option
@click.option("--dry-run", is_flag=True, help="Say what would become of each job, and change nothing.")
@click.option("-y", "--yes", is_flag=True, help="Go on without asking.")
@json_option
def fail(name: str, is_rack: bool, reason: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Mark a node or a rack as failed, until it is repaired.

    If that touches any job, it says what would become of each, and asks first.
    """
    client = Client()
    kind: Kind = "rack" if is_rack else "node"
    preview = client.preview_failure(kind, name)
    lines = list(_preview_lines(preview, client.aliases()))
    if dry_run:
        show(preview, lines or ["No job would be stopped."], as_json)
        return
    for line in lines:
        remark(line)
    if lines and not yes and not agrees(f"Mark the {kind} as failed?"):
        remark("Nothing was changed.")
        sys.exit(Exit.NOT_APPLIED)
    target = client.fail(kind, name, reason)
    show(target, [sentence(f"{kind.title()} {name} is marked as failed", target["health_reason"])], as_json)


@click.command(cls=RemoteCommand)
@names_argument
@rack_option
@reason_option
@click.option("--skip-check", is_flag=True, help="Return a node without the policy's check.")
@json_option
def repair(names: tuple[str, ...], are_racks: bool, reason: str, skip_check: bool, as_json: bool) -> None:
    """Return nodes or racks to service.

    If the policy has a node check, a node stays out until it has passed. Holds stay.
    """
    client = Client()
    kind: Kind = "rack" if are_racks else "node"

    def act(name: str) -> tuple[Node | Rack, str]:
        target, subject = client.repair(kind, name, reason, skip_check=skip_check), f"{kind.title()} {name}"
        if target["health"] != "healthy":
            return target, sentence(f"{subject} is still out", target["health_reason"])
        return target, f"{subject} is healthy{', and still has a hold' if target['holds'] else ''}."

    act_on_each(names, act, as_json)


def _preview_lines(preview: Preview, aliases: Aliases) -> Iterator[str]:
    for effect in preview["effects"]:
        fate = FATES[effect["fate"]].format(racks=racks_in_words(effect["racks"], aliases))
        yield f"Job {effect['job']} {fate}{', to make room for another' if effect['makes_room'] else ''}."
    yield from (sentence("Warning", warning) for warning in preview["warnings"])
