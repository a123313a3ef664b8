"""A real `rackconsole` program on a folder of its own, driven from outside as a user would."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import psutil

from rackconsole.client import Client
from tests.isolation import without_console_settings
from tests.servers import eventually

# CI names an installed copy here. Otherwise it is the checkout's.
INSTALLED = os.environ.get("RACKCONSOLE_TEST_PROGRAM")
PROGRAM = [INSTALLED] if INSTALLED else [sys.executable, "-m", "rackconsole"]


class Console:
    """Use it in a `with` block, which ends the server and every rank that it started."""

    def __init__(self, folder, run_as=(), **env):
        """`run_as` is a command, such as setpriv, that the program is run through."""
        self.folder, self.program = folder, [*run_as, *PROGRAM]
        self.data_dir = folder / "data"
        self.temp_dir = folder / "tmp"
        self.temp_dir.mkdir()
        self.env = without_console_settings() | {
            "RACKCONSOLE_DATA_DIR": str(self.data_dir),
            "TMPDIR": str(self.temp_dir),
            **env,
        }
        self.process = None
        self.url = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop(signal.SIGKILL)
            print(self.output)  # Shown when the test fails.
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def run(self, *arguments, stdin=None, **env):
        """Run a command to its end."""
        return subprocess.run(
            [*self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.env | env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def start(self, command="serve", *options):
        """Start a server, on the same port as last time if there was one, and wait for its address."""
        port = self.url.rpartition(":")[2] if self.url else "0"
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [*self.program, command, "--port", port, *options],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        eventually(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.url = re.search(r"running at (\S+)", self.output)[1]

    def stop(self, how=signal.SIGINT):
        """Signal the whole process group, as a terminal does, and return the exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
        return self.process.wait(timeout=60)

    @property
    def output(self):
        return (self.folder / "server.log").read_text()

    def printed(self, label):
        return re.search(rf"^ +{label}: +(.+)$", self.output, re.MULTILINE)[1]

    def token(self, user="root", role="admin"):
        made = self.run("token", user, "--role", role)
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()

    def client(self):
        return Client(self.url, self.token())

    def processes(self):
        """Whatever works inside this console's folder, with its children. Ranks outlive their parent."""
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if f"{process.cwd()}/".startswith(f"{self.folder}/"):
                    found |= {process, *process.children(recursive=True)}
        return found


class Visitor:
    """Someone with a browser that runs no scripts."""

    def __init__(self, url):
        self.url = url
        self._opener = build_opener(HTTPCookieProcessor(), ProxyHandler({}))

    def get(self, path):
        with self._opener.open(self.url + path, timeout=60) as response:
            return response.read().decode()

    def log_in(self, user, password):
        """Return the page that the login leads to."""
        with self._opener.open(self.url, timeout=60) as form:
            csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.read().decode())[1]
        fields = urlencode({"username": user, "password": password, "csrfmiddlewaretoken": csrf})
        with self._opener.open(form.url, fields.encode(), timeout=60) as page:
            assert page.url != form.url, "the login was refused"
            return page.read().decode()


def job_when(client, job, state, attempt=1):
    """Wait for this attempt of the job to reach the state, and return the job as it then is."""

    def reached():
        now = client.job(job["id"])
        if (now["state"], now["attempt"]) == (state, attempt):
            return now
        assert now["state"] not in ("succeeded", "failed", "cancelled"), now
        return None

    return eventually(reached)


def assert_one_line_error(result, *mentions):
    assert (result.returncode, result.stdout) == (1, ""), result
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert all(mention in result.stderr for mention in mentions), result.stderr
