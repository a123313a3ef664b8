"""Cuts a long list into batches. `itertools.batched` needs Python 3.12."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def batched(items: Sequence[T], size: int) -> Iterator[list[T]]:
    """Yield the items in order, `size` at a time. The last batch may be shorter."""
    for start in range(0, len(items), size):
        yield list(items[start : start + size])
