"""Exit codes, errors and helpers that the remote commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from enum import IntEnum
from http import HTTPStatus
from typing import Any, TypeVar

import click

from rackconsole.cli.terminal import printable, remark, show
from rackconsole.client import ClientError

Target = TypeVar("Target")


class Exit(IntEnum):
    """The commands' exit codes. Click itself uses 1 for an error, and 2 for a mistake in the arguments."""

    OK = 0
    ERROR = 1
    JOB_FAILED = 3
    JOB_CANCELLED = 4
    TIMED_OUT = 5
    NOT_APPLIED = 6
    END_UNKNOWN = 7
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class Failure(click.ClickException):
    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class RemoteCommand(click.Command):
    """A command whose errors are one line. Ctrl-C and a closed pipe end it silently, with a shell's codes."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ClientError as error:
            hint = " (check RACKCONSOLE_TOKEN)" if error.status == HTTPStatus.UNAUTHORIZED else ""
            raise Failure(f"{error}{hint}") from None
        except KeyboardInterrupt:
            sys.exit(Exit.INTERRUPTED)
        except BrokenPipeError:
            # Or Python would complain as it flushes on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(Exit.PIPE_CLOSED)


class RemoteGroup(click.Group):
    command_class = RemoteCommand


def agrees(question: str) -> bool:
    """Ask on standard error. Anything but a yes is a no."""
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline()
    if not answer:
        remark("No answer. In a script, pass --yes.")
    return answer.strip().lower() in ("y", "yes")


def read_file(path: str, most_bytes: int) -> bytes:
    """Read a file, or standard input for `-`, to one byte past the limit so that an excess shows."""
    try:
        with click.open_file(path, "rb") as stream:
            return bytes(stream.read(most_bytes + 1))
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from None


def act_on_each(
    targets: Iterable[Target], act: Callable[[Target], tuple[object, str]], as_json: bool
) -> None:
    """Call `act` on each target and print its result or its line. One refusal does not stop the rest."""
    results, code = [], Exit.OK
    for target in dict.fromkeys(targets):
        try:
            result, line = act(target)
        except ClientError as error:
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise
            remark(f"Error: {error}")
            code = Exit.ERROR
        else:
            results.append(result)
            if not as_json:
                click.echo(printable(line))
    if as_json:
        show(results, [], as_json)
    sys.exit(code)
