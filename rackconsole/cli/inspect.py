"""A cluster's figures from saved output, with no server and no database."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from apps.engine.capacity import GpuClass
from apps.formats.errors import FormatError
from apps.formats.fleet.inventory import TRAITS
from apps.words import count, listing
from rackconsole.cli.terminal import printable, show, table

JOBS_LISTED = 20
NO_RACK = "(in no rack)"


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option(
    "--slice",
    "slice_nodes",
    type=click.IntRange(min=1),
    metavar="N",
    help="Nodes in a slice. By default, the largest power of two that fits the commonest rack.",
)
@click.option(
    "--rack-label",
    default="",
    metavar="LABEL",
    envvar="RACKCONSOLE_RACK_LABEL",
    help="The Kubernetes label that names a node's rack. The known ones are detected.",
)
@click.option(
    "--spine-label",
    default="",
    metavar="LABEL",
    envvar="RACKCONSOLE_SPINE_LABEL",
    help="The Kubernetes label that names a node's spine. The known ones are detected.",
)
@click.option(
    "--pool",
    default="",
    envvar="RACKCONSOLE_POOL",
    help="The taint key or partition of the nodes to count as open to work.",
)
@click.option(
    "--node-conditions",
    default="",
    metavar="TYPES",
    envvar="RACKCONSOLE_NODE_CONDITIONS",
    help="The Kubernetes node conditions that are faults, with commas between. May include `default`.",
)
def inspect(
    files: tuple[str, ...],
    as_json: bool,
    slice_nodes: int | None,
    rack_label: str,
    spine_label: str,
    pool: str,
    node_conditions: str,
) -> None:
    """Show each rack's usable GPUs and fragmentation, from saved output.

    The files together describe one cluster, and their formats are detected. `-` is standard input.

    \b
    kubectl get nodes,pods -A -o json | rackconsole inspect -
    (scontrol show topology; scontrol --json show nodes; squeue --json) | rackconsole inspect -
    """
    from apps.clusters.kubernetes.conditions import chosen
    from apps.clusters.snapshot import MAX_DUMP_BYTES, Snapshot
    from rackconsole.cli.inspect_report import report_on

    snapshot = Snapshot()
    for file in files:
        try:
            with click.open_file(file, "rb") as stream:
                snapshot.add(stream.read(MAX_DUMP_BYTES + 1))
        except OSError as error:
            raise click.ClickException(printable(f"{file}: {error.strerror}")) from None
        except FormatError as error:
            raise click.ClickException(printable(f"{file}: {error}")) from None
    try:
        report = report_on(
            snapshot.view(rack_label, pool, chosen(node_conditions), spine_label),
            slice_nodes,
            snapshot.assumptions(),
        )
    except FormatError as error:
        raise click.ClickException(printable(str(error))) from None
    show(report, _lines(report), as_json)


def _lines(report: dict[str, Any]) -> Iterator[str]:
    from apps.clusters.servers import Server, in_words

    yield from _table(report)
    yield ""
    yield (
        f"{count(report['racks'], 'rack')}, {count(report['nodes'], 'node')}. "
        f"{count(report['slices'], 'slice')} of {report['slice_nodes']} could start now."
    )
    if len(report["by_type"]) > 1:
        yield from _section("By GPU type", [_type_line(part) for part in report["by_type"]])
    yield from _section(
        "Not rack-scale, and in no figure", in_words(Server(**it) for it in report["servers"])
    )
    yield from _section(
        "Running, but split across racks",
        [f"{_job(job)}: in {listing([rack or NO_RACK for rack in job['racks']])}" for job in report["split"]],
    )
    for title, is_blocked in ("blocked by rack boundaries", True), ("for other reasons", False):
        jobs = [job for job in report["pending"] if job["is_blocked_by_racks"] is is_blocked]
        yield from _section(f"Pending, {title}", [f"{_job(job)}: {job['reason']}" for job in jobs])
    yield from _section("Notes", [*report["notes"], *_guesses(report)])


def _guesses(report: dict[str, Any]) -> Iterator[str]:
    judged = [*report["split"], *(job for job in report["pending"] if job["is_blocked_by_racks"])]
    if names := [job["name"] for job in judged if job["locality_is_guessed"]]:
        yield f"What {listing(names)} must keep in one rack is a guess, as the cluster does not say."


def _table(report: dict[str, Any]) -> Iterator[str]:
    """Yield the racks' table. A trait or a class of GPUs has a column only if the cluster has some."""
    classes = [name.value for name in GpuClass if report["gpus"][name]]
    traits = [trait for trait in TRAITS if any(rack[trait] for rack in report["by_rack"])]
    headings = ["RACK", *(TRAITS[trait].upper() for trait in traits)]
    headings += [">NODES", ">IDLE", ">USABLE", ">FRAGMENTATION", *(f">{name.upper()}" for name in classes)]
    parts: list[dict[str, Any]] = [*report["by_rack"], {**report, "name": "TOTAL"}]
    rows = [
        [
            part["name"] or NO_RACK,
            *(part.get(trait, "") for trait in traits),
            *(f"{part[key]:,}" for key in ("nodes", "idle_nodes")),
            *(f"{part[key]:.1%}" for key in ("usable_ratio", "fragmentation")),
            *(f"{part['gpus'][name]:,}" for name in classes),
        ]
        for part in parts
    ]
    lines = table(headings, rows)
    if classes:  # A second heading stands over the columns that count GPUs.
        yield " " * (lines[0].index("FRAGMENTATION") + len("FRAGMENTATION  ")) + "GPUs"
    yield from lines


def _type_line(part: dict[str, Any]) -> str:
    return (
        f"{part['gpu_type'] or 'Unknown type'}: {count(part['racks'], 'rack')}, "
        f"{count(part['nodes'], 'node')}, {part['usable_ratio']:.1%} usable, "
        f"{part['fragmentation']:.1%} fragmentation; "
        f"{count(part['slices'], 'slice')} of {part['slice_nodes']} could start now"
    )


def _job(job: dict[str, Any]) -> str:
    return f"{job['name']} ({job['owner']}, {count(job['nodes'], 'node')})"


def _section(title: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield from ["", f"{title}:", *(f"  {entry}" for entry in entries[:JOBS_LISTED])]
    if more := len(entries[JOBS_LISTED:]):
        yield f"  and {more:,} more, which --json lists"
