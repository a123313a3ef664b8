"""A stand-in for dcgm-exporter, and a real Prometheus that scrapes it."""

import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from tests.servers import Server, eventually, free_port, require


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.headers)
        self.server.may_answer.wait()
        self.send_response(self.server.code)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(self.server.text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(text, code=200):
    """Yield a server that gives every request its `text`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        server.text, server.code, server.asked, server.may_answer = text, code, [], threading.Event()
        server.address, server.handle_error = f"127.0.0.1:{server.server_port}", lambda *_: None
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()


def sample(metric, host, gpu, value, **more):
    labels = {"gpu": gpu, "UUID": f"GPU-{host}-{gpu}", "modelName": "NVIDIA GB200", "Hostname": host} | more
    written = ",".join(f'{name}="{text}"' for name, text in labels.items())
    return f"{metric}{{{written}}} {value}\n"


@contextmanager
def prometheus(exporter, every="200ms"):
    """Yield the URL of a Prometheus, once it has scraped the exporter. It labels it as Kubernetes would."""
    target = f"{{targets: ['{exporter.address}'], labels: {{namespace: monitoring, pod: dcgm-exporter-x}}}}"
    with scraping(f"{{job_name: dcgm, scrape_interval: {every}, static_configs: [{target}]}}") as url:
        yield url


@contextmanager
def scraping(job):
    """Yield the URL of a Prometheus with this scrape job, given as YAML, once a scrape has worked."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [require("prometheus"), "--config.file=config.yml", "--storage.tsdb.path=data"]

    def has_scraped():
        try:
            return '"1"]' in requests.get(f"{url}/api/v1/query?query=up", timeout=10).text
        except requests.ConnectionError:
            return False

    with tempfile.TemporaryDirectory(prefix="rackconsole-prometheus-") as folder:
        Path(folder, "config.yml").write_text(f"scrape_configs: [{job}]")
        with Server(url, [*command, f"--web.listen-address=127.0.0.1:{port}"], folder, lambda: None, {}):
            eventually(has_scraped)
            yield url
