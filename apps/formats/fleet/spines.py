"""Spines from a Slurm topology: the next size of block above the racks, or the switch above each leaf."""

from collections.abc import Iterable, Iterator, Sequence

from apps.formats.fleet.builder import MAX_NAME_CHARACTERS, MAX_NODES, InventoryBuilder
from apps.formats.hostlist import HostlistError, expand
from apps.formats.text import error_at, excerpt

MAX_LINKS = 5 * MAX_NODES

Parent = tuple[int, str, str]
"""A switch or a larger block: its line, its name (a block has none) and its children as a host list."""


def group_by_sizes(builder: InventoryBuilder, line: int, sizes: str, blocks: Sequence[str]) -> None:
    """Group blocks as Slurm does under `BlockSizes`: in the order written, and counting the empty ones."""
    numbers = [block_size(line, size) for size in sizes.split(",") if size]
    if len(numbers) < 2:
        return
    width, remainder = divmod(numbers[1], numbers[0])
    if remainder:
        raise error_at(line, f"the block size {numbers[1]} is not a multiple of the first, {numbers[0]}")
    for start in range(0, len(blocks), width) if width > 1 else ():
        _put_under(builder, line, "", blocks[start : start + width])


def group_by_parents(builder: InventoryBuilder, parents: Iterable[Parent]) -> None:
    """Put each rack under the first parent that lists it. In a fat tree, several do."""
    for line, name, children in _expanded(parents):
        _put_under(builder, line, name, children)


def group_the_rest(builder: InventoryBuilder, line: int, blocks: Sequence[str]) -> None:
    """Make one spine of the blocks that have none. `scontrol` omits a last, incomplete larger block."""
    _put_under(builder, line, "", blocks)


def block_size(line: int, size: str) -> int:
    if not (size.isdecimal() and len(size) < 10 and int(size)):
        raise error_at(line, f"the block size {excerpt(size)} is not a number of nodes")
    return int(size)


def _expanded(parents: Iterable[Parent]) -> Iterator[tuple[int, str, list[str]]]:
    room = MAX_LINKS
    for line, name, hostlist in parents:
        try:
            children = list(expand(hostlist, MAX_NODES))
        except HostlistError as error:
            raise error_at(line, error) from None
        if (room := room - len(children)) < 0:
            raise error_at(line, f"the topology has more than {MAX_LINKS:,} links")
        yield line, name, children


def _put_under(builder: InventoryBuilder, line: int, spine: str, children: Sequence[str]) -> None:
    """Give the racks among `children` a spine. One with no name is called after its first and last rack."""
    racks = [name for name in children if builder.has_rack(name) and not builder.value(name, "spine")]
    ends = "..".join(dict.fromkeys(racks[:1] + racks[-1:]))[:MAX_NAME_CHARACTERS]
    for rack in racks:
        builder.describe(line, rack, "spine", spine or ends)
