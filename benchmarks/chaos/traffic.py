"""Users and operators, through the REST API. They write down what they asked for."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from random import Random

from benchmarks.chaos.evidence import OVER_QUOTA, Asked, NodeOutage
from benchmarks.chaos.site import Site
from rackconsole.client import ClientError, Job
from tests.servers import eventually

RACKS = "abcdef"
NODES_FOR_EACH_RACK = 6
NODES = [f"{rack}{number}" for rack in RACKS for number in range(1, NODES_FOR_EACH_RACK + 1)]
UNFINISHED_JOBS = 12
UNFINISHED = "SELECT id FROM jobs_job WHERE finished_at IS NULL AND team_id IS NULL ORDER BY id"
GATHER_S = 1
"""The policy's wait for a rack's other NVLink errors. By default it alone takes 5 s."""
SIZES = [{"gpus": 1}, {"gpus": 2}, {"nodes": 1}, {"nodes": 2}, {"nodes": 2}, {"nodes": 3}, {"nodes": 4}]
# It lingers after TERM, as a trainer that saves does, so a successor that starts early overlaps it.
RANK = """
note() {
    echo "$1 $EPOCHREALTIME ${RACKCONSOLE_LAUNCH_DIR##*/} $RACKCONSOLE_JOB_ID $RACKCONSOLE_ATTEMPT" \\
        "$RACKCONSOLE_RANK $RACKCONSOLE_NODE $RACKCONSOLE_GPUS" >>"$JOURNAL"
}
trap 'sleep 0.5; note stopped; exit 143' TERM
note started
sleep "$LASTS_S" & wait $! && note done
"""


class Traffic:
    def __init__(self, site: Site, seed: int) -> None:
        self.site, self.seed = site, seed
        self.asked = Asked()
        self.journal = site.folder / "ranks.journal"
        self.journal.touch()
        self._client = site.client()
        self._numbers = itertools.count()
        self._done = threading.Event()
        self._taken: dict[str, float] = {}
        self._choosing = threading.Lock()
        self._threads = [
            threading.Thread(target=it, daemon=True) for it in (self._use, self._break, self._move)
        ]

    def start(self) -> None:
        blocks = [f"BlockName={rack} Nodes={rack}[1-{NODES_FOR_EACH_RACK}]" for rack in RACKS]
        self._client.import_fleet("\n".join(blocks).encode())
        self._client.add_team(OVER_QUOTA, quota_gpus=0)
        self._client.request("PATCH", "policy/", {"gather_s": GATHER_S})
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def submit(self, random: Random) -> Job | None:
        """Submit a random job, and return it if it was accepted. If the answer is lost, it may yet run."""
        fields = {
            "name": f"chaos-{next(self._numbers)}",
            "run": RANK,
            "env": {"JOURNAL": str(self.journal), "LASTS_S": f"{random.uniform(1, 12):.1f}"},
            "movable": random.random() < 0.8,
            "recovery": random.choice(["restart", "restart", "replace"]),
            "grace_s": 10,
            **random.choice(SIZES),
            # Only a step of the clock can bring a job to the longer limit.
            "time_limit_s": random.choices([None, 4, 300], [75, 5, 20])[0],
        }
        with self._noting_errors():
            job = self._client.submit(**fields)
            self.asked.accepted[job["id"]] = fields["name"]
            return job
        return None

    def post(self, route: str, **body: object) -> None:
        """Send a request until it is answered."""

        def is_answered() -> bool:
            with self._noting_errors():
                try:
                    self._client.request("POST", route, body)
                except ClientError as error:
                    if error.status != HTTPStatus.CONFLICT:  # An earlier try did it.
                        raise
                return True
            return False

        eventually(is_answered, every_s=0.5)

    def take_busy_node(self, random: Random) -> str | None:
        """Return a node on which a rank runs, if there is one. Nobody else gets it until it is repaired."""
        with self._choosing:
            if not (busy := sorted(set(self._busy_nodes()) - self._taken.keys())):
                return None
            node = random.choice(busy)
            self._taken[node] = time.time()
            return node

    def repair(self, node: str) -> None:
        self.post(f"nodes/{node}/repair/", reason="chaos")
        self.asked.outages.append(NodeOutage(node, self._taken.pop(node), time.time()))

    def _use(self) -> None:
        random = Random(f"{self.seed} users")
        while not self._done.wait(random.uniform(0.2, 0.8)):
            unfinished = self.site.rows(UNFINISHED)
            if len(unfinished) < UNFINISHED_JOBS:
                self.submit(random)
            if unfinished and random.random() < 0.04:
                job_id = random.choice(unfinished).id
                self.asked.cancelled.add(job_id)
                with self._noting_errors():
                    self._client.cancel(job_id)

    def _break(self) -> None:
        random = Random(f"{self.seed} failures")
        while not self._done.wait(random.uniform(0.5, 2)):
            if node := self.take_busy_node(random):
                self.post(f"nodes/{node}/fail/", reason="chaos")
                self._done.wait(random.uniform(1, 3))
                self.repair(node)

    def _move(self) -> None:
        random = Random(f"{self.seed} moves")
        while not self._done.wait(random.uniform(1, 3)):
            if busy := self._busy_nodes():
                with self._noting_errors():
                    plan = self._client.propose_plan(rack=random.choice(busy)[0])
                    if plan["moves"]:
                        self._client.apply_plan(plan["id"])

    def _busy_nodes(self) -> list[str]:
        query = "SELECT name FROM fleet_node n JOIN jobs_launch ON node_id = n.id WHERE state = 'running'"
        return sorted(row.name for row in self.site.rows(query))

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        """Let a request fail. A refusal or an outage is to be expected, but a crash is written down."""
        try:
            yield
        except ClientError as error:
            if error.status == HTTPStatus.INTERNAL_SERVER_ERROR:
                self.asked.crashes.append(str(error))
