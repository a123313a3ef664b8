"""The way out of steering, for when the console is down or is being removed."""

from collections import Counter

import click

from apps.backends.base import BackendUnavailable
from apps.backends.kubernetes import unsteer as kubernetes
from apps.backends.slurm import unsteer as slurm
from apps.backends.unsteering import Did
from rackconsole.cli.terminal import printable, remark

VERBS = {Did.RELEASED: ("Released", "Would release"), Did.RESUMED: ("Resumed", "Would resume")}
NO_POOL = "RACKCONSOLE_POOL is not set, so what is released cannot use the nodes of a pool."


@click.command()
@click.option(
    "--backend",
    type=click.Choice(["kubernetes", "slurm"]),
    envvar="RACKCONSOLE_BACKEND",
    required=True,
    show_envvar=True,
    help="The kind of cluster.",
)
@click.option(
    "--pool", default="", envvar="RACKCONSOLE_POOL", show_envvar=True, help="The pool that the jobs may use."
)
@click.option(
    "--intake",
    default="",
    envvar="RACKCONSOLE_SLURM_INTAKE",
    show_envvar=True,
    help="Slurm's intake partition.",
)
@click.option("--dry-run", is_flag=True, help="Say what it would do, and change nothing.")
def unsteer(backend: str, pool: str, intake: str, dry_run: bool) -> None:
    """Hand every waiting steered job to the cluster's own scheduler.

    It also resumes what the console had suspended or held. Running jobs are left alone. It needs no server or
    database, and is safe to repeat.
    """
    pool, intake = pool.strip(), intake.strip()
    if backend == "kubernetes":
        steps = kubernetes.unsteer(pool=pool, dry_run=dry_run)
    elif intake and pool not in ("", intake):
        steps = slurm.unsteer(intake=intake, pool=pool, dry_run=dry_run)
    else:
        raise click.ClickException("On Slurm, --intake and --pool must name two different partitions.")
    done: Counter[Did] = Counter()
    try:
        for did, what in steps:
            done[did] += 1
            if did in VERBS:
                click.echo(printable(f"{VERBS[did][dry_run]} {what}."))
            else:
                remark(f"Warning: {what}" if did is Did.WARNED else what)
    except BackendUnavailable as trouble:
        raise click.ClickException(printable(str(trouble))) from None
    if done[Did.RELEASED] and not pool:
        remark(f"Warning: {NO_POOL}")
    if done[Did.FAILED]:
        raise click.ClickException("Some jobs may still wait. Mend what is listed above, and run it again.")
    if not done.keys() & VERBS.keys():
        click.echo("Nothing is waiting for the console.")
