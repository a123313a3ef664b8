"""The ways in which the site is broken."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from math import inf
from random import Random

import redis

from benchmarks.chaos.checks import BACK_WITHIN_S
from benchmarks.chaos.clock import STEP_S
from benchmarks.chaos.evidence import Fault, Watcher
from benchmarks.chaos.floods import Floods
from benchmarks.chaos.site import Site
from benchmarks.chaos.traffic import Traffic
from tests.servers import eventually, within

AIM_S = 4
LONG_FREEZE_S = 35
"""Longer than the age at which a sweep takes a launch for an orphan."""
HELD = "SELECT name, split_part(holder, ':', 2)::int AS pid FROM loops_lease WHERE expires_at > now()"
SESSIONS = "SELECT application_name AS name, backend_xid IS NOT NULL AS is_writing FROM pg_stat_activity"
UNDER_WAY = """
    SELECT 'launch' AS work FROM jobs_launch WHERE gone_at IS NULL AND state = 'pending'
    UNION SELECT CASE cause WHEN 'fault' THEN 'recovery' ELSE cause END
    FROM jobs_launch WHERE NOT released AND cause IN ('fault', 'move')
"""
NO_SPACE = "SELECT 1 FROM jobs_launch WHERE gone_at IS NULL AND message LIKE '%No space left%'"
IN_TRANSACTION = "in a transaction"
REFUSED = "a write was refused"
FULL_FOR_S = 4
SUBMITS_TO_FILL = 40
"""More jobs than fit in the room that is left in a table's last page."""
QUEUE_STANDS_FOR = 5
"""How many later faults strike while a deep queue stands."""


class Saboteur:
    def __init__(self, site: Site, traffic: Traffic, watcher: Watcher, random: Random) -> None:
        self.site, self.traffic, self.watcher, self.random = site, traffic, watcher, random
        self.frozen: set[str] = set()
        self.floods = Floods(site, traffic, random)
        self.queue_goes_after: float = inf
        """The number of the last fault that the deep queue, if there is one, stands through."""

    def kill_worker(self) -> None:
        work = self.random.choice(["launch", "recovery", "move"])
        name, hit = self._freeze_during(f"during a {work}")
        self._record_fault("kill worker", hit)
        self.site.kill(name)
        self.site.start("worker")

    def freeze_worker(self) -> None:
        self._freeze("freeze worker", "holding the sync lease")

    def freeze_in_transaction(self) -> None:
        self._freeze("freeze in transaction", IN_TRANSACTION)

    def kill_web(self) -> None:
        eventually(self.site.answers)
        self._record_fault("kill web")
        self.site.kill(*self.site.named("web"))
        self.site.start("web")

    def second_beat(self) -> None:
        """Start another beat beside the newest one, and kill any older."""
        self._record_fault("second beat")
        for older in self.site.named("beat")[:-1]:
            self.site.kill(older)
        self.site.start("beat")

    def flush_redis(self) -> None:
        with redis.Redis.from_url(self.site.redis.url) as client:
            client.flushall()
        self._record_fault("flush redis")

    def restart_redis(self) -> None:
        down_s, user = self.random.uniform(0.5, 3), Random(self.random.random())
        eventually(self.site.answers)
        self.site.redis.stop(signal.SIGKILL)
        fault = self._begin("restart redis")
        fault.submit_s = time.time() - fault.at_s if self.traffic.submit(user) else inf
        time.sleep(down_s)
        self.site.redis.start()
        fault.struck_s = time.time()

    def restart_postgres(self) -> None:
        """Shut down or crash PostgreSQL, and start it again. SIGQUIT is the crash."""
        began_s = time.time()
        self.site.postgres.stop(self.random.choice([signal.SIGINT, signal.SIGQUIT]))
        self._record_fault("restart postgres").at_s = began_s
        time.sleep(self.random.uniform(0, 2))
        self.site.postgres.start()

    def step_clock_back(self) -> None:
        self._step_clock("step clock back", -1)

    def step_clock_forward(self) -> None:
        self._step_clock("step clock forward", 1)

    def fill_data_disk(self) -> None:
        """Fill the disk on which launches are recorded. Workers log that at most once in 30 s each."""
        fault, refusals = self._begin("fill data disk"), self._count_refusals()
        with self.site.data_disk.full():
            time.sleep(self.random.uniform(2, FULL_FOR_S))
            if self._count_refusals() > refusals or self.site.rows(NO_SPACE):
                fault.hit.append(REFUSED)
        fault.struck_s = time.time()

    def fill_database_disk(self) -> None:
        """Fill PostgreSQL's disk, and submit until it refuses. Start it again if it has given up."""
        eventually(self.site.answers)
        fault, user = self._begin("fill database disk"), Random(self.random.random())
        with self.site.database_disk.full():
            if not all(self.traffic.submit(user) for _ in range(SUBMITS_TO_FILL)):
                fault.hit.append(REFUSED)
            time.sleep(self.random.uniform(0.5, 1.5))
        eventually(lambda: self.site.rows("SELECT 1") or not self.site.postgres.is_running())
        if not self.site.postgres.is_running():
            fault.hit.append("PostgreSQL gave up")
            self.site.postgres.start()
        fault.struck_s = time.time()

    def flood_alerts(self) -> None:
        self._let_outages_end()
        fault, sender = self._record_fault("flood alerts"), self.floods.send_harmless_alerts()
        fault.node_out_s = self.floods.break_a_link()
        sender.join()

    def raise_false_alarms(self) -> None:
        fault = self._begin("raise false alarms")
        fault.is_braked = self.floods.raise_false_alarms()
        fault.struck_s = time.time()

    def deepen_queue(self) -> None:
        self._let_outages_end()
        fault = self._begin("deepen queue")
        self.floods.queue_over_quota()
        fault.struck_s, self.queue_goes_after = time.time(), len(self.watcher.faults) + QUEUE_STANDS_FOR
        fault.node_out_s = self.floods.break_a_link()

    def empty_queue(self) -> None:
        self.floods.cancel_over_quota()
        self.queue_goes_after = inf

    def _step_clock(self, kind: str, sign: int) -> None:
        """Step the console's clock or the database's, or step both to the same time."""
        both = [self.site.console_clock, self.site.database_clock]
        stepped = self.random.choice([both, both, both[:1], both[1:]])
        furthest_s = max(sign * clock.offset_s for clock in stepped)
        offset_s = sign * (furthest_s + self.random.choice([STEP_S, STEP_S, 6 * STEP_S]))
        for clock in stepped:
            clock.step(offset_s - clock.offset_s)
        self._record_fault(
            kind, [f"the clocks {'agree' if both[0].offset_s == both[1].offset_s else 'differ'}"]
        )
        for clock, read_s in zip(both, self._read_clocks(), strict=True):
            assert abs(read_s - clock.offset_s - time.time()) < STEP_S / 2, "a clock did not step"

    def _read_clocks(self) -> tuple[float, float]:
        user = Random(self.random.random())
        job = eventually(lambda: self.traffic.submit(user))
        [(database_s,)] = eventually(lambda: self.site.rows("SELECT extract(epoch FROM now())::float"))
        return datetime.fromisoformat(job["submitted_at"]).timestamp(), database_s

    def _count_refusals(self) -> int:
        return sum(self.site.log(name).read_text().count("[Errno 28]") for name in self.site.named("worker"))

    def _let_outages_end(self) -> None:
        """Wait until the loops and the API are back, so that a node's time shows one fault alone."""
        within(BACK_WITHIN_S, lambda: not self.watcher.unanswered())
        eventually(self.site.answers)

    def _begin(self, kind: str) -> Fault:
        """Record a fault that lasts. The caller sets `struck_s` when it is over."""
        fault = Fault(kind)
        self.watcher.faults.append(fault)
        return fault

    def _record_fault(self, kind: str, hit: list[str] | None = None) -> Fault:
        fault = self._begin(kind)
        fault.hit, fault.struck_s = hit or [], time.time()
        return fault

    def _freeze(self, kind: str, aim: str) -> None:
        extra_s = LONG_FREEZE_S if self.random.random() < 0.1 else self.random.uniform(0, 1)
        name, hit = self._freeze_during(aim)
        fault = self._record_fault(kind, hit)
        self.frozen.add(name)

        def thaw() -> None:
            """Resume the worker once the others have taken over, so it cannot be what revives the loops."""
            while fault.back_after_s is None and not self.watcher.done.wait(0.1):
                pass
            if not self.watcher.done.wait(extra_s):
                self.site.signal(name, signal.SIGCONT)
            self.frozen.remove(name)

        threading.Thread(target=thaw, daemon=True).start()

    def _freeze_during(self, aim: str) -> tuple[str, list[str]]:
        """Freeze a worker while it does `aim`, or anything after a while. Return its name and activities."""
        eventually(lambda: len(self._working()) > 1)
        began_s = time.monotonic()
        while True:
            aimed_for_s = time.monotonic() - began_s
            for name in self._working():
                if self._is_good_target(self._doing(name), aim, aimed_for_s):
                    self.site.signal(name, signal.SIGSTOP)
                    time.sleep(0.02)  # For a statement that it had sent to end.
                    if self._is_good_target(hit := self._doing(name), aim, aimed_for_s):
                        return name, hit or ["holding no lease"]
                    self.site.signal(name, signal.SIGCONT)
            time.sleep(0.003)

    @staticmethod
    def _is_good_target(doing: list[str], aim: str, aimed_for_s: float) -> bool:
        patience_s = 4 * AIM_S if aim == IN_TRANSACTION else AIM_S
        return aim in doing or aimed_for_s > patience_s * (1 if doing else 2)

    def _working(self) -> list[str]:
        connected = {session.name for session in self.site.rows(SESSIONS)}
        return [name for name in self.site.named("worker") if name in connected - self.frozen]

    def _doing(self, name: str) -> list[str]:
        pid = self.site.processes[name].pid
        doing = [f"holding the {lease.name} lease" for lease in self.site.rows(HELD) if lease.pid == pid]
        if doing:
            doing += [IN_TRANSACTION] if (name, True) in self.site.rows(SESSIONS) else []
            doing += [f"during a {row.work}" for row in self.site.rows(UNDER_WAY)]
        return doing


KINDS = {
    Saboteur.kill_worker: 8,
    Saboteur.freeze_worker: 4,
    Saboteur.freeze_in_transaction: 2,
    Saboteur.kill_web: 3,
    Saboteur.second_beat: 3,
    Saboteur.flush_redis: 6,
    Saboteur.restart_redis: 3,
    Saboteur.restart_postgres: 4,
    Saboteur.step_clock_back: 5,
    Saboteur.step_clock_forward: 5,
    Saboteur.fill_data_disk: 2,
    Saboteur.fill_database_disk: 2,
    Saboteur.flood_alerts: 1,
    Saboteur.raise_false_alarms: 1,
    Saboteur.deepen_queue: 1,
}
"""Each kind of fault, and how many times it comes in a round of 50."""


def deal(faults: int, random: Random) -> list[Callable[[Saboteur], None]]:
    """Return the faults in order: rounds in a random order, of which the first begins with each kind once."""
    dealt = random.sample(list(KINDS), len(KINDS))
    left = Counter(KINDS) - Counter(dealt)
    while len(dealt) < faults:
        dealt += random.sample(list(left.elements()), left.total())
        left = Counter(KINDS)
    return dealt[:faults]
