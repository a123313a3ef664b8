"""A job as its file describes it, whatever the file's dialect."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from apps.formats.job.values import Entry
from apps.formats.text import error_at


class Accelerator(NamedTuple):
    model: str
    gpus: int
    """For each node."""


@dataclass(slots=True)
class Draft:
    ignored: Collection[str] = ()
    """The keys that the user chose to go without, such as `resources.ports`."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The job's fields, as the API takes them. A variable that still needs its value is None."""
    lines: dict[str, int] = field(default_factory=dict)
    """Where each of the file's fields was given."""
    notes: list[tuple[int, str]] = field(default_factory=list)
    """What is not honoured as written, each with its line."""
    accelerators: list[Accelerator] = field(default_factory=list)
    """A SkyPilot task's choices, in order. Only the fleet can turn them into a type and a size."""

    def set(self, name: str, value: object, source: Entry) -> None:
        if name in self.fields:
            first, second = sorted([self.lines[name], source.line])
            raise error_at(second, f"line {first} also sets the job's {name}")
        self.fields[name], self.lines[name] = value, source.line

    def set_env(self, source: Entry) -> None:
        env = {name: None if it.value is None else it.text() for name, it in source.entries().items()}
        self.set("env", env, source)

    def note(self, source: Entry, remark: str) -> None:
        self.notes.append((source.line, f"{source.key} {remark}"))

    def wanted(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        """Return the entries that have a value and are not ignored, with a note for each ignored one."""
        entries = {name: entry for name, entry in entries.items() if entry.value is not None}
        for entry in entries.values():
            if entry.key in self.ignored:
                self.note(entry, "is ignored, as you asked")
        return {name: entry for name, entry in entries.items() if entry.key not in self.ignored}
