"""Slurm's host lists, such as `gpu[01-04,07],rack[1-2]-n[1-9]`."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from apps.formats.text import excerpt

_PLAIN = r"""[^\[\],\s;="\\]"""
_HOST = re.compile(rf"((?:{_PLAIN}|\[[^\[\]]*+\])++)(?:,|\Z)|,")
_BRACKETS = re.compile(r"\[(.*?)\]", re.DOTALL)
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_MAX_BRACKETS = 16
_MAX_NAME_CHARACTERS = 1_000


class HostlistError(ValueError):
    pass


def expand(hostlist: str, limit: int) -> Iterator[str]:
    """Return the names in the order written. Each pattern is counted first, so a vast one costs nothing."""
    position, room = 0, limit
    while position < len(hostlist):
        host = _HOST.match(hostlist, position)
        if host is None:
            raise HostlistError(f"{excerpt(hostlist[position:])} is not a host list such as a1,b[01-18]")
        position = host.end()
        if host[1] is None:  # Slurm overlooks a spare comma.
            continue
        if host[1].count("[") > _MAX_BRACKETS:
            raise HostlistError(f"{excerpt(host[1])} has more than {_MAX_BRACKETS} pairs of brackets")
        choices = _choices(host[1], room)
        if choices is None:
            raise HostlistError(f"{excerpt(host[1])} takes the list past {limit:,} nodes")
        if sum(len(choice[0]) for choice in choices) > _MAX_NAME_CHARACTERS:
            raise HostlistError(f"{excerpt(host[1])} is longer than {_MAX_NAME_CHARACTERS:,} characters")
        room -= math.prod(map(len, choices))
        yield from map("".join, itertools.product(*choices))


def _choices(pattern: str, room: int) -> list[list[str]] | None:
    """Return what each part of the pattern can be, or None if they make more than `room` names."""
    prefix, *parts = _BRACKETS.split(pattern)
    choices, count = [[prefix]], 1
    for ranges, suffix in zip(parts[::2], parts[1::2], strict=True):
        if ranges.count(",") >= room:  # Millions of ranges are costly even to parse.
            return None
        spans = _spans(ranges)
        count *= sum(len(numbers) for numbers, _ in spans)
        if count > room:
            return None
        choices += [[f"{number:0{width}}" for numbers, width in spans for number in numbers], [suffix]]
    return choices if count <= room else None


def _spans(ranges: str) -> list[tuple[range, int]]:
    """Read each range with its width. As in Slurm, numbers are padded to the length of the first."""
    spans = []
    for text in ranges.split(","):
        bounds = _RANGE.fullmatch(text)
        if bounds is None:
            raise HostlistError(f"{excerpt(text)} in brackets is not a number or a range such as 01-18")
        numbers = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1)
        if not numbers:
            raise HostlistError(f"the range {text} runs backwards")
        spans.append((numbers, len(bounds[1])))
    return spans


def fold(names: Iterable[str]) -> str:
    """Return a host list of these names, in which runs of final numbers are ranges."""
    runs: defaultdict[str, list[list[str]]] = defaultdict(list)
    parts = [(stem := name.rstrip("0123456789"), name[len(stem) :]) for name in names]
    for stem, digits in sorted((it for it in parts if it[1]), key=lambda it: (it[0], len(it[1]), it[1])):
        if runs[stem] and digits == str(int(runs[stem][-1][-1]) + 1).zfill(len(runs[stem][-1][0])):
            runs[stem][-1][1:] = [digits]
        else:
            runs[stem].append([digits])
    folded = [f"{stem}[{','.join(map('-'.join, spans))}]" for stem, spans in runs.items()]
    return ",".join([*sorted(stem for stem, digits in parts if not digits), *folded])
