"""Describes a job's state and placement as lines of text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from apps.words import count, listing
from rackconsole.cli.terminal import local_time, table
from rackconsole.client import FINISHED, Job, Outlook, Rank

Aliases = Mapping[str, str]
"""By the rack's name."""


def racks_in_words(names: Iterable[str], aliases: Aliases) -> str:
    return listing([aliases.get(name, name) for name in dict.fromkeys(names)])


def status(job: Job) -> str:
    if job["state"] == "cancelled" and job["reason"].startswith("cancelled by "):
        return f"Job {job['id']} was {job['reason'].removesuffix('.')}."
    verb = "was " if job["state"] == "cancelled" else "" if job["state"] in FINISHED else "is "
    return sentence(f"Job {job['id']} {verb}{job['state']}", job["reason"])


def sentence(start: str, reason: str) -> str:
    return f"{start}: {reason.removesuffix('.')}." if reason else f"{start}."


def story(job: Job, aliases: Aliases, *, names_type: bool) -> Iterator[str]:
    yield status(job)
    if job["origin"] != "console":
        whose = [
            f", {word} {name}" for word, name in (("owner", job["owner"]), ("team", job["team"])) if name
        ]
        yield f"On the cluster: {job['external_name']} ({job['origin']}){''.join(whose)}."
    yield (
        f"Size: {count(job['gpus'], 'GPU')} on {count(job['nodes'], 'node')}, "
        f"in slices of {job['slice_nodes']}."
    )
    if names_type:
        yield f"GPU type: {job['gpu_type']}."
    if job["same_spine"]:
        yield "All its racks must share a spine."
    yield from _prospects(job)
    for attempt in job["attempts"]:
        if attempt["ended_at"]:
            ended = f"Attempt {attempt['number']} ended at {local_time(attempt['ended_at'])}"
            seen_on = f"it was seen on {listing(attempt['seen_on'])}" if attempt["seen_on"] else ""
            yield sentence(ended, attempt["why"] or seen_on)
    yield from _seats(job["placement"], aliases)


def forecast(outlook: Outlook, aliases: Aliases) -> Iterator[str]:
    if outlook["starts_now"]:
        yield "It would start now."
    else:
        yield sentence("It would wait", outlook["reason"])
        yield from _prospects(outlook)
        if largest := outlook["largest_job_now"]:
            yield (
                f"The largest job that could start now: {count(largest['gpus'], 'GPU')} on "
                f"{count(largest['nodes'], 'node')}, in slices of {largest['slice_nodes']}."
            )
    if outlook["warning"]:
        yield sentence("Warning", outlook["warning"])
    yield from _seats(outlook["placement"], aliases)


def _prospects(waiting: Job | Outlook) -> Iterator[str]:
    if waiting["queue_position"]:
        yield f"Place in the queue: {waiting['queue_position']:,}."
    if waiting["estimated_start"]:
        yield f"Estimated start: {local_time(waiting['estimated_start'])}."


def _seats(placement: list[Rank], aliases: Aliases) -> Iterator[str]:
    rows = []
    for rack, group in groupby(placement, lambda seat: seat["rack"]):
        seats = list(group)
        first, last = seats[0]["rank"], seats[-1]["rank"]
        ranks = str(first) if first == last else f"{first}-{last}"
        rows.append([ranks, aliases.get(rack, rack), listing([seat["node"] for seat in seats])])
    if rows:
        yield from ["", *table(["RANKS", "RACK", "NODES"], rows)]
