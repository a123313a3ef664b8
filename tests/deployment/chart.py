"""Real Helm on our chart, and a stand-in for the kubelet that runs its pods' commands as processes."""

import os
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import urllib3
import yaml

from tests.deployment.release import ROOT
from tests.servers import eventually, free_port, require

CHART = ROOT / "deploy/helm/rackconsole"
POD_IP = "10.1.2.3"
"""Sent as the Host header, and never dialled."""


def helm(folder, *arguments, values=None, kubeconfig=os.devnull):
    command = [require("helm"), *map(str, arguments)]
    if values is not None:
        (folder / "values.yaml").write_text(yaml.safe_dump(values))
        command += ["--values", folder / "values.yaml"]
    env = {"HOME": str(folder), "KUBECONFIG": str(kubeconfig)}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


class Release:
    """Its namespace admits only pods that meet Kubernetes' restricted security standard."""

    def __init__(self, lab, console, name, namespace):
        self.lab, self.console, self.name, self.namespace = lab, console, name, namespace
        lab.add_namespace(namespace)
        lab.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")

    def helm(self, *arguments, values=None):
        arguments = *arguments, f"--namespace={self.namespace}"
        done = helm(self.console.folder, *arguments, values=values, kubeconfig=self.lab.admin_config)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def apply(self, **values):
        return self.helm("upgrade", "--install", self.name, CHART, values=values)

    def items(self, kind):
        return self.lab.items(f"/api/v1/namespaces/{self.namespace}/{kind}")

    def secret(self, name, key):
        secret = self.lab.call("GET", f"/api/v1/namespaces/{self.namespace}/secrets/{name}")
        return b64decode(secret["data"][key]).decode()

    def pod(self, container, after=None):
        """Wait for the controllers to make the pod that has this container, other than the pod `after`."""

        def made():
            pods = [pod for pod in self.items("pods") if pod["spec"]["containers"][0]["name"] == container]
            return [pod for pod in pods if not after or pod["metadata"]["name"] != after.name]

        return Pod(self, eventually(made)[0])


class Pod:
    """Only addresses and paths differ from what its spec says."""

    def __init__(self, release, pod):
        self.release, self.name, self.spec = release, pod["metadata"]["name"], pod["spec"]
        (self.container,) = self.spec["containers"]
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = release.console.folder / self.name
        self.folder.mkdir()
        self.kubeconfig = release.lab.kubeconfig_of(release.namespace, self.spec["serviceAccountName"])

    def spawn(self, command, container=None, **streams):
        env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
        env |= {"KUBECONFIG": str(self.kubeconfig), **self._variables(container or self.container)}
        command = [word.replace("0.0.0.0", "127.0.0.1").replace("8000", str(self.port)) for word in command]
        return subprocess.Popen(command, cwd=self.folder, env=env, text=True, **streams)

    def run(self, *command):
        process = self.spawn(command, stdout=subprocess.PIPE)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
        return output.strip()

    def start(self, container=None):
        container = container or self.container
        with (self.folder / "log").open("a") as log:
            self.process = self.spawn(container["command"], container, stdout=log, stderr=log)
        return self.process

    def stop(self):
        self.process.terminate()
        assert self.process.wait(self.spec["terminationGracePeriodSeconds"]) == 0, self.log

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def get(self, path, host=POD_IP, **headers):
        headers = {"Host": f"{host}:8000", **headers}
        return urllib3.request("GET", self.url + path, headers=headers, retries=False, timeout=60)

    def passes_probes(self):
        assert self.process.poll() is None, self.log
        probes = [probe for name, probe in self.container.items() if name.endswith("Probe")]
        assert len(probes) >= 2
        return all(map(self._passes, probes))

    def _passes(self, probe):
        if "exec" in probe:
            return self.spawn(probe["exec"]["command"], stderr=subprocess.DEVNULL).wait() == 0
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        assert ports[probe["httpGet"]["port"]] == 8000
        try:
            return self.get(probe["httpGet"]["path"]).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def _variables(self, container):
        claims = {volume["name"] for volume in self.spec["volumes"] if "persistentVolumeClaim" in volume}
        mounts = {
            mount["mountPath"]: self.release.console.data_dir if mount["name"] in claims else self.folder
            for mount in container["volumeMounts"]
        }
        variables = {}
        for variable in container.get("env", []):
            match variable:
                case {"valueFrom": {"secretKeyRef": source}}:
                    value = self.release.secret(source["name"], source["key"])
                case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
                    value = POD_IP
                case _:
                    value = re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], variable["value"])
                    value = re.sub(r"^/\w+", lambda found: str(mounts[found[0]]), value)
            variables[variable["name"]] = value
        return variables
