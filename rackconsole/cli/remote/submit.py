"""Submitting a job from flags, from a file, or from both."""

import os
import re
import secrets
import shlex
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from apps.formats.job.spec import JOB_FIELDS, Kind
from rackconsole.cli.options import Duration
from rackconsole.cli.remote.command import Failure, RemoteCommand, read_file
from rackconsole.cli.remote.wording import forecast
from rackconsole.cli.terminal import json_option, remark, show
from rackconsole.client import Client, ClientError

if TYPE_CHECKING:
    from apps.formats.job.draft import Draft

BATCH_ENDINGS = (".sbatch", ".slurm")
FILE_ENDINGS = (".yaml", ".yml", ".json", *BATCH_ENDINGS)
BATCH_SCRIPT = re.compile(rb"#!.*?\n#SBATCH\s", re.DOTALL)
BATCH_HEAD_BYTES = 64 * 1024
USE_SBATCH = (
    "Send it with `sbatch -p INTAKE`, and a console that steers Slurm picks its nodes: "
    "see docs/steering-slurm.md."
)


class SubmitCommand(RemoteCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the arguments, taking a job file where the command would begin. Options may follow it."""
        command = self.make_parser(ctx).parse_args(list(args))[0].get("command")
        if isinstance(command, tuple) and command and command[0].lower().endswith(FILE_ENDINGS):
            before = args[: -len(command)]
            if before[-1:] != ["--"]:
                args = [*before, "--file", *command]
        return super().parse_args(ctx, args)


def _variables(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    variables = {}
    for name, equals, value in (item.partition("=") for item in given):
        if not equals and name not in os.environ:
            raise click.BadParameter(f"{name!r} is not set here. Write NAME=VALUE.")
        variables[name] = value if equals else os.environ[name]
    return variables


def _job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option for each field of a job, but for the three that are given in ways of their own."""
    types = {Kind.NUMBER: click.INT, Kind.NUMBERS: click.INT, Kind.SECONDS: Duration()}
    for name, about in reversed(JOB_FIELDS.items()):
        if name not in ("run", "env", "secrets"):
            flag = name.replace("_", "-")
            flags = f"--{flag}/--no-{flag}" if about.kind is Kind.FLAG else f"--{flag}"
            options: dict[str, Any] = {
                "type": types.get(about.kind),
                "multiple": about.kind is Kind.NUMBERS,
                "metavar": "|".join(about.choices) or None,
            }
            command = click.option(flags, default=None, help=about.meaning, **options)(command)
    return command


# Options end where the command begins, so the command keeps its own.
@click.command(cls=SubmitCommand, context_settings={"allow_interspersed_args": False})
@click.option(
    "-f", "--file", "files", multiple=True, metavar="FILE", help="A job file. `-` is standard input."
)
@_job_options
@click.option(
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    callback=_variables,
    help="A name alone copies your value.",
)
@click.option("--secret", "secrets", multiple=True, metavar="NAME", help="One that the profile allows.")
@click.option("--ignore", multiple=True, metavar="FIELD", help="Go on without this field of the file.")
@click.option("--idempotency-key", metavar="KEY", help="A repeat with the same key gives the same job.")
@click.option("--dry-run", is_flag=True, help="Say where it would land or why it would wait. Submit nothing.")
@json_option
@click.argument("command", nargs=-1, metavar="[FILE.yaml] [COMMAND]...")
def submit(
    command: tuple[str, ...],
    files: tuple[str, ...],
    ignore: tuple[str, ...],
    idempotency_key: str | None,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Submit a job that runs COMMAND on each rank.

    The file is a job's fields as YAML, or a SkyPilot task. Options and COMMAND override it.
    With no command, the job just holds its nodes.
    """
    if len(files) > 1:
        raise click.UsageError("Give one job file.")
    if files and files[0].lower().endswith(BATCH_ENDINGS):
        raise _refusal_of_batch_script(files[0])
    flags = {name: value for name, value in options.items() if value not in (None, (), {})}
    if command:
        _warn_of_batch_script(command)
        flags["run"] = shlex.join(command)
    client = Client()
    draft = _read(client, files[0], flags, ignore) if files else None
    fields = draft.fields if draft else flags
    try:
        if dry_run:
            outlook = client.dry_run(**fields)
            show(outlook, forecast(outlook, client.aliases()), as_json)
        else:
            _send(client, fields, idempotency_key or secrets.token_hex(16), as_json)
    except ClientError as error:
        lines = [draft.lines[name] for name in error.errors if name in draft.lines] if draft else []
        if error.status == HTTPStatus.BAD_REQUEST and lines:
            raise Failure(f"{files[0]}: line {lines[0]}: {error}") from None
        raise


def _read(client: Client, file: str, flags: dict[str, Any], ignore: tuple[str, ...]) -> "Draft":
    from apps.formats.errors import FormatError
    from apps.formats.job.reading import read_job
    from apps.formats.job.skypilot import fit_to_fleet
    from apps.formats.job.values import MAX_JOB_BYTES

    data = read_file(file, MAX_JOB_BYTES)
    if BATCH_SCRIPT.match(data):
        raise _refusal_of_batch_script(file)
    try:
        draft = read_job(data, flags, ignore)
        if draft.accelerators:
            fit_to_fleet(draft, {it["name"]: it["gpus_per_node"] for it in client.fleet()["gpu_types"]})
    except FormatError as error:
        raise Failure(f"{file}: {error}") from None
    for line, note in sorted(draft.notes):
        remark(f"Note: {file}: line {line}: {note}")
    return draft


def _refusal_of_batch_script(file: str) -> Failure:
    return Failure(f"{file}: `submit` does not read Slurm batch scripts. {USE_SBATCH}")


def _warn_of_batch_script(command: tuple[str, ...]) -> None:
    """Warn if the command is `sbatch`, a batch script, or a shell with one. Each runs as any command does."""
    if command[0] == "sbatch":
        remark(f"Note: every rank runs `sbatch`, so each sends a Slurm job of its own. {USE_SBATCH}")
    path = command[1] if command[1:] and command[0] in ("bash", "sh") else command[0]
    with suppress(OSError):
        if Path(path).is_file() and BATCH_SCRIPT.match(_head(Path(path))):
            remark(f"Note: {path}: its #SBATCH lines are ignored, and every rank runs it. {USE_SBATCH}")


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(BATCH_HEAD_BYTES)


def _send(client: Client, fields: dict[str, Any], key: str, as_json: bool) -> None:
    try:
        job = client.submit(idempotency_key=key, **fields)
    except ClientError as error:
        if error.may_have_acted:
            advice = f"The job may have been submitted. It is safe to repeat with --idempotency-key {key}"
            raise Failure(f"{str(error).removesuffix('.')}. {advice}") from None
        raise
    show(job, [f"Job {job['id']} is {job['state']}."], as_json)
