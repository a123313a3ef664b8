"""Users who send jobs, nodes that fail under them, and an operator who applies plans."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from random import Random

from benchmarks.chaos.clusters.cluster import Cluster, Order
from benchmarks.chaos.clusters.evidence import Evidence, Outage
from rackconsole.client import Client, ClientError
from tests.servers import eventually

UNFINISHED_JOBS = 6
ERRANDS_S = 60
SIZES = [(1, 2), (1, 4), (2, 4), (2, 4), (3, 4), (4, 4)]
"""Nodes, and GPUs on each."""


class Traffic:
    def __init__(self, cluster: Cluster, client: Client, seen: Evidence, seed: int, longest_s: float) -> None:
        self._cluster, self._client, self._seen = cluster, client, seen
        self._random, self._longest_s = Random(f"{seed} traffic"), longest_s
        self._done = threading.Event()
        self._threads = ThreadPoolExecutor()
        self._tasks: list[Future[None]] = []
        self._out: set[str] = set()

    def __enter__(self) -> "Traffic":
        self._start(self._keep_jobs_coming)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """Wait until every node is back, and raise whatever went wrong in the background."""
        _, *errands = self._tasks
        wait(errands, timeout=0 if error else ERRANDS_S)  # They need running jobs, so those keep coming.
        self._done.set()
        self._threads.shutdown(wait=not error)
        for task in () if error else self._tasks:
            task.result()

    def bring_about(self, work: str, *, may_die: bool) -> None:
        """Give the console a launch, a recovery or a move to do. Unless it may die, a node reports an Xid."""
        fail_a_node = partial(self._fail_a_node, may_die=may_die)
        self._start({"launch": self._submit, "recovery": fail_a_node, "move": self._empty_a_rack}[work])

    def _start(self, task: Callable[[], None]) -> None:
        self._tasks.append(self._threads.submit(task))

    def _keep_jobs_coming(self) -> None:
        while not self._done.is_set():
            for _ in range(UNFINISHED_JOBS - len(self._cluster.tidy())):
                self._submit()
            self._done.wait(2)

    def _submit(self) -> None:
        lasts_s = self._random.uniform(self._longest_s / 3, self._longest_s)
        order = Order(*self._random.choice(SIZES), lasts_s, is_movable=self._random.random() < 0.7)
        if name := self._cluster.submit(order):
            self._seen.accepted.add(name)

    def _fail_a_node(self, *, may_die: bool) -> None:
        if nodes := sorted({place["node"] for place in self._places()} - self._out):
            self._out.add(node := self._random.choice(nodes))
            has_died, since_s = self._random.random() < 0.4 and may_die, time.time()
            with self._cluster.dead(node) if has_died else self._reported(node):
                self._done.wait(self._longest_s * self._random.uniform(1 / 8, 5 / 12))
            self._seen.outages.append(Outage(node, since_s, time.time(), has_died))
            self._out.remove(node)

    @contextmanager
    def _reported(self, node: str) -> Iterator[None]:
        self._post("health/events/", {"node": node, "xid": 79})
        yield
        self._post(f"nodes/{node}/repair/", {})

    def _empty_a_rack(self) -> None:
        racks = sorted({place["rack"] for place in self._places(only_movable=True)})
        for rack in self._random.sample(racks, len(racks)):
            with suppress(ClientError):
                if (plan := self._client.propose_plan(rack=rack))["moves"]:
                    self._client.apply_plan(plan["id"])
                    self._seen.plans += 1
                    return

    def _places(self, *, only_movable: bool = False) -> list[dict[str, str]]:
        """Return where jobs run, waiting until some do."""
        places: list[dict[str, str]] = []
        while not places and not self._done.wait(0.2):
            with suppress(ClientError):
                jobs = self._client.jobs(origin="steered", state="running")
                places = [at for job in jobs if job["movable"] or not only_movable for at in job["placement"]]
        return places

    def _post(self, route: str, body: dict[str, object]) -> None:
        def is_answered() -> bool:
            try:
                self._client.request("POST", route, body)
            except ClientError as error:
                return error.status == 409  # An earlier try did it.
            return True

        eventually(is_answered, timeout_s=180, every_s=0.5)
