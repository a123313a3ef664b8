"""Settings are read once in a process, so each test here loads them in a new one."""

import json
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import assert_one_line_error

SHOW = "import json, rackconsole.settings as s; print(json.dumps(vars(s) | {'__builtins__': 0}, default=str))"


def load(console, **env):
    command = [sys.executable, "-c", SHOW]
    return subprocess.run(command, env=console.env | env, capture_output=True, text=True)


def settings(console, **env):
    return json.loads(load(console, **env).stdout)


def test_the_default_data_folder_is_private_and_commands_are_off(console, tmp_path):
    loaded = settings(console, RACKCONSOLE_DATA_DIR="", XDG_DATA_HOME="", HOME=str(tmp_path))

    folder = tmp_path / ".local/share/rackconsole"
    assert loaded["DATA_DIR"] == str(folder)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    assert not loaded["LOCAL_COMMANDS"]


def test_processes_that_start_together_share_one_generated_key(console, tmp_path):
    with ThreadPoolExecutor() as pool:
        keys = set(pool.map(lambda _: settings(console)["SECRET_KEY"], range(4)))

    [key] = keys
    assert len(key) >= 50
    assert settings(console, RACKCONSOLE_DATA_DIR=str(tmp_path / "other"))["SECRET_KEY"] != key


def test_a_production_environment_is_followed(console):
    loaded = settings(
        console,
        RACKCONSOLE_URL="https://Racks.example:8443/",
        RACKCONSOLE_ALLOWED_HOSTS="web, web.internal",
        RACKCONSOLE_SECRET_KEY="given",
        DATABASE_URL="postgresql://me:p%40ss@db.example/racks?sslmode=require",
    )

    assert {"racks.example", "web", "web.internal"} <= set(loaded["ALLOWED_HOSTS"])
    assert loaded["CSRF_TRUSTED_ORIGINS"] == ["https://racks.example:8443"]
    assert loaded["SESSION_COOKIE_SECURE"]
    database = loaded["DATABASES"]["default"]
    assert (database["PASSWORD"], database["OPTIONS"]["sslmode"]) == ("p@ss", "require")
    assert loaded["SECRET_KEY"] == "given"
    assert not list(console.data_dir.iterdir())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@db.example/racks"),
        ("DATABASE_URL", "postgresql://me:hunter2@db.example:port/racks"),
        ("DATABASE_URL", "postgresql://me:hunter2@db.example"),
        ("CELERY_BROKER_URL", "broker.example:6379"),
        ("RACKCONSOLE_URL", "https://racks.example/under/a/path"),
        ("RACKCONSOLE_LOCAL_COMMANDS", "maybe"),
        ("RACKCONSOLE_LOG_LEVEL", "loud"),
        ("RACKCONSOLE_LOG_FORMAT", "xml"),
        ("RACKCONSOLE_KEEP_JOBS_DAYS", "-1"),
        ("RACKCONSOLE_DATA_DIR", __file__),
    ],
    ids=lambda value: value.rpartition("/")[2],
)
def test_a_bad_value_gets_one_line_with_no_password_in_it(console, name, value):
    result = load(console, **{name: value})

    assert_one_line_error(result, name)
    assert "hunter2" not in result.stderr
