"""Groups a preview's jobs under headings, by what would become of them."""

from collections.abc import Sequence
from typing import NamedTuple

from apps.engine.rehearsal import Effect, Fate
from apps.jobs.models import Job
from apps.words import count

WORDS = {
    Fate.FAILS: ("job", "will fail for good", "A job whose recovery is none is not restarted."),
    Fate.QUEUES: ("job", "will stop and wait in the queue", "There is no room elsewhere."),
    Fate.MOVES: ("job", "will be moved", "A job that restarts loses whatever it has not saved."),
    Fate.ENDS: (
        "job",
        "will end meanwhile",
        "A job that is ending, or reaches its time limit, is not restarted.",
    ),
    Fate.STAYS: ("job", "will stay", ""),
    Fate.NOT_OURS: ("steered job", "will stay", "Only its owner can stop such a job, on the cluster."),
}


class Group(NamedTuple):
    fate: Fate
    title: str
    note: str
    rows: list[tuple[Job, Effect]]


def grouped(effects: Sequence[Effect]) -> list[Group]:
    jobs = Job.objects.select_related("owner", "team").in_bulk([effect.job for effect in effects])
    return [
        Group(fate, f"{count(len(rows), noun)} {verb}", note, rows)
        for fate, (noun, verb, note) in WORDS.items()
        if (rows := [(jobs[effect.job], effect) for effect in effects if effect.fate is fate])
    ]
