"""One run: break things, stop, wait for the jobs to end, and gather the evidence."""

import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from benchmarks.chaos.checks import BACK_WITHIN_S
from benchmarks.chaos.evidence import Evidence, Watcher, gather
from benchmarks.chaos.faults import Saboteur, deal
from benchmarks.chaos.site import running_site
from benchmarks.chaos.traffic import Traffic
from tests.servers import within

OVERLAP_S = 6
"""No fault is added to an outage older than this. Otherwise faults alone could keep the loops down."""
DRAIN_S = 120


def run(folder: Path, faults: int, seed: int, tell: Callable[[str], object] = lambda line: None) -> Evidence:
    random = Random(seed)
    with running_site(folder) as site:
        traffic, watcher = Traffic(site, seed), Watcher(site)
        saboteur = Saboteur(site, traffic, watcher, random)

        def is_down_for(seconds: float) -> bool:
            return any(time.time() - fault.at_s > seconds for fault in watcher.unanswered())

        def is_at_rest() -> bool:
            busy = site.rows("SELECT 1 FROM jobs_job WHERE finished_at IS NULL")
            return not (busy or saboteur.frozen or watcher.unanswered())

        traffic.start()
        watcher.start()
        try:
            for number, inject in enumerate(deal(faults, random), start=1):
                time.sleep(random.uniform(0.1, 0.7))
                if not within(2 * BACK_WITHIN_S, lambda: not is_down_for(OVERLAP_S)):
                    break
                inject(saboteur)
                tell(f"{number}: {', '.join([watcher.faults[-1].kind, *watcher.faults[-1].hit])}")
                if number >= saboteur.queue_goes_after:
                    saboteur.empty_queue()
            saboteur.empty_queue()
            traffic.stop()
            within(DRAIN_S, is_at_rest)
            return gather(site, traffic.asked, watcher, traffic.journal)
        finally:
            watcher.done.set()
            traffic.stop()
