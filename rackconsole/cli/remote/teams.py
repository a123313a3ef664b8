"""Commands about teams, their limits and their members."""

import click

from apps.words import count
from rackconsole.cli.remote.command import RemoteGroup, act_on_each
from rackconsole.cli.terminal import json_option, show, table
from rackconsole.client import Client, Team, User

NO_LIMIT = "none"


def _limit(text: str) -> str:
    if text != NO_LIMIT and not text.isdecimal():
        raise ValueError(f"give a whole number, or {NO_LIMIT} for no limit")
    return text


quota_option = click.option(
    "--quota-gpus", type=_limit, metavar="N|none", help="The most GPUs that its jobs may hold at once."
)
priority_option = click.option(
    "--priority-limit", type=_limit, metavar="N|none", help="The highest priority that submitters may give."
)
users_argument = click.argument("users", metavar="USER...", nargs=-1, required=True)


@click.group(cls=RemoteGroup)
def team() -> None:
    """List, add and change teams, and their members."""


@team.command("list")
@json_option
def list_teams(as_json: bool) -> None:
    """List the teams and their limits."""
    found = list(Client().teams())
    rows = [[it["name"], _cell(it["quota_gpus"]), _cell(it["priority_limit"])] for it in found]
    nothing = "There are no teams. `rackconsole team add NAME` makes one."
    show(found, table(["NAME", ">GPU QUOTA", ">PRIORITY LIMIT"], rows) if found else [nothing], as_json)


@team.command()
@click.argument("name")
@quota_option
@priority_option
@json_option
def add(name: str, as_json: bool, **limits: str | None) -> None:
    """Add a team."""
    made = Client().add_team(name, **_given(limits))
    show(made, [_in_words(made)], as_json)


@team.command()
@click.argument("name")
@quota_option
@priority_option
@json_option
def change(name: str, as_json: bool, **limits: str | None) -> None:
    """Change a team's limits."""
    if not (given := _given(limits)):
        raise click.UsageError("Give --quota-gpus or --priority-limit.")
    changed = Client().change_team(name, **given)
    show(changed, [_in_words(changed)], as_json)


@team.command()
@click.argument("name")
@users_argument
@json_option
def join(name: str, users: tuple[str, ...], as_json: bool) -> None:
    """Put users in a team. They stay in their other teams."""
    _set_membership(name, users, as_json, is_member=True)


@team.command()
@click.argument("name")
@users_argument
@json_option
def leave(name: str, users: tuple[str, ...], as_json: bool) -> None:
    """Take users out of a team."""
    _set_membership(name, users, as_json, is_member=False)


def _set_membership(name: str, users: tuple[str, ...], as_json: bool, *, is_member: bool) -> None:
    client = Client()
    name = client.team(name)["name"]

    def act(username: str) -> tuple[User, str]:
        others = [it for it in client.user(username)["teams"] if it != name]
        user = client.change_user(username, teams=[*others, name] if is_member else others)
        return user, f"{username} is in {', '.join(user['teams']) or 'no team'}."

    act_on_each(users, act, as_json)


def _given(limits: dict[str, str | None]) -> dict[str, int | None]:
    return {name: None if text == NO_LIMIT else int(text) for name, text in limits.items() if text}


def _cell(limit: int | None) -> str:
    return NO_LIMIT if limit is None else f"{limit:,}"


def _in_words(found: Team) -> str:
    gpus, priority = found["quota_gpus"], found["priority_limit"]
    quota = "no quota" if gpus is None else f"a quota of {count(gpus, 'GPU')}"
    limit = "no priority limit" if priority is None else f"a priority limit of {priority:,}"
    return f"Team {found['name']} has {quota}, and {limit}."
