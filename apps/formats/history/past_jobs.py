"""The jobs that a site ran, whatever the format of the file that lists them."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum


class Skip(StrEnum):
    """Why a row is not a job to replay. Each reads after "rows"."""

    STEP = "for job steps, such as .batch"
    NEVER_RAN = "for jobs that never ran, or ran for no time"
    NO_RUN_TIME = "with no end or run time"
    REPEATED = "repeated from elsewhere in the file"
    COMMENTED = "commented out"


@dataclass(frozen=True, slots=True)
class PastJob:
    """One run of a job, with None for what the file does not say. It has `nodes`, `gpus` or both."""

    id: str
    submit_s: int
    run_s: int
    nodes: int | None = None
    gpus: int | None = None
    start_s: int | None = None
    eligible_s: int | None = None
    """When its dependencies and holds had cleared."""
    limit_s: int | None = None
    slice_nodes: int | None = None
    movable: bool | None = None
    preemptible: bool | None = None
    is_unfinished: bool = False


@dataclass(slots=True)
class History:
    jobs: list[PastJob] = field(default_factory=list)
    """In the order written. The runs of a requeued job share an id."""
    skipped: Counter[Skip] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    """Sentences on how the file was read."""
    _place_of_run: dict[tuple[str, int, int | None], int] = field(default_factory=dict, compare=False)

    def add(self, job: PastJob | Skip) -> None:
        """Add a run, or count a skipped row. Of a run that overlapping exports repeat, keep the fuller."""
        if isinstance(job, Skip):
            self.skipped[job] += 1
            return
        place = self._place_of_run.setdefault((job.id, job.submit_s, job.start_s), len(self.jobs))
        earlier = self.jobs[place] if place < len(self.jobs) else None
        if earlier and (earlier == job or earlier.is_unfinished or job.is_unfinished):
            self.jobs[place] = max(earlier, job, key=lambda run: (not run.is_unfinished, run.run_s))
            self.skipped[Skip.REPEATED] += 1
        else:
            self.jobs.append(job)
