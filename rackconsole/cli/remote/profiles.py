"""Commands about profiles, the admins' templates for how jobs run on a cluster."""

import json
from collections.abc import Iterator

import click

from rackconsole.cli.remote.command import RemoteGroup
from rackconsole.cli.terminal import json_option, show, table
from rackconsole.client import Client, Profile


def _options(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, object]:
    options: dict[str, object] = {}
    for item in given:
        written, equals, value = item.partition("=")
        name = written.removesuffix(":")
        if not (name and equals):
            raise click.BadParameter(f"write {item!r} as NAME=TEXT or NAME:=JSON.")
        if name in options:
            raise click.BadParameter(f"{name!r} is given twice.")
        try:
            options[name] = value if name == written else json.loads(value)
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"the value of {name!r} is not JSON: {error}.") from None
    return options


options_option = click.option(
    "-o",
    "--option",
    "options",
    multiple=True,
    metavar="NAME=TEXT",
    callback=_options,
    help="One of the backend's. Write NAME:=JSON for a flag, a list or an object.",
)
teams_option = click.option("--team", "teams", multiple=True, metavar="TEAM", help="One that may use it.")
secrets_option = click.option(
    "--secret", "secrets", multiple=True, metavar="NAME", help="One that its jobs may ask for."
)


@click.group(cls=RemoteGroup)
def profile() -> None:
    """List, add and change profiles."""


@profile.command("list")
@json_option
def list_profiles(as_json: bool) -> None:
    """List the profiles."""
    found = list(Client().profiles())
    rows = [[it["name"], _open_to(it), ", ".join(it["secrets"]) or "-"] for it in found]
    nothing = "There are no profiles. `rackconsole profile add default` makes the one that jobs get."
    show(found, table(["NAME", "OPEN TO", "SECRETS"], rows) if found else [nothing], as_json)


@profile.command("show")
@click.argument("name")
@json_option
def show_profile(name: str, as_json: bool) -> None:
    """Show a profile, with its options."""
    found = Client().profile(name)
    show(found, _lines(found), as_json)


@profile.command()
@click.argument("name")
@options_option
@teams_option
@secrets_option
@json_option
def add(
    name: str, options: dict[str, object], teams: tuple[str, ...], secrets: tuple[str, ...], as_json: bool
) -> None:
    """Add a profile. Without --team, every job may use it.

    A job that names no profile gets the one called default.
    """
    made = Client().add_profile(name, options=options, teams=teams, secrets=secrets)
    show(made, _lines(made), as_json)


@profile.command()
@click.argument("name")
@options_option
@click.option("--unset", multiple=True, metavar="NAME", help="Take this option away.")
@teams_option
@click.option("--open-to-all", is_flag=True, help="Let every job use it.")
@secrets_option
@click.option("--no-secrets", is_flag=True, help="Take all its secrets away.")
@json_option
def change(
    name: str,
    options: dict[str, object],
    unset: tuple[str, ...],
    teams: tuple[str, ...],
    open_to_all: bool,
    secrets: tuple[str, ...],
    no_secrets: bool,
    as_json: bool,
) -> None:
    """Change a profile. Its other options stay, but --team and --secret each replace the whole list."""
    if teams and open_to_all:
        raise click.UsageError("Give either --team or --open-to-all.")
    if secrets and no_secrets:
        raise click.UsageError("Give either --secret or --no-secrets.")
    client = Client()
    changes: dict[str, object] = {}
    if options or unset:
        known = client.profile(name)["options"]
        if missing := [it for it in unset if it not in known]:
            raise click.UsageError(f"The profile has no option {missing[0]!r} to unset.")
        changes["options"] = {key: value for key, value in known.items() if key not in unset} | options
    if teams or open_to_all:
        changes |= {"teams": teams, "is_open_to_all": open_to_all}
    if secrets or no_secrets:
        changes["secrets"] = secrets
    if not changes:
        raise click.UsageError("Say what to change.")
    changed = client.change_profile(name, **changes)
    show(changed, _lines(changed), as_json)


def _open_to(found: Profile) -> str:
    return "every job" if found["is_open_to_all"] else ", ".join(found["teams"]) or "nobody"


def _lines(found: Profile) -> Iterator[str]:
    yield f"Profile {found['name']} is open to {_open_to(found)}."
    yield f"Secrets: {', '.join(found['secrets']) or 'none'}."
    yield "Options:" if found["options"] else "Options: none."
    for name, value in found["options"].items():
        yield f"  {name}={value}" if isinstance(value, str) else f"  {name}:={json.dumps(value)}"
