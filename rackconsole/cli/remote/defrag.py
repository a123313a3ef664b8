"""Previewing a defragmentation plan, and applying it."""

import sys
from collections.abc import Iterator

import click

from apps.words import count
from rackconsole.cli.remote.command import Exit, RemoteCommand, agrees
from rackconsole.cli.remote.wording import Aliases, racks_in_words, sentence
from rackconsole.cli.terminal import json_option, remark, show, table
from rackconsole.client import Client, Plan


@click.command(cls=RemoteCommand)
@click.option("--slice", "slice_nodes", type=int, metavar="N", help="Nodes in a slice.")
@click.option("--slices", type=int, metavar="N", help="How many more should fit. [default: all that can]")
@click.option("--gpu-type", metavar="TYPE", help="Open slices of this type only.")
@click.option("--rack", help="Empty this rack instead.")
@click.option("--plan", "plan_id", type=click.IntRange(min=1), metavar="ID", help="A plan made earlier.")
@click.option("--dry-run", is_flag=True, help="Only preview. The plan is kept for --plan.")
@click.option("-y", "--yes", is_flag=True, help="Apply without asking.")
@json_option
def defrag(
    slice_nodes: int | None,
    slices: int | None,
    gpu_type: str | None,
    rack: str | None,
    plan_id: int | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Move jobs so that more slices fit.

    Shows the plan and asks first. Exits 6 if it has moves that were not applied.
    """
    if plan_id and (slice_nodes, slices, gpu_type, rack) != (None, None, None, None):
        raise click.UsageError("--plan cannot be given with --slice, --slices, --gpu-type or --rack.")
    client = Client()
    plan = (
        client.plan(plan_id)
        if plan_id
        else client.propose_plan(slice_nodes, slices=slices, rack=rack, gpu_type=gpu_type)
    )
    aliases = client.aliases()
    if dry_run or not plan["moves"] or (plan["state"] != "proposed" and not yes):
        show(plan, _preview(plan, aliases), as_json)
        return
    if as_json:
        for line in _preview(plan, aliases):
            remark(line)
    else:
        show(plan, _preview(plan, aliases), as_json)

    question = f"Stop and move {count(len(plan['moves']), 'job')}?"
    is_agreed = yes or (not plan["is_advice"] and agrees(question))
    if is_agreed:
        plan = client.apply_plan(plan["id"])
        outcome = f"Applied. `rackconsole defrag --plan {plan['id']}` shows its progress."
    else:
        plan = plan if plan_id else client.abort_plan(plan["id"])
        outcome = "Nothing was moved."
    show(plan, [outcome], as_json)
    sys.exit(Exit.OK if is_agreed else Exit.NOT_APPLIED)


def _preview(plan: Plan, aliases: Aliases) -> Iterator[str]:
    if not plan["moves"]:
        yield sentence("Nothing to move", plan["reason"])
        return
    gain = f"{count(plan['gain_slices'], 'more slice')} of {plan['slice_nodes']}"
    gain += f" on {plan['gpu_type']}" if plan["gpu_type"] else ""
    yield sentence(f"Plan {plan['id']} is {plan['state']}", plan["reason"])
    yield f"Gain: {'an empty rack, ' + racks_in_words([plan['rack']], aliases) if plan['rack'] else gain}."
    yield f"Cost: {count(len(plan['moves']), 'move')}, about {plan['cost_gpu_hours']:,.1f} GPU-hours of work."
    if (before := plan["before"]) and (after := plan["after"]):
        yield (
            f"Usable GPUs: {before['usable_ratio']:.1%} to {after['usable_ratio']:.1%}. "
            f"Fragmentation: {before['fragmentation']:.1%} to {after['fragmentation']:.1%}."
        )
    if plan["is_advice"]:
        yield "It moves other people's jobs, so it cannot be applied from here. Ask their owners."
    rows = [
        [
            move["job"] or move["other_job"],
            racks_in_words(move["from_racks"], aliases),
            racks_in_words(move["to_racks"], aliases) or "the queue",
            f"{move['cost_gpu_hours']:,.1f}",
            move["step"].replace("_", " "),
        ]
        for move in plan["moves"]
    ]
    yield from ["", *table(["JOB", "FROM", "TO", ">GPU-HOURS", "STEP"], rows), ""]
    if plan["is_advice"]:
        steps = [
            [move["other_job"], move["owner"] or "-", move["team"] or "-", move["command"] or "-"]
            for move in plan["moves"]
        ]
        yield from [*table(["JOB", "OWNER", "TEAM", "TO REQUEUE IT"], steps), ""]
