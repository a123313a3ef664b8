"""Parsing that several commands share."""

import math
from datetime import datetime

import click


class OneLineErrors(click.Command):
    """A command that says what is wrong with an option, without the usage around it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise click.ClickException(error.format_message()) from None


class Share(click.ParamType):  # type: ignore[type-arg]  # Older versions of click take no argument.
    """A share, as `2%` or `0.02`. A bare number above `bare_most` may be a percentage without its sign."""

    name = "share"

    def __init__(self, most: float = 1, bare_most: float | None = None) -> None:
        self.most = most
        self.bare_most = bare_most or most

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            number = math.nan
        if not text.endswith("%") and self.bare_most < number <= 100 * self.most:
            other = f", or {100 * number:g}% if you mean that" if number <= self.most else ""
            self.fail(f"{text} is ambiguous. Write {text}%{other}.", param, ctx)
        share = number / 100 if text.endswith("%") else number
        if not 0 <= share <= self.most:
            self.fail(f"{text!r} is not a share from 0% to {self.most:.0%}, such as 5% or 0.05.", param, ctx)
        return share


class Duration(click.ParamType):  # type: ignore[type-arg]
    """Seconds, from `5400`, `90m` or `1:30:00`."""

    name = "duration"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        from apps.formats.times import duration_s

        try:
            return duration_s(str(value).strip(), point_is_decimal=True)
        except ValueError as error:
            self.fail(f"{value!r} {error}.", param, ctx)


class Moment(click.ParamType):  # type: ignore[type-arg]
    """A time in ISO 8601, which is local unless it has an offset."""

    name = "time"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            return datetime.fromisoformat(str(value).strip()).astimezone()
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not a time such as 2030-01-31T09:00.", param, ctx)
