"""Commands that run the console on this machine."""

import os
import tempfile

import click

from rackconsole import sign_on
from rackconsole.environment import DEFAULT_PORT

OF_A_REAL_INSTALLATION = (
    "DATABASE_URL",
    "CELERY_BROKER_URL",
    "RACKCONSOLE_URL",
    "RACKCONSOLE_SECRET_KEY",
    "RACKCONSOLE_PROMETHEUS_URL",
)
"""The settings that must not reach the demo."""

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 picks a free one.",
)


@click.command()
@port_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--first-admin/--no-first-admin",
    default=True,
    help="Make and print a login if no admin has a password. Say no where the output is collected.",
)
def serve(port: int, host: str, first_admin: bool) -> None:
    """Run the console and its scheduler.

    Jobs keep running while it is stopped.
    """
    from rackconsole.embedded import server

    os.environ.pop("RACKCONSOLE_DEMO", None)  # The demo fails nodes on purpose: never on real data.
    with server.until_signalled(), server.opened(host, port) as listener:
        from django.conf import settings

        from apps.accounts import services as accounts

        details = {"Data": str(settings.DATA_DIR)}
        if first_admin and (login := accounts.first_admin_login()):
            details["User"], details["Password"] = login
        if not settings.LOCAL_COMMANDS:
            details["Note"] = "Jobs' commands are refused. RACKCONSOLE_LOCAL_COMMANDS=1 allows them."
        server.run(listener, details)


@click.command()
@port_option
@click.option(
    "--racks", type=click.IntRange(2, 300), default=12, show_default=True, help="How many NVL72 racks."
)
@click.option("--observe", is_flag=True, help="Only watch a simulated cluster that has its own scheduler.")
def demo(port: int, racks: int, observe: bool) -> None:
    """Run the console on a simulated fleet, with a week of history.

    It works in a temporary folder, and leaves nothing behind.
    """
    from rackconsole.embedded import server

    with server.until_signalled(), tempfile.TemporaryDirectory(prefix="rackconsole-demo-") as folder:
        for name in (*OF_A_REAL_INSTALLATION, *sign_on.variables()):
            os.environ.pop(name, None)
        os.environ.update(RACKCONSOLE_DATA_DIR=folder, RACKCONSOLE_DEMO="1", RACKCONSOLE_MODE="observe")
        os.environ["RACKCONSOLE_BACKEND"] = "kubernetes" if observe else "local"

        with server.opened("127.0.0.1", port) as listener:
            from apps.accounts import services as accounts
            from apps.demo.opening import prepare
            from rackconsole.embedded import ranks

            prepare(racks)
            password = accounts.reset_password("admin", role="admin")
            details = {"User": "admin", "Password": password, "Token": accounts.issue_token("admin")}
            try:
                server.run(listener, details)
            finally:
                ranks.end_all()


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands, such as migrate."""
    from django.core.management import execute_from_command_line

    from rackconsole import startup

    startup.use_our_settings()
    execute_from_command_line(["rackconsole manage", *arguments])
