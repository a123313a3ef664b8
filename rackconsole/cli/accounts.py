"""Commands that give out credentials. They work on the database itself, with or without a running server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import click

role_option = click.option(
    "--role",
    type=click.Choice(["reporter", "viewer", "submitter", "operator", "admin"]),
    help="Without it, a new user is a submitter and an existing one keeps their role.",
)
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _lifetime(text: str) -> timedelta:
    if not (match := re.fullmatch("([1-9][0-9]{0,4})([smhd])", text)):
        raise ValueError("give up to five digits and a unit, such as 90d, 12h, 30m or 45s")
    return timedelta(**{UNITS[match[2]]: int(match[1])})


@click.command()
@click.argument("user")
@role_option
@click.option("--name", default="", help="What it is for.")
@click.option("--expires-in", type=_lifetime, metavar="TIME", help="Such as 90d or 12h. Without it, never.")
def token(user: str, role: str | None, name: str, expires_in: timedelta | None) -> None:
    """Print a new API token for USER, who is made if need be."""
    with _database():
        from apps.accounts.services import issue_token

        click.echo(issue_token(user, role, name=name, lifetime=expires_in))


@click.command()
@click.argument("user")
@role_option
def password(user: str, role: str | None) -> None:
    """Print a new password for USER, who is made if need be, and unlock their sign-in."""
    with _database():
        from django.conf import settings
        from django.urls import reverse

        from apps.accounts.services import reset_password

        click.echo(reset_password(user, role))
        if settings.SIGN_ON and not settings.SIGN_ON.allows_passwords:
            hours = settings.SIGN_ON.access_lasts / timedelta(hours=1)
            page = f"{settings.CONSOLE_URL}{reverse('console:login')}?recovery"
            click.echo(f"Passwords are switched off, but this one works for {hours:g} h at {page}", err=True)


@contextmanager
def _database() -> Iterator[None]:
    from apps.errors import Refused
    from rackconsole import startup

    startup.open_database()
    try:
        yield
    except Refused as error:
        raise click.ClickException(str(error)) from None
