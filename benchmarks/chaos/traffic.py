"""Users and operators, through the REST API. They write down what they asked for."""

import itertools
import threading
import time
from contextlib import suppress
from random import Random

from benchmarks.chaos.evidence import Asked, NodeOutage
from benchmarks.chaos.site import Site
from rackconsole.client import ClientError
from tests.servers import eventually

RACKS = "abcdef"
NODES_FOR_EACH_RACK = 6
UNFINISHED_JOBS = 12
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
        self._threads = [
            threading.Thread(target=it, daemon=True) for it in (self._use, self._break, self._move)
        ]

    def start(self) -> None:
        blocks = [f"BlockName={rack} Nodes={rack}[1-{NODES_FOR_EACH_RACK}]" for rack in RACKS]
        self._client.import_fleet("\n".join(blocks).encode())
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def submit(self, random: Random) -> bool:
        """Submit a random job, and return whether it was accepted. If the answer is lost, it may yet run."""
        fields = {
            "name": f"chaos-{next(self._numbers)}",
            "run": RANK,
            "env": {"JOURNAL": str(self.journal), "LASTS_S": f"{random.uniform(1, 12):.1f}"},
            "movable": random.random() < 0.8,
            "recovery": random.choice(["restart", "restart", "replace"]),
            "grace_s": 10,
            **random.choice(SIZES),
            **({"time_limit_s": 4} if random.random() < 0.05 else {}),
        }
        try:
            self.asked.accepted[self._client.submit(**fields)["id"]] = fields["name"]
        except ClientError:
            return False
        return True

    def _use(self) -> None:
        random = Random(f"{self.seed} users")
        while not self._done.wait(random.uniform(0.2, 0.8)):
            unfinished = self.site.rows("SELECT id FROM jobs_job WHERE finished_at IS NULL ORDER BY id")
            if len(unfinished) < UNFINISHED_JOBS:
                self.submit(random)
            if unfinished and random.random() < 0.04:
                job_id = random.choice(unfinished).id
                self.asked.cancelled.add(job_id)
                with suppress(ClientError):
                    self._client.cancel(job_id)

    def _break(self) -> None:
        random = Random(f"{self.seed} failures")
        while not self._done.wait(random.uniform(0.5, 2)):
            if busy := self._busy_nodes():
                node, since_s = random.choice(busy), time.time()
                self._post_until_answered(f"nodes/{node}/fail/")
                self._done.wait(random.uniform(1, 3))
                self._post_until_answered(f"nodes/{node}/repair/")
                self.asked.outages.append(NodeOutage(node, since_s, time.time()))

    def _move(self) -> None:
        random = Random(f"{self.seed} moves")
        while not self._done.wait(random.uniform(1, 3)):
            if busy := self._busy_nodes():
                with suppress(ClientError):
                    plan = self._client.propose_plan(rack=random.choice(busy)[0])
                    if plan["moves"]:
                        self._client.apply_plan(plan["id"])

    def _busy_nodes(self) -> list[str]:
        query = "SELECT name FROM fleet_node n JOIN jobs_launch ON node_id = n.id WHERE state = 'running'"
        return sorted(row.name for row in self.site.rows(query))

    def _post_until_answered(self, route: str) -> None:
        def is_answered() -> bool:
            try:
                self._client.request("POST", route, {"reason": "chaos"})
            except ClientError as error:
                return error.status == 409  # An earlier try did it.
            return True

        eventually(is_answered, every_s=0.5)
