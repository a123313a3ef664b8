"""Which slice size to use, on a described fleet or on the console's own."""

import json
from dataclasses import asdict
from typing import Any

import click

from apps.engine.sizing import NVL72_GPUS_PER_NODE, NVL72_NODES
from apps.words import count
from rackconsole.cli.options import OneLineErrors, Share
from rackconsole.cli.terminal import table


@click.command(cls=OneLineErrors)
@click.option("--racks", type=click.IntRange(1, 100_000), help="How many racks the fleet has.")
@click.option("--nodes-per-rack", type=click.IntRange(1, 576), help=f"[default: {NVL72_NODES}]")
@click.option("--gpus-per-node", type=click.IntRange(1, 64), help=f"[default: {NVL72_GPUS_PER_NODE}]")
# No fleet has a quarter of its nodes down, so 0.3 probably means 0.3%.
@click.option("--unavailability", type=Share(bare_most=0.25), help="The share of nodes down, such as 2%.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
def advise(
    racks: int | None,
    nodes_per_rack: int | None,
    gpus_per_node: int | None,
    unavailability: float | None,
    as_json: bool,
) -> None:
    """Show the usable GPUs at each slice size.

    With no --unavailability, it asks the console at RACKCONSOLE_URL about its own fleet.
    """
    from apps.simulator import advisor

    if unavailability is None:
        if racks or nodes_per_rack or gpus_per_node:
            raise click.ClickException("Add --unavailability, or describe no fleet to ask the console.")
        advice = _ask_console()
    elif racks is None:
        raise click.ClickException("--unavailability needs --racks.")
    else:
        rack_sizes = [nodes_per_rack or NVL72_NODES] * racks
        advice = asdict(advisor.advise(rack_sizes, unavailability, gpus_per_node or NVL72_GPUS_PER_NODE))
    click.echo(json.dumps(advice, indent=2) if as_json else _table(advice))


def _ask_console() -> Any:
    from rackconsole.client import Client, ClientError

    try:
        return Client().request("GET", "fleet/advice/")
    except ClientError as error:
        raise click.ClickException(f"{error} (--racks with --unavailability needs no console.)") from None


def _table(advice: dict[str, Any]) -> str:
    heading = count(advice["racks"], "rack")
    if (days := advice.get("measured_days")) is not None:
        heading += f", measured over {days:,.1f} days"
    elif advice.get("basis") == "assumed" and advice["racks"]:
        heading += f", with too little history to measure: {advice['unavailability']:.0%} down is assumed"
    cells = ["{slice_nodes}", "{usable_nodes:,}", "{usable_gpus:,}", "{share:>6.1%}"]
    rows = [[cell.format_map(size) for cell in cells] for size in advice["sizes"]]
    lines = table([">SLICE", ">USABLE NODES", ">USABLE GPUS", "> SHARE"], rows)
    return "\n".join([heading, *lines, advice["verdict"]])
