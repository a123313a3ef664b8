"""Writing for a terminal."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime

import click
from tabulate import tabulate

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")


def printable(text: str) -> str:
    """Escape control characters. Anyone on a cluster can name a job, and a terminal would obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def show(data: object, lines: Iterable[str], as_json: bool) -> None:
    click.echo(json.dumps(data, indent=2) if as_json else "\n".join(map(printable, lines)))


def remark(line: str) -> None:
    """Print a line on standard error, which leaves the output fit for a pipe."""
    click.echo(printable(line), err=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Return a table's lines. A heading that begins with `>` has its column aligned to the right."""
    cells = [[heading.removeprefix(">") for heading in headings]]  # As a row, since headers get extra room.
    cells += [[printable(str(cell)) for cell in row] for row in rows]
    sides = ["right" if heading.startswith(">") else "left" for heading in headings]
    text = tabulate(cells, tablefmt="plain", colalign=sides, disable_numparse=True, preserve_whitespace=True)
    return text.split("\n")


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M %Z}"
