"""Asks the backend to start pending launches: the most urgent first, and only so many in one pass."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from django.conf import settings

from apps.backends.base import AttemptSpec, Backend, BackendUnavailable, RankSpec
from apps.batches import batched
from apps.control.reconciler.live import PENDING, Live
from apps.engine.model import gpu_indexes
from apps.jobs.models import Attempt, Job, JobState, Launch, LaunchState
from apps.jobs.progress import token_for
from apps.loops.lease import Holder

NOT_LAUNCHED = "not launched yet: the backend did not take it, and will be asked again"
FAILED_LAUNCHES_FOR_EACH_PASS = 2
LAUNCHING_S = 0.25
ATTEMPTS_READ_AT_ONCE = 100


@dataclass(slots=True)
class Launcher:
    rest_of_pass_s: float = 0
    """What the last pass took apart from launching. Launching gets as long, or a large fleet would crawl."""
    spent_s: float = 0
    _asked_s: dict[int, float] = field(default_factory=dict)
    """When this process last asked for each launch that is still pending."""

    def launch(self, holder: Holder, backend: Backend, live: list[Live]) -> set[int]:
        """Launch what time allows. Returns the ids of the new launches that were left for the next pass."""
        pending: defaultdict[int, list[Live]] = defaultdict(list)
        for launch in live:
            if launch.state == PENDING:
                pending[launch.attempt_id].append(launch)
        self._asked_s = {it.ref.id: self._last_asked_s(it) for its in pending.values() for it in its}
        if not pending:
            return set()
        began_s, failures_left = time.monotonic(), FAILED_LAUNCHES_FOR_EACH_PASS
        for attempt, spec in _specs(self._in_order(pending, live)):
            holder.renew()
            launches = pending.pop(attempt.id)
            try:
                backend.launch(spec, [launch.ref for launch in launches])
            except BackendUnavailable as trouble:
                # It may be this job's trouble alone, such as its namespace's webhook, so the others go on.
                # Anyone may read a job's reason, and the backend's words may quote its command.
                Job.objects.filter(id=attempt.job_id, state=JobState.STARTING).update(reason=NOT_LAUNCHED)
                attempt.launches.filter(state=LaunchState.PENDING).update(message=str(trouble))
                failures_left -= 1
            self._asked_s |= {launch.ref.id: time.monotonic() for launch in launches}
            self.spent_s = time.monotonic() - began_s
            if not failures_left:
                return set()  # They can wait for beat.
            if self.spent_s >= max(LAUNCHING_S, self.rest_of_pass_s):
                break
        left = (launch for launches in pending.values() for launch in launches)
        return {it.ref.id for it in left if not it.pending_since and self._last_asked_s(it) == -inf}

    def _last_asked_s(self, launch: Live) -> float:
        return self._asked_s.get(launch.ref.id, -inf)

    def _in_order(self, pending: dict[int, list[Live]], live: list[Live]) -> list[int]:
        """Order the attempts so that each gets a turn. Of new ones, spares and restarts go first."""
        under_way = {launch.attempt_id for launch in live if launch.state != PENDING}

        def place(attempt_id: int) -> tuple[float, bool, bool, str, int]:
            last = pending[attempt_id][-1]
            is_first_start = attempt_id not in under_way and last.ref.attempt == 1
            asked = self._last_asked_s(last), bool(last.pending_since)
            return *asked, is_first_start, last.job_reason, attempt_id

        return sorted(pending, key=place)


def _specs(attempt_ids: list[int]) -> Iterator[tuple[Attempt, AttemptSpec]]:
    """Yield each attempt with what the backend needs to know of it, reading only a little ahead."""
    columns = ("attempt_id", "rank", "node__name", "rack__name", "gpu_mask")
    for ids in batched(attempt_ids, ATTEMPTS_READ_AT_ONCE):
        ranks: defaultdict[int, dict[int, RankSpec]] = defaultdict(dict)
        launches = Launch.objects.filter(attempt__in=ids)
        for attempt_id, rank, node, rack, mask in launches.values_list(*columns):
            # A replacement comes later, and wins.
            ranks[attempt_id][rank] = RankSpec(rank, node, rack, tuple(gpu_indexes(mask)))
        attempts = Attempt.objects.select_related("job__profile", "job__node_check").in_bulk(ids)
        for attempt in filter(None, map(attempts.get, ids)):
            yield attempt, _spec(attempt, ranks[attempt.id])


def _spec(attempt: Attempt, ranks: dict[int, RankSpec]) -> AttemptSpec:
    job = attempt.job
    return AttemptSpec(
        job_id=job.id,
        attempt=attempt.number,
        name=job.name,
        slice_nodes=job.slice_nodes,
        ranks=tuple(ranks[rank] for rank in sorted(ranks)),
        grace_s=job.grace_s,
        setup=job.setup,
        run=job.run,
        workdir=job.workdir,
        image=job.image,
        env=job.env,
        profile=job.profile.options if job.profile else {},
        secrets=tuple(job.secrets),
        time_limit_s=job.time_limit_s,
        stamp=job.stamp,
        console_url=settings.CONSOLE_URL,
        job_token=token_for(attempt),
        is_node_check=hasattr(job, "node_check"),
    )
