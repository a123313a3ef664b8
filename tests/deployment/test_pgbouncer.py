"""The stall timeouts, with and without a real PgBouncer that pools by transaction."""

import psycopg
import pytest
from django.db import OperationalError, connections, transaction
from django.db.utils import ConnectionHandler

from apps.loops import outages
from rackconsole import environment
from tests.servers import eventually, private_pgbouncer, private_postgres

pytestmark = pytest.mark.slow

SHOW = "SELECT array_agg(setting) FROM pg_settings WHERE name = ANY(%s)", [list(outages.TIMEOUTS)]
WRITE = "UPDATE counter SET value = value + 1"


@pytest.fixture(scope="module")
def urls():
    with private_postgres() as direct, private_pgbouncer(direct) as pooled:
        with psycopg.connect(pooled) as first, psycopg.connect(pooled) as second:  # Opens two sessions.
            first.execute("CREATE TABLE counter AS SELECT 0 AS value")
            second.execute("SELECT")
        yield {"direct": direct, "pooled": pooled}


@pytest.fixture(params=["direct", "pooled"])
def url(urls, request):
    return urls[request.param]


@pytest.fixture
def ours(url, monkeypatch, django_db_blocker):
    """A connection as a worker has it."""
    monkeypatch.setenv("DATABASE_URL", url)
    monkeypatch.setattr(outages, "STALL_MS", 1000)
    connection = connections["ours"] = ConnectionHandler({"default": environment.postgres()})["default"]
    with django_db_blocker.unblock():
        connection.connect()
        outages.limit_stalls(connection)
        yield connection
        connection.close()
    del connections["ours"]


@pytest.fixture
def theirs(url):
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        yield connection


def test_the_timeouts_hold_in_each_of_our_sessions_and_reach_nobody_else(ours, theirs):
    for _ in range(3):
        assert ours.cursor().execute(*SHOW).fetchall() == [(["1000"] * 3,)]
        with transaction.atomic("ours"):
            assert ours.cursor().execute(WRITE).rowcount == 1
            assert ours.cursor().execute(*SHOW).fetchall() == [(["1000"] * 3,)]
        ours.cursor().execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")  # As the decider does.
        assert ours.cursor().execute(*SHOW).fetchall() == [(["1000"] * 3,)]
        ours.cursor().execute("ROLLBACK")
    for _ in range(3):
        assert theirs.execute(*SHOW).fetchall() == [(["0"] * 3,)]


def test_a_frozen_transaction_loses_its_locks(ours, theirs):
    def freeze():
        with transaction.atomic("ours"):
            ours.cursor().execute(WRITE)
            eventually(theirs_is_let_in, timeout_s=20)

    def theirs_is_let_in():
        return theirs.execute("SELECT value FROM counter FOR UPDATE SKIP LOCKED").fetchall()

    with pytest.raises(outages.DATABASE_TROUBLE):
        freeze()


def test_a_lone_statement_gives_up_waiting_for_a_lock(ours, theirs):
    with theirs.transaction():
        theirs.execute(f"SET LOCAL idle_in_transaction_session_timeout = '20s'; {WRITE}")
        with pytest.raises(OperationalError, match="lock timeout"):
            ours.cursor().execute(WRITE)
