"""Runs what docker-compose.yml and the Dockerfile name, as processes. Only addresses and paths differ."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from rackconsole.client import Client
from tests.deployment.release import ROOT
from tests.harness import Console, job_when
from tests.servers import eventually, free_port, private_postgres, private_redis, require

pytestmark = pytest.mark.slow

OURS = ["web", "decisions", "backend", "slow", "beat"]
JOB_SECRET = "a-secret-of-the-job"
REPORT = """python -c "
import os
from rackconsole.client import Client
rank = Client(os.environ['RACKCONSOLE_URL'], os.environ['RACKCONSOLE_JOB_TOKEN'])
rank.request('POST', 'jobs/$RACKCONSOLE_JOB_ID/checkpoint/', {})
print('saved')"
"""


class Compose:
    def __init__(self, console, postgres_url, redis_url):
        self.console, self.folder = console, console.folder
        self.postgres, self.redis, self.port = urlsplit(postgres_url), urlsplit(redis_url), free_port()
        self.processes = {}
        shutil.copy(ROOT / "docker-compose.yml", self.folder)
        assert "POSTGRES_PASSWORD" in self.config().stderr
        chosen = "RACKCONSOLE_LOCAL_COMMANDS=1\nRACKCONSOLE_LOG_LEVEL=debug\n"
        (self.folder / ".env").write_text(f"POSTGRES_PASSWORD={self.postgres.password}\n{chosen}")
        self.services = json.loads(self.config().stdout)["services"]
        self.default_command = json.loads(re.search("^CMD (.*)", (ROOT / "Dockerfile").read_text(), re.M)[1])

    def config(self):
        command = [require("docker-compose"), "config", "--format=json"]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)

    def here(self, name, text):
        for there, here in {
            "rackconsole@postgres/rackconsole": f"test@127.0.0.1:{self.postgres.port}/postgres",
            "redis:6379": self.redis.netloc,
            "/tmp/alive": str(self.folder / f"{name}.alive"),
            "$$": "$",
        }.items():
            text = text.replace(there, here)
        return re.sub(r"[\w.]+:8000", f"127.0.0.1:{self.port}", text)

    def spawn(self, name, command, **streams):
        env = {
            key: self.here(name, value) for key, value in self.services[name].get("environment", {}).items()
        }
        programs = [Path(sys.executable).parent, Path(require("pg_isready")).parent, os.environ["PATH"]]
        env |= {"PATH": os.pathsep.join(map(str, programs)), "PGPORT": str(self.postgres.port)}
        env |= {"HOME": str(self.folder), "PYTHONPATH": str(ROOT)}
        env["RACKCONSOLE_DATA_DIR"] = str(self.console.data_dir)
        command = [self.here(name, word) for word in command]
        return subprocess.Popen(command, cwd=self.folder, env=env, **streams)

    def start(self, name):
        command = self.services[name].get("command") or self.default_command
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = self.spawn(name, command, stdout=log, stderr=log)
        return self.processes[name]

    def is_healthy(self, name):
        kind, *command = self.services[name]["healthcheck"]["test"]
        if name == "redis":
            command[1:1] = ["-p", str(self.redis.port)]
        command = ["sh", "-c", *command] if kind == "CMD-SHELL" else command
        return self.spawn(name, command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()


@pytest.fixture
def compose(tmp_path):
    with ExitStack() as stack:
        urls = stack.enter_context(private_postgres()), stack.enter_context(private_redis())
        yield Compose(stack.enter_context(Console(tmp_path)), *urls)


def test_the_services_start_run_a_job_log_json_and_are_backed_up(compose):
    assert compose.services.keys() == {"postgres", "redis", "migrate", *OURS}
    assert [name for name in ["postgres", "redis", *OURS] if compose.is_healthy(name)] == [
        "postgres",
        "redis",
    ]
    assert compose.start("migrate").wait() == 0, compose.log("migrate")
    for name in OURS:
        compose.start(name)
    eventually(lambda: all(map(compose.is_healthy, OURS)), every_s=0.5)
    assert len(psutil.Process(compose.processes["web"].pid).children()) > 1

    console, database_url = compose.console, compose.postgres.geturl()
    console.env["DATABASE_URL"] = database_url
    token = console.token()
    client = Client(f"http://127.0.0.1:{compose.port}", token)
    client.import_fleet(b"BlockName=A Nodes=a[1-2]")
    run = REPORT.replace("python", f"PYTHONPATH={ROOT} {sys.executable}", 1)
    job = job_when(client, client.submit(nodes=2, run=run, env={"ANY": JOB_SECRET}), "succeeded")
    assert client.logs(job["id"], rank=1)["text"] == "saved\n"
    replay_id = client.start_replay(days=1)["id"]
    eventually(lambda: client.replay(replay_id)["state"] == "done")

    logs = {name: compose.log(name) for name in OURS}
    loggers = {json.loads(line)["logger"] for log in logs.values() for line in log.split("\n")[:-1]}
    assert {"gunicorn.error", "gunicorn.access", "celery.app.trace", "celery.beat"} <= loggers
    for secret in [token, compose.postgres.password, JOB_SECRET]:
        assert secret not in "".join(logs.values())

    dump = subprocess.check_output([require("pg_dump"), "--format=custom", database_url])
    for process in compose.processes.values():
        process.terminate()
    assert [process.wait(30) for process in compose.processes.values()] == [0] * 6
    os.utime(compose.folder / "slow.alive", (0, 0))
    assert not compose.is_healthy("slow")

    template = compose.postgres._replace(path="/template1").geturl()
    for program in ["dropdb", "createdb"]:
        subprocess.run([require(program), f"--maintenance-db={template}", "postgres"], check=True)
    restore = [require("pg_restore"), "--single-transaction", "--no-owner", f"--dbname={database_url}"]
    subprocess.run(restore, input=dump, check=True)
    assert subprocess.run(restore, input=dump, capture_output=True).returncode != 0
    compose.start("web")
    eventually(lambda: compose.is_healthy("web"), every_s=0.5)
    assert client.job(job["id"]) == job
    assert client.submit(nodes=1)["id"] == job["id"] + 1
