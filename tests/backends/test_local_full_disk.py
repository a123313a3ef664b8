import errno
import os
import subprocess

import pytest
from django.db import connection

from apps.backends.base import LaunchStatus, Phase
from tests.backends.host import Host, is_alive, until


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("mounting a small disk needs root")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (disk / "filler").write_bytes(bytes(2**22))


def test_a_rank_that_succeeds_on_a_full_disk_has_succeeded(small_disk):
    host = Host(small_disk)
    launch = host.start("until [ -e go ]; do sleep 0.02; done")
    fill(small_disk)
    (host.work / "go").touch()
    until(lambda: not is_alive(host.wrapper_pid(launch)))
    (small_disk / "filler").unlink()
    assert host.end_of(launch) == LaunchStatus(Phase.GONE, 0)


def test_the_console_is_not_ready_while_its_disk_is_full(small_disk, db, client, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite is on the console's own disk")
    monkeypatch.setitem(connection.settings_dict, "NAME", str(small_disk / "rackconsole.sqlite3"))
    assert client.get("/readyz").status_code == 200
    fill(small_disk)
    assert client.get("/readyz").status_code == 503
