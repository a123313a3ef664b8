"""Commands about racks and nodes."""

from collections.abc import Iterator
from datetime import UTC, datetime

import click

from apps.words import count, listing
from rackconsole.cli.options import Moment
from rackconsole.cli.remote.command import Failure, RemoteCommand, act_on_each, read_file
from rackconsole.cli.remote.wording import sentence
from rackconsole.cli.terminal import json_option, local_time, show, table
from rackconsole.client import (
    Client,
    ClientError,
    Cluster,
    Figures,
    Fleet,
    FleetChanges,
    Hold,
    Kind,
    Node,
    Rack,
)

names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)
rack_option = click.option("--rack", "are_racks", is_flag=True, help="The names are racks, not nodes.")
reason_option = click.option("--reason", default="", help="Kept in the audit log.")


@click.command(cls=RemoteCommand)
@click.option("--slice", "slice_nodes", type=click.IntRange(min=1), metavar="N", help="Nodes in a slice.")
@click.option("--gpu-type", metavar="TYPE", help="Only the racks of this type.")
@json_option
def racks(slice_nodes: int | None, gpu_type: str | None, as_json: bool) -> None:
    """Show each rack's usable GPUs and fragmentation."""
    client = Client()
    found = list(client.racks(slice_nodes, gpu_type=gpu_type))
    if as_json:
        show(found, [], as_json)
        return
    fleet = client.fleet(slice_nodes, gpu_type=gpu_type)
    show(found, _rack_lines(found, fleet) if fleet["nodes"] else [_why_no_racks(client.cluster())], as_json)


@click.command("alias", cls=RemoteCommand)
@click.argument("rack")
@click.argument("alias", required=False)
@click.option("--clear", is_flag=True, help="Take its alias away.")
@json_option
def set_alias(rack: str, alias: str | None, clear: bool, as_json: bool) -> None:
    """Give a rack the name that people use."""
    if bool(alias) == clear:
        raise click.UsageError("Give either an alias or --clear.")
    found = Client().set_alias(rack, alias or "")
    outcome = f"is now called {found['alias']}" if found["alias"] else "has no alias"
    show(found, [f"Rack {found['name']} {outcome}."], as_json)


@click.command("import", cls=RemoteCommand)
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="List the changes, and make none.")
@click.option("--gpus-per-node", type=int, help="[default: the file's, else the fleet's, else 4]")
@json_option
def import_fleet(file: str, dry_run: bool, gpus_per_node: int | None, as_json: bool) -> None:
    """Make the fleet what a file describes.

    The format is detected, and `-` is standard input. Nodes that the file leaves out are retired.
    """
    from apps.clusters.fleet_file import MAX_FILE_BYTES

    data = read_file(file, MAX_FILE_BYTES)
    if len(data) > MAX_FILE_BYTES:
        raise Failure(f"{file}: the file is larger than {MAX_FILE_BYTES // 2**20} MiB")
    try:
        changes = Client().import_fleet(data, dry_run=dry_run, gpus_per_node=gpus_per_node)
    except ClientError as error:
        if problems := error.errors.get("file"):
            raise Failure(f"{file}: {problems[0]}") from None
        raise
    show(changes, _change_lines(changes), as_json)


@click.command(cls=RemoteCommand)
@names_argument
@rack_option
@reason_option
@click.option("--team", help="Reserve them for this team.")
@click.option("--starts-at", type=Moment(), help="Without --team, a maintenance window. [default: now]")
@click.option("--ends-at", type=Moment(), help="[default: when it is released]")
@json_option
def hold(
    names: tuple[str, ...],
    are_racks: bool,
    reason: str,
    team: str | None,
    starts_at: datetime | None,
    ends_at: datetime | None,
    as_json: bool,
) -> None:
    """Keep new work off nodes or racks, or reserve them for a team.

    Times are written as 2030-01-31T09:00, and are local unless they name an offset.
    """
    client = Client()
    kind: Kind = "rack" if are_racks else "node"

    def act(name: str) -> tuple[Hold, str]:
        made = client.hold(kind, name, reason, starts_at=starts_at, ends_at=ends_at, team=team)
        end = f" until {local_time(made['ends_at'])}" if made["ends_at"] else ""
        line = f"{kind.title()} {name} is {_held_or_reserved(made)}{end} (hold {made['id']})."
        if leaving := made.get("movable"):
            line += f" Other teams' movable jobs will leave: {', '.join(map(str, leaving))}."
        if staying := made.get("unmovable"):
            line += f" Other teams' unmovable jobs will stay: {', '.join(map(str, staying))}."
        return made, line + "".join(f" Warning: {warning}." for warning in made.get("warnings", []))

    act_on_each(names, act, as_json)


@click.command(cls=RemoteCommand)
@names_argument
@rack_option
@reason_option
@click.option("--id", "hold_id", type=int, help="Lift this hold, whoever made it.")
@json_option
def release(names: tuple[str, ...], are_racks: bool, reason: str, hold_id: int | None, as_json: bool) -> None:
    """Lift your holds on nodes or racks."""
    client = Client()
    kind: Kind = "rack" if are_racks else "node"

    def act(name: str) -> tuple[Node | Rack, str]:
        target = client.release(kind, name, reason, hold_id=hold_id)
        others = listing([f"{other['owner']} (hold {other['id']})" for other in target["holds"]])
        return target, f"{kind.title()} {name} is {f'still held by {others}' if others else 'released'}."

    act_on_each(names, act, as_json)


def _held_or_reserved(hold: Hold) -> str:
    what = f"reserved for {hold['team']}" if hold["team"] else "held"
    is_to_come = datetime.fromisoformat(hold["starts_at"]) > datetime.now(UTC)
    return f"{what} from {local_time(hold['starts_at'])}" if is_to_come else what


def _state(rack: Rack) -> str:
    return ", ".join([rack["health"], *sorted({_held_or_reserved(hold) for hold in rack["holds"]})])


def _why_no_racks(cluster: Cluster) -> str:
    if cluster["backend"] == "local":
        return "There are no racks yet. `rackconsole import FILE` adds them."
    name = cluster["backend"].capitalize()
    if cluster["seen_at"] and not cluster["problem"]:
        return f"{name} has no NVLink racks. They appear by themselves once it has some."
    waiting = sentence(f"Waiting to hear from {name}", cluster["problem"])
    return f"{waiting} Racks appear by themselves once it answers."


def _rack_lines(found: list[Rack], fleet: Fleet) -> Iterator[str]:
    classes = [name for name, gpus in fleet["gpus"].items() if gpus]

    def cells(nodes: int, figures: Figures) -> list[str]:
        return [
            *(f"{nodes:,}", f"{figures['idle_nodes']:,}"),
            *(f"{figures['usable_ratio']:.1%}", f"{figures['fragmentation']:.1%}"),
            *(f"{figures['gpus'][name]:,}" for name in classes),
        ]

    traits = {}
    if len(fleet["gpu_types"]) > 1:
        traits["TYPE"] = [rack["gpu_type"] or "-" for rack in found]
    if any(rack["spine"] for rack in found):
        traits["SPINE"] = [rack["spine"] or "-" for rack in found]
    headings = ["RACK", *traits, "HEALTH", ">NODES", ">IDLE", ">USABLE", ">FRAGMENTATION"]
    rows = [
        [
            rack["alias"] or rack["name"],
            *(column[row] for column in traits.values()),
            _state(rack),
            *cells(rack["nodes"], rack),
        ]
        for row, rack in enumerate(found)
    ]
    if (rackless := fleet["in_no_rack"])["nodes"]:
        rows.append(["(in no rack)", *["-"] * len(traits), "-", *cells(rackless["nodes"], rackless)])
    rows.append(["TOTAL", *[""] * len(traits), "", *cells(fleet["nodes"], fleet)])
    yield from table([*headings, *(f">{name.upper()}" for name in classes)], rows)
    yield ""
    yield (
        f"The columns from {classes[0].upper()} on count GPUs. " if classes else ""
    ) + f"{count(fleet['slices'], 'slice')} of {fleet['slice_nodes']} could start now."


def _change_lines(changes: FleetChanges) -> Iterator[str]:
    groups = {
        "Racks added": changes["racks_added"],
        "Racks removed": changes["racks_removed"],
        "Changes of GPU type, spine or alias": changes["racks_changed"],
        "Nodes added": changes["nodes_added"],
        "Nodes retired": changes["nodes_removed"],
        "Nodes moved or resized": changes["nodes_changed"],
    }
    yield from changes["notes"]
    yield from (f"Warning: {warning}." for warning in changes.get("warnings", []))
    yield from (f"{title} ({len(names):,}): {listing(names)}" for title, names in groups.items() if names)
    size = listing(
        [count(changes["racks"], "rack"), count(changes["nodes"], "node"), count(changes["gpus"], "GPU")]
    )
    if not any(groups.values()):
        yield f"Nothing to change. The fleet has {size}."
    elif changes["dry_run"]:
        yield f"The fleet would have {size}. Nothing was changed."
    else:
        yield f"The fleet now has {size}."
