"""The ways in which the site is broken."""

import signal
import threading
import time
from collections.abc import Callable
from math import inf
from random import Random

import redis

from benchmarks.chaos.evidence import Fault, Watcher
from benchmarks.chaos.site import Site
from benchmarks.chaos.traffic import Traffic
from tests.servers import eventually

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
IN_TRANSACTION = "in a transaction"


class Saboteur:
    def __init__(self, site: Site, traffic: Traffic, watcher: Watcher, random: Random) -> None:
        self.site, self.traffic, self.watcher, self.random = site, traffic, watcher, random
        self.frozen: set[str] = set()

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
        fault = Fault("restart redis")
        self.watcher.faults.append(fault)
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

    def _record_fault(self, kind: str, hit: list[str] | None = None) -> Fault:
        fault = Fault(kind, hit=hit or [], struck_s=time.time())
        self.watcher.faults.append(fault)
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


KINDS = [
    Saboteur.kill_worker,
    Saboteur.freeze_worker,
    Saboteur.freeze_in_transaction,
    Saboteur.kill_web,
    Saboteur.second_beat,
    Saboteur.flush_redis,
    Saboteur.restart_redis,
    Saboteur.restart_postgres,
]


def deal(faults: int, random: Random) -> list[Callable[[Saboteur], None]]:
    """Return the faults in order: each kind once, then rounds in which a worker is killed three times."""
    dealt = random.sample(KINDS, len(KINDS))
    later = [*KINDS, Saboteur.kill_worker, Saboteur.kill_worker]
    while len(dealt) < faults:
        dealt += random.sample(later, len(later))
    return dealt[:faults]
