import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from rackconsole.client import Client
from rackconsole.embedded.address import default_settings
from tests.harness import Console, Visitor, assert_one_line_error


@pytest.mark.slow
def test_the_first_start_prints_a_login_that_outlives_it(console):
    console.start()
    login = console.printed("User"), console.printed("Password")
    assert_one_line_error(console.run("serve", "--port", 0), "Another server", str(console.data_dir))
    assert console.stop(signal.SIGTERM) == 0
    assert console.output.endswith("Ctrl-C stops it.\n")
    assert {path.name for path in console.folder.iterdir()} == {"data", "server.log", "tmp"}

    console.start()
    assert "Password" not in console.output
    Visitor(console.url).log_in(*login)

    new_password = console.run("password", "admin").stdout.strip()
    Visitor(console.url).log_in("admin", new_password)


def test_a_busy_port_gets_one_line(console):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert_one_line_error(console.run("serve", "--port", port), str(port), "in use")


def test_a_database_that_does_not_answer_gets_one_line(console):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"postgresql://127.0.0.1:{unheard.getsockname()[1]}/racks"
        assert_one_line_error(console.run("serve", "--port", 0, DATABASE_URL=url), "database")


@pytest.mark.slow
def test_tokens_made_together_on_an_empty_folder_all_work(tmp_path):
    folder = tmp_path / "50% of a file?mode=ro#é"
    with Console(tmp_path, RACKCONSOLE_DATA_DIR=str(folder)) as console, ThreadPoolExecutor() as pool:
        tokens = pool.map(console.token, ["ada", "bo"])
        console.start()

        for token in tokens:
            assert Client(console.url, token).request("GET", "jobs/")["results"] == []
        assert (folder / "rackconsole.sqlite3").stat().st_size
        assert_one_line_error(console.run("token", "not a name"), "username")


@pytest.mark.parametrize(
    ("host", "ip", "url", "commands"),
    [
        ("localhost", "127.0.0.1", "http://localhost:80", "1"),
        ("::1", "::1", "http://[::1]:80", "1"),
        ("racks.example", "192.0.2.1", "http://racks.example:80", "0"),
        ("0.0.0.0", "0.0.0.0", f"http://{socket.gethostname()}:80", "0"),
    ],
    ids=["localhost", "ipv6", "public", "everywhere"],
)
def test_commands_are_allowed_only_on_loopback(host, ip, url, commands):
    assert default_settings(host, ip, 80) == {"RACKCONSOLE_URL": url, "RACKCONSOLE_LOCAL_COMMANDS": commands}
