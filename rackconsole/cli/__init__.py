"""The `rackconsole` command. Only the command that runs is imported, so that each starts quickly."""

from importlib import import_module

import click

COMMANDS = {
    "advise": "advise:advise",
    "alias": "remote.fleet:set_alias",
    "backup": "backups:backup",
    "cancel": "remote.jobs:cancel",
    "defrag": "remote.defrag:defrag",
    "demo": "server:demo",
    "fail": "remote.faults:fail",
    "hold": "remote.fleet:hold",
    "import": "remote.fleet:import_fleet",
    "inspect": "inspect:inspect",
    "jobs": "remote.jobs:jobs",
    "logs": "remote.jobs:logs",
    "manage": "server:manage",
    "password": "accounts:password",
    "profile": "remote.profiles:profile",
    "racks": "remote.fleet:racks",
    "release": "remote.fleet:release",
    "repair": "remote.faults:repair",
    "replay": "remote.replay:replay",
    "restore": "backups:restore",
    "serve": "server:serve",
    "simulate": "simulate:simulate",
    "submit": "remote.submit:submit",
    "team": "remote.teams:team",
    "token": "accounts:token",
    "unsteer": "unsteer:unsteer",
    "wait": "remote.jobs:wait",
    "why": "remote.jobs:why",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rackconsole")
def main() -> None:
    """Get more usable GPUs out of NVL72 racks.

    Commands that talk to a running console read RACKCONSOLE_URL and RACKCONSOLE_TOKEN.
    """
