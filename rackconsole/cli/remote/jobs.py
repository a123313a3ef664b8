"""Commands about jobs that have been submitted."""

import json
import sys
from datetime import UTC, datetime
from http import HTTPStatus
from itertools import islice
from typing import Any, NoReturn

import click

from apps.words import count
from rackconsole.cli.options import Duration
from rackconsole.cli.remote.command import Exit, RemoteCommand, act_on_each
from rackconsole.cli.remote.wording import (
    Aliases,
    failure_story,
    how_to_read,
    racks_in_words,
    status,
    story,
    who_failed,
)
from rackconsole.cli.terminal import json_option, remark, shortened, show, table
from rackconsole.client import Client, ClientError, FirstFailure, Job

STATES = [
    "unfinished",
    "queued",
    "starting",
    "running",
    "stopping",
    "succeeded",
    "failed",
    "cancelled",
    "ended",
]
ORIGINS = ["console", "steered", "observed", "all"]
ENDINGS = {
    "succeeded": Exit.OK,
    "failed": Exit.JOB_FAILED,
    "cancelled": Exit.JOB_CANCELLED,
    "ended": Exit.END_UNKNOWN,
}
LARGEST_PAGE = 1000
JOB_ID = click.IntRange(min=1)

job_argument = click.argument("job_id", metavar="JOB", type=JOB_ID)


@click.command(cls=RemoteCommand)
@click.option("--state", type=click.Choice(STATES, case_sensitive=False), help="[default: unfinished]")
@click.option("-a", "--all", "any_state", is_flag=True, help="Finished jobs too.")
@click.option(
    "--origin", type=click.Choice(ORIGINS, case_sensitive=False), help="[default: all but observed]"
)
@click.option("--mine", is_flag=True, default=None, help="Those that you submitted.")
@click.option("--owner", metavar="USER", help="Those that this user submitted.")
@click.option("--team", help="This team's.")
@click.option("--rack", help="Those with nodes in this rack now.")
@click.option("--find", metavar="TEXT", help="An id, or part of a name or of an owner's name.")
@click.option("--limit", type=click.IntRange(0, 10**9), default=100, show_default=True, help="0 lists all.")
@json_option
def jobs(state: str | None, any_state: bool, limit: int, as_json: bool, **filters: Any) -> None:
    """List jobs, newest first."""
    state = state or (None if any_state else "unfinished")
    client = Client()
    found = client.jobs(
        state=state, page_size=min(limit + 1, LARGEST_PAGE) if limit else LARGEST_PAGE, **filters
    )
    listed = list(islice(found, limit or None))
    headings = [">ID", "NAME", "OWNER", "STATE", ">NODES", ">GPUS", ">AGE", "WHERE OR WHY"]
    nothing = "No jobs match." + (" --all includes finished ones." if state == "unfinished" else "")
    if not (listed or as_json or filters["origin"]) and client.cluster()["backend"] != "local":
        nothing += " --origin all includes the cluster's own jobs."
    aliases = client.aliases()
    show(listed, table(headings, (_row(job, aliases) for job in listed)) if listed else [nothing], as_json)
    if next(found, None):
        remark(f"There are more than {count(limit, 'job')}. --limit 0 lists all.")


@click.command(cls=RemoteCommand)
@job_argument
@json_option
def why(job_id: int, as_json: bool) -> None:
    """Say why a job waits, restarted or ended, which rank failed first, and where it runs."""
    client = Client()
    job = client.job(job_id)
    names_type = bool(job["gpu_type"]) and len(client.fleet()["gpu_types"]) > 1
    first = _first_failure(client, job)
    lines = [*story(job, client.aliases(), names_type=names_type), *failure_story(job_id, first)]
    show({**job, **first}, lines, as_json)


@click.command(cls=RemoteCommand)
@job_argument
@click.option("-f", "--follow", is_flag=True, help="Go on through restarts, and exit as `wait` does.")
@click.option("--rank", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--attempt", type=click.IntRange(min=1), help="[default: the latest]")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each piece of the log.")
def logs(job_id: int, follow: bool, rank: int, attempt: int | None, as_json: bool) -> None:
    """Print a rank's output. For a failed job, also say which rank failed first."""
    client, last = Client(), None
    for piece in client.output(job_id, rank, attempt=attempt, follow=follow, on_outage=_report_outage):
        if last and piece["attempt"] != last:
            remark(f"Job {job_id} restarted. This is attempt {piece['attempt']}.")
        last = piece["attempt"]
        click.echo(json.dumps(piece) if as_json else piece["text"], nl=as_json, color=True)
    job = client.job(job_id)
    # Following goes on to the last attempt, whichever it began with.
    chosen = None if follow else attempt
    if job["state"] == "failed" and (failure := _first_failure(client, job, chosen)["failure"]):
        remark(who_failed(failure))
        if (failure["launch"]["rank"], failure["launch"]["attempt"]) != (rank, chosen or job["attempt"]):
            remark(how_to_read(job_id, failure))
    if follow:
        remark(status(job))
        _exit_as(job)


@click.command(cls=RemoteCommand)
@job_argument
@click.option("--running", is_flag=True, help="Wait only until it runs.")
@click.option("--timeout", type=Duration(), help="Stop waiting after this long, such as 90s or 2h.")
@json_option
def wait(job_id: int, running: bool, timeout: int | None, as_json: bool) -> None:
    """Wait for a job to end.

    Exits 0 if it succeeded, 3 if it failed, 4 if it was cancelled, and 5 if the time ran out.
    Exits 7 for a cluster's job that ended, if it is not known how.
    """
    job = Client().wait(job_id, until_running=running, timeout_s=timeout, on_outage=_report_outage)
    show(job, [status(job)], as_json)
    if not (running and job["state"] == "running"):
        _exit_as(job)


@click.command(cls=RemoteCommand)
@click.argument("job_ids", metavar="JOB...", type=JOB_ID, nargs=-1, required=True)
@click.option("--reason", default="", help="Shown with the job, and kept in the audit log.")
@json_option
def cancel(job_ids: tuple[int, ...], reason: str, as_json: bool) -> None:
    """Cancel jobs. A running one has its grace to stop."""
    client = Client()

    def act(job_id: int) -> tuple[Job, str]:
        job = client.cancel(job_id, reason)
        if job["state"] == "failed":
            return job, f"Job {job_id} had failed. Any ranks that it left running are being stopped."
        return job, f"Job {job_id} {'was' if job['state'] == 'cancelled' else 'is being'} cancelled."

    act_on_each(job_ids, act, as_json)


def _first_failure(client: Client, job: Job, attempt: int | None = None) -> FirstFailure:
    """Find the rank that failed first. An error here is only a remark, so the command keeps its exit code."""
    if job["origin"] == "console" and job["attempt"]:
        try:
            return client.first_failure(job["id"], attempt)
        except ClientError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                remark(f"Could not look for a rank that failed: {error}")
            elif job["state"] == "failed":
                remark("Only its team and operators may see its last lines.")
    return FirstFailure(failure=None, last_lines=None)


def _exit_as(job: Job) -> NoReturn:
    sys.exit(ENDINGS.get(job["state"], Exit.TIMED_OUT))


def _report_outage(error: ClientError) -> None:
    remark(f"{str(error).removesuffix('.')}. Trying again.")


def _row(job: Job, aliases: Aliases) -> list[object]:
    racks = racks_in_words((seat["rack"] for seat in job["placement"]), aliases)
    return [
        *(job["id"], shortened(job["name"], 32) or "-", job["owner"] or "-", job["state"]),
        *(f"{job['nodes']:,}", f"{job['gpus']:,}", _age(job["submitted_at"])),
        shortened(racks if job["state"] == "running" and not job["is_split"] else job["reason"] or racks, 70),
    ]


def _age(moment: str) -> str:
    seconds = max(0, int((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()))
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // size}{unit}" for unit, size in units if seconds >= 2 * size), f"{seconds}s")
