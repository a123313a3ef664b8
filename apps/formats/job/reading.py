"""Reading a job file: the API's fields as YAML, a SkyPilot task, or a task with some of ours added."""

from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from typing import Any

from apps.formats.cells import yes_or_no
from apps.formats.job import skypilot
from apps.formats.job.draft import Draft
from apps.formats.job.spec import JOB_FIELDS, Kind
from apps.formats.job.values import Entry, read_root
from apps.formats.text import error_at, excerpt
from apps.formats.times import duration_s

BY_KIND: dict[Kind, Callable[[Entry], object]] = {
    Kind.NUMBER: Entry.whole_number,
    Kind.SECONDS: lambda entry: entry.parsed(duration_s),
    Kind.FLAG: lambda entry: entry.parsed(yes_or_no),
    Kind.CHOICE: lambda entry: entry.parsed(str.lower),
    Kind.NUMBERS: Entry.whole_numbers,
    Kind.NAMES: Entry.texts,
}
READERS = {name: BY_KIND.get(about.kind, Entry.text) for name, about in JOB_FIELDS.items() if name != "env"}
FIELDS = frozenset(JOB_FIELDS)
SIZES = ("nodes", "gpus")


def read_job(data: bytes, overrides: Mapping[str, Any] | None = None, ignored: Collection[str] = ()) -> Draft:
    """Return the job that a file describes, or raise `FormatError`. The server checks the limits."""
    draft, overrides = Draft(ignored), overrides or {}
    entries = read_root(data).entries(any_spelling=True)
    for name, entry in entries.items():
        if name not in (known := FIELDS | skypilot.FIELDS | set(ignored)):
            hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name[:100], known, n=1))
            raise error_at(entry.line, f"unknown field {excerpt(name)}{hint}")
    given = {name for name, entry in entries.items() if entry.value is not None}
    # Our own files must give a size, so one with only the fields that both dialects have is SkyPilot's.
    is_task = bool(given & (skypilot.FIELDS - FIELDS)) or given <= skypilot.FIELDS
    entries = draft.wanted(entries)
    for name, entry in (skypilot.read_task(entries, draft) if is_task else entries).items():
        if name == "env":
            draft.set_env(entry)
        else:
            draft.set(name, READERS[name](entry), entry)
    if is_task and not draft.fields.keys() & SIZES:
        draft.fields["nodes"] = 1
    _override(draft, overrides)
    if is_task:
        skypilot.finish_task(entries, draft, overrides)
    return draft


def _override(draft: Draft, overrides: Mapping[str, Any]) -> None:
    """Apply the flags: a size replaces the file's size of either kind, and variables go one by one."""
    if env := {**draft.fields.get("env", {}), **overrides.get("env", {})}:
        for name, value in env.items():
            if value is None:
                problem = (
                    f'{excerpt(name)} has no value; give one with --env, or write "" if it is to be empty'
                )
                raise error_at(draft.lines["env"], problem)
        overrides = {**overrides, "env": env} if "env" in overrides else overrides
    for name in [*overrides, *(SIZES if overrides.keys() & SIZES else ())]:
        draft.fields.pop(name, None)
        draft.lines.pop(name, None)
    draft.fields |= overrides
