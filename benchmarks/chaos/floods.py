"""Too much at once: alerts and waiting jobs by the thousand, and a real fault to be found among them."""

import itertools
import threading
import time
from math import inf
from random import Random
from typing import Any

from benchmarks.chaos.evidence import OVER_QUOTA
from benchmarks.chaos.site import Site
from benchmarks.chaos.traffic import NODES, Traffic
from tests.servers import eventually, within

ALERTS = 5000
DEEP_QUEUE = 6000
GIVE_UP_S = 20
HARMLESS_XIDS = (13, 31, 45, 145)
LINK_FAULT, FELL_OFF_THE_BUS = 149, 79
ACTED_ON = """
    SELECT 1 FROM fleet_node n WHERE name = %s AND health = 'failed'
    AND NOT EXISTS (SELECT FROM jobs_launch WHERE node_id = n.id AND gone_at IS NULL AND cause = '')
"""
COLUMNS = """
    SELECT string_agg(quote_ident(column_name), ', ') AS names FROM information_schema.columns
    WHERE table_name = 'jobs_job' AND column_name <> 'id' AND is_generated = 'NEVER'
"""
CANCEL_ALL = """
    UPDATE jobs_job
    SET state = 'cancelled', cancel_requested = true, version = version + 1, finished_at = now()
    WHERE name = %s AND state = 'queued' RETURNING id
"""


class Floods:
    def __init__(self, site: Site, traffic: Traffic, random: Random) -> None:
        self.site, self.traffic, self.random = site, traffic, random
        self._numbers = itertools.count()

    def break_a_link(self) -> float:
        """Report Xid 149 under a running job. Returns the time until the node is out and recovery acts."""
        node, since_s = eventually(lambda: self.traffic.take_busy_node(self.random)), time.monotonic()
        self._send(self._alerts([(node, LINK_FAULT)]))
        is_out = within(GIVE_UP_S, lambda: self.site.rows(ACTED_ON, node))
        took_s = time.monotonic() - since_s if is_out else inf
        self.traffic.repair(node)
        return took_s

    def send_harmless_alerts(self) -> threading.Thread:
        """Start to send a flood from every node, and then all of it again, as Alertmanager does."""
        alerts = self._alerts(
            [(self.random.choice(NODES), self.random.choice(HARMLESS_XIDS)) for _ in range(ALERTS)]
        )
        sender = threading.Thread(target=lambda: [self._send(alerts) for _ in range(2)], daemon=True)
        sender.start()
        return sender

    def raise_false_alarms(self) -> bool:
        """Have every node report a fatal fault, and take it back. Returns whether the brake engaged."""
        alerts = self._alerts([(node, FELL_OFF_THE_BUS) for node in NODES for _ in range(20)])
        self._send(alerts)
        is_braked = bool(
            eventually(lambda: self.site.rows("SELECT engaged_at FROM health_brake"))[0].engaged_at
        )
        time.sleep(self.random.uniform(1, 2))
        self._send([alert | {"status": "resolved"} for alert in alerts])
        self.traffic.post("health/brake/reset/")
        return is_braked

    def queue_over_quota(self) -> None:
        """Submit a job for a team with no quota, and copy its row, as the API would take minutes."""
        first = self.site.client().submit(name=OVER_QUOTA, team=OVER_QUOTA, nodes=1)
        [(columns,)] = self.site.rows(COLUMNS)
        copies = f"SELECT {columns} FROM jobs_job, generate_series(2, {DEEP_QUEUE}) WHERE id = %s"
        self.site.rows(f"INSERT INTO jobs_job ({columns}) {copies} RETURNING id", first["id"])
        self.traffic.asked.over_quota += DEEP_QUEUE

    def cancel_over_quota(self) -> None:
        def is_done() -> bool:
            self.site.rows(CANCEL_ALL, OVER_QUOTA)
            left = (
                "SELECT count(*) FROM jobs_job WHERE name = %s AND state = 'queued' AND finished_at IS NULL"
            )
            return self.site.rows(left, OVER_QUOTA) == [(0,)]

        eventually(is_done)

    def _alerts(self, xids: list[tuple[str, int]]) -> list[dict[str, Any]]:
        """Return new alerts. They started far in the future, which the console takes to mean just now."""
        self.traffic.asked.alerts += len(xids)
        return [
            {"labels": {"node": node, "xid": xid, "number": next(self._numbers)}, "startsAt": "2200-01-01"}
            for node, xid in xids
        ]

    def _send(self, alerts: list[dict[str, Any]]) -> None:
        self.traffic.post("health/alertmanager/", alerts=alerts)
