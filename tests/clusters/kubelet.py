"""A stand-in for every node's kubelet. It runs pods' commands as processes here, and serves their logs.

It has no images, volumes or pod network. Like the real one, it sends TERM to the first process alone,
kills whatever outlives that process, and expands $(NAME).
"""

import base64
import os
import re
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import psutil

from tests.clusters.kube_lab import HOST, Away

OURS = "labelSelector=app.kubernetes.io/managed-by=rackconsole"
TO_RUN = "labelSelector=lab/run"
"""Other people's pods run only if they have this label, as most tests give them no command."""


class Container:
    def __init__(self, pod, secrets, folder):
        self.pod, self.kill_at = pod, None
        self.is_announced = self.is_reported = False
        self.log = folder / f"{pod['metadata']['uid']}.log"
        spec = pod["spec"]["containers"][0]
        env = {"PATH": os.defpath, "HOME": str(folder), **secrets}
        for variable in spec.get("env", ()):
            path = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            env[variable["name"]] = field_of(pod, path) if path else expand(variable.get("value", ""), env)
        command = [expand(word, env) for word in spec["command"] + spec.get("args", [])]
        with self.log.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **streams)

    def stop(self, grace_s):
        if self.kill_at is None:
            self.process.terminate()
            self.stopped_at = time.monotonic()
        self.kill_at = self.stopped_at + grace_s
        if time.monotonic() > self.kill_at:
            self.kill()

    def kill(self):
        for pid in psutil.pids():
            with suppress(ProcessLookupError, psutil.NoSuchProcess):
                if os.getsid(pid) == self.process.pid:
                    psutil.Process(pid).kill()
        self.process.wait()


class Kubelet:
    def __init__(self, lab):
        self.lab = lab
        self.containers = {}
        self.silent = set()
        """Nodes on which nothing is started, stopped or reported."""
        self.dead = set()
        """Nodes whose pods die and are removed, as Kubernetes does for one that is out of service."""
        self.sightings = {}
        """By uid, each pod as it was last seen unfinished, and when."""
        self.port = None

    def alive(self):
        return [each.pod for each in list(self.containers.values()) if each.process.poll() is None]

    def report(self, pod, phase, state=None, **status):
        spec = pod["spec"]["containers"][0]
        entry = {
            "name": spec["name"],
            "image": spec["image"],
            "imageID": "",
            "ready": False,
            "restartCount": 0,
        }
        status |= {"phase": phase, "containerStatuses": [entry | {"state": state}] if state else None}
        self.lab.call("PATCH", f"{path_of(pod)}/status", {"status": status}, may_be_gone=True)

    def step(self):
        listed = [pod for which in (OURS, TO_RUN) for pod in self.lab.items(f"/api/v1/pods?{which}")]
        pods = {pod["metadata"]["uid"]: pod for pod in listed}
        for uid in self.containers.keys() - pods.keys():
            self.containers.pop(uid).kill()
        for uid, pod in pods.items():
            if pod["status"]["phase"] in ("Pending", "Running"):
                self.sightings[uid] = (pod, time.time())
            node = pod["spec"].get("nodeName")
            if node in self.dead:
                self._remove(pod)
            elif node and node not in self.silent:
                self._tend(pod, self.containers.get(uid))

    def _tend(self, pod, container):
        grace_s = pod["metadata"].get("deletionGracePeriodSeconds")
        is_pending = pod["status"]["phase"] == "Pending"
        if is_pending and not container and grace_s is None:
            container = Container(pod, self._secrets(pod), self.lab.folder)
            self.containers[pod["metadata"]["uid"]] = container
        if container and not container.is_announced:
            self.report(pod, "Running", {"running": {}}, conditions=[{"type": "Ready", "status": "True"}])
            container.is_announced = True
        elif container and container.process.poll() is None:
            if grace_s is not None:
                container.stop(grace_s)
        elif container and not container.is_reported:
            container.kill()
            code = container.process.returncode
            ending = {
                "exitCode": code if code >= 0 else 128 - code,
                "reason": "Error" if code else "Completed",
                "finishedAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            }
            self.report(pod, "Failed" if code else "Succeeded", {"terminated": ending})
            container.is_reported = True
        elif grace_s is not None:
            self._remove(pod)

    def _remove(self, pod):
        self.lab.request("DELETE", f"{path_of(pod)}?gracePeriodSeconds=0")

    def _secrets(self, pod):
        folder = f"/api/v1/namespaces/{pod['metadata']['namespace']}/secrets"
        return {
            name: base64.b64decode(value).decode()
            for source in pod["spec"]["containers"][0].get("envFrom", ())
            for name, value in self.lab.call("GET", f"{folder}/{source['secretRef']['name']}")["data"].items()
        }


class LogRoute(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query, name = parse_qs(url.query), url.path.split("/")[3]
        containers = list(self.server.kubelet.containers.values())
        container = next((each for each in containers if each.pod["metadata"]["name"] == name), None)
        if container is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        left = int(query.get("limitBytes", [2**30])[0])
        with container.log.open("rb") as log, suppress(OSError):
            while True:
                is_last = "follow" not in query or container.process.poll() is not None
                if data := log.read(left):
                    left -= len(data)
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
                if is_last:
                    break
                time.sleep(0.02)
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        """Keeps the tests' output quiet."""


def path_of(pod):
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def field_of(pod, path):
    """Read a field such as spec.nodeName or metadata.labels['name']."""
    value = pod
    for key, quoted in re.findall(r"(\w+)|\['(.*)'\]", path):
        value = value.get(key or quoted, "") if value else ""
    return value


def expand(text, env):
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else env.get(m[1], m[0]), text)


@contextmanager
def stand_in_kubelet(lab):
    kubelet, is_over = Kubelet(lab), threading.Event()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(lab.certificate, lab.key)

    def work():
        while not is_over.wait(0.1):
            with suppress(Away):  # The next step repeats whatever this one left undone.
                kubelet.step()

    with ThreadingHTTPServer((HOST, 0), LogRoute, bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.server_bind()
        server.server_activate()
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.kubelet, kubelet.port = kubelet, server.server_port
        threads = [threading.Thread(target=task, daemon=True) for task in (work, server.serve_forever)]
        for thread in threads:
            thread.start()
        try:
            yield kubelet
        finally:
            is_over.set()
            server.shutdown()
            for thread in threads:
                thread.join()
            for container in kubelet.containers.values():
                container.kill()
