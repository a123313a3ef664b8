"""What we keep in a steered job's AdminComment, which its user can read but not write.

    WORDS {rackconsole exclude=n[1-2] pin=12.1 ...} WHAT THE SITE HAD THERE

It is all that a console needs to go on after a crash, and all that `unsteer` needs to undo our work.
"""

import re
from dataclasses import dataclass, fields
from typing import Any

from apps.clusters.slurm.records import Record, text

LONGEST_WORDS = 300
_MARKED = re.compile(r"([^{}]*)\{rackconsole((?: [a-z_]+=[^\s{}]*)*)\} ?(.*)", re.DOTALL)
_TEXTS = ("words", "sites_text")


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    words: str = ""
    sites_text: str = ""
    exclude: str | None = None
    """The user's own exclusions, for as long as ours may be in their place."""
    pin: str = ""
    """The console's job and attempt that it was last given nodes for. Empty once it runs on its own."""
    nodes: int = 0
    slice_nodes: int = 0
    restarts: int = 0
    """Slurm's count when it was pinned or last seen to run. A higher one means a requeue since."""
    at_s: int = 0
    """When it was pinned or refused."""
    stopping: int = 0
    """1 from just before our `requeuehold` until that hold is lifted."""
    refused: str = ""
    """Slurm's reason for not starting it on the nodes that we chose."""

    @property
    def is_pinned(self) -> bool:
        return self.exclude is not None

    def cleared(self, words: str = "") -> "Mark":
        return Mark(words=words, sites_text=self.sites_text)

    def __str__(self) -> str:
        # The words may quote a user's comment, which must not be able to pass for a mark.
        words = "".join(it if it.isprintable() and it not in '{}"' else "?" for it in self.words)
        values = ((it, getattr(self, it.name)) for it in fields(self) if it.name not in _TEXTS)
        state = "".join(f" {it.name}={value}" for it, value in values if value != it.default)
        return f"{words[:LONGEST_WORDS]} {{rackconsole{state}}} {self.sites_text}".strip()


_DEFAULTS = {it.name: it.default for it in fields(Mark) if it.name not in _TEXTS}


def mark_of(job: Record) -> Mark:
    if not (found := _MARKED.fullmatch(comment := text(job, "admin_comment"))):
        return Mark(sites_text=comment)
    values: dict[str, Any] = {}
    for name, _, value in (pair.partition("=") for pair in found[2].split()):
        if isinstance(_DEFAULTS.get(name), int):
            values[name] = int(value) if re.fullmatch("[0-9]{1,18}", value) else 0
        elif name in _DEFAULTS:
            values[name] = value
    return Mark(words=found[1].strip(), sites_text=found[3], **values)
