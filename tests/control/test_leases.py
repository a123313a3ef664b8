"""Holders that are slow, hang or freeze. The rival is another thread, with a connection of its own."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection

from apps import bulk
from apps.loops import lease, outages
from apps.loops.models import Loop
from tests.servers import eventually

pytestmark = pytest.mark.django_db(transaction=True)
postgres_only = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no row locks")
TERM = timedelta(seconds=2)


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_EVERY_S", 0.1)


def rival():
    def acquire():
        try:
            return lease.acquire("work")
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        return pool.submit(acquire).result()


def test_work_that_outlasts_the_term_keeps_its_lease():
    with lease.holding("work", term=TERM):
        time.sleep(2.2)
        assert rival() is None
    assert rival()


def test_a_holder_that_hangs_loses_its_lease(monkeypatch):
    monkeypatch.setattr(lease, "LONGEST_SILENCE_S", 0.2)
    with lease.holding("work", term=TERM / 10) as holder:
        eventually(rival)
        with pytest.raises(lease.LeaseLost):
            holder.renew()


@postgres_only
def test_a_long_transaction_keeps_its_lease_and_nobody_waits_for_it():
    holder = lease.acquire("work", TERM)
    with holder.transaction():
        time.sleep(2.2)
        assert rival() is None
    assert rival() is None


@postgres_only
def test_a_holder_frozen_in_a_transaction_loses_its_session_and_lease(monkeypatch):
    monkeypatch.setattr(outages, "STALL_MS", 200)
    holder = lease.acquire("work", TERM / 10)
    outages.limit_stalls(connection)
    with pytest.raises(outages.DATABASE_TROUBLE), holder.transaction():
        eventually(rival)
    connection.close()


@postgres_only
def test_a_holder_frozen_in_a_copy_is_ended_by_its_rival(monkeypatch):
    monkeypatch.setattr(outages, "STALL_MS", 200)
    holder = lease.acquire("work", TERM / 10)
    outages.limit_stalls(connection)

    def rows():
        yield ("first",)
        eventually(rival, timeout_s=10)

    with pytest.raises(outages.DATABASE_TROUBLE), holder.transaction():
        bulk.insert(Loop, ["name"], rows())
    connection.close()
