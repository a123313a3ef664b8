"""History at its fullest: its size on disk, and the time to add to it and read it.

python -m benchmarks.reports [RACKS]
"""

import sys
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from statistics import median

from benchmarks.stack import sqlite_installation

TEAMS = 20


def cpu_ms(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return 1000 * (time.process_time() - began)

    return median(once() for _ in range(5))


def measure(racks: int) -> None:
    import time_machine
    from django.db import connection, transaction
    from django.test import Client
    from django.utils import timezone

    from apps.accounts.models import User
    from apps.console.charts.trend import trend_chart
    from apps.control.decider.loading import load
    from apps.control.services.importing import import_fleet
    from apps.reports import sampling, waits
    from apps.reports.ledger import Ledger
    from apps.reports.models import COLUMNS, RackSample
    from apps.reports.periods import LABELS, PERIODS
    from apps.reports.tiers import DAILY, TIERS

    import_fleet("".join(f"BlockName=r{n} Nodes=r{n}-n[1-18]\n" for n in range(racks)).encode(), "benchmark")
    state, now = load().state, timezone.now()
    now_s = int(now.timestamp())
    began_s = DAILY.oldest_s(now_s)
    ledger = Ledger(began_s, now_s, state.slice_nodes)
    bars_s = {waits.rounded_s(1.05**power) for power in range(234)}  # Up to a day.
    for tier in TIERS:
        for start_s, seconds in tier.cut(began_s, now_s, now_s):
            # No column is zero and no bar is empty, which is the worst case for size.
            key, amounts = (tier.length_s, start_s), [9 * seconds] * len(COLUMNS)
            ledger.fleet[*key, state.slice_nodes] = [racks * amount for amount in amounts]
            ledger.racks.update({(*key, rack.id): amounts for rack in state.racks})
            ledger.teams.update({(*key, f"team-{n}"): amounts for n in range(TEAMS)})
            ledger.waits.update((*key, nodes, wait_s) for nodes in waits.SIZES for wait_s in bars_s)

    def size_mb() -> float:
        with connection.cursor() as cursor:
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            return cursor.fetchone()[0] / 1e6

    empty_mb = size_mb()
    with transaction.atomic():
        ledger.save()
    sampling.begin(began_s, now_s)
    print(f"{RackSample.objects.count():,} rows for racks; {size_mb() - empty_mb:.0f} MB in all")

    with time_machine.travel(now, tick=False) as clock:
        print(f"sample: {cpu_ms(lambda: (clock.shift(timedelta(minutes=1)), sampling.sample())):.0f} ms")
    print(f"trend: {cpu_ms(trend_chart):.1f} ms; a rack's: {cpu_ms(partial(trend_chart, 1)):.1f} ms")
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_user("viewer"))
    for period in PERIODS:
        read = partial(client.get, "/reports/", {"period": period.name})
        assert read().status_code == 200
        print(f"page for {LABELS[period.name]}: {cpu_ms(read):.0f} ms")


if __name__ == "__main__":
    with sqlite_installation():
        measure(int(sys.argv[1]) if len(sys.argv) > 1 else 278)
