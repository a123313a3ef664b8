"""Case 27 and the node check, through a real console on each backend."""

import pytest

from tests.clusters.test_contract import running_console, stage  # noqa: F401
from tests.servers import eventually

pytestmark = pytest.mark.slow


class KubernetesUser:
    def __init__(self, lab):
        self.lab = lab

    def send(self, name, node):
        pin = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [pin]}}
        spec = {
            "containers": [{"name": "main", "image": "any", "command": ["sleep"], "args": ["600"]}],
            "affinity": {"nodeAffinity": required},
            "tolerations": [{"key": "example.com/rackconsole", "operator": "Exists"}],
        }
        self.lab.call("POST", "/api/v1/namespaces/others/pods", {"metadata": {"name": name}, "spec": spec})

    def _pod(self, name):
        return self.lab.call("GET", f"/api/v1/namespaces/others/pods/{name}")

    def landed(self, name):
        return "nodeName" in self._pod(name)["spec"]

    def refused(self, name):
        return any(
            "unschedulable" in it.get("message", "") for it in self._pod(name)["status"].get("conditions", ())
        )

    def close(self, node):
        self.lab.kubectl("cordon", node)

    def closed(self):
        return {
            it["metadata"]["name"]
            for it in self.lab.items("/api/v1/nodes")
            if it["spec"].get("unschedulable")
        }


class SlurmUser:
    def __init__(self, lab):
        self.lab = lab

    def send(self, name, node):
        self.lab.run("sbatch", f"-J{name}", f"-w{node}", "--output=/dev/null", "--wrap=sleep 600")

    def landed(self, name):
        return self.lab.run("squeue", "-h", f"-n{name}", "-o%T").strip() == "RUNNING"

    def refused(self, name):
        reason = self.lab.run("squeue", "-h", f"-n{name}", "-o%r")
        return "ReqNodeNotAvail" in reason or "DRAINED" in reason

    def close(self, node):
        self.lab.update(node, "State=DRAIN", "Reason=theirs")

    def closed(self):
        return set(self.lab.run("sinfo", "-h", "-N", "--states=drain", "-o%N").split())


def check(client, node, command):
    """Repair the node with this check, and return the check once it has a verdict."""
    client.request("PATCH", "policy/", {"node_check": command, "alert_wait_s": 0})
    client.request("POST", f"nodes/{node}/repair/", {})

    def latest():
        return client.request("GET", f"incidents/?node={node}")["results"][0]["checks"][0]

    eventually(lambda: latest()["ended_at"])
    return latest()


def test_a_node_that_is_out_takes_nobodys_work_until_it_passes_its_check(stage):  # noqa: F811
    client, site = stage.client, stage.site
    backend = site.env.get("RACKCONSOLE_BACKEND")
    nodes = client.request("GET", "nodes/")["results"]
    out, busy, theirs = (node["name"] for node in nodes[:3])
    if backend == "kubernetes":
        site.lab.add_namespace("others")
        client.request("PATCH", "profiles/default/", {"options": site.profile | site.job_fields})
    user = backend and {"kubernetes": KubernetesUser, "slurm": SlurmUser}[backend](site.lab)
    if user:
        user.send("early", busy)
        user.close(theirs)
        eventually(lambda: user.landed("early"))
    for name in out, busy, theirs:
        client.request("POST", "health/events/", {"node": name, "xid": 79})
    if user:
        eventually(lambda: user.closed() == {out, busy, theirs})
        user.send("plain", out)
        eventually(lambda: user.refused("plain"))
        node = client.request("GET", f"nodes/{out}/")
        assert (node["condition"], node["blocked_by"]) == ("ready", "")

    failed = check(client, out, 'sleep 4; echo "bad GPU on $RACKCONSOLE_NODE"; exit 1')
    assert (failed["verdict"], failed["log"]) == ("failed", f"bad GPU on {out}")
    assert not (user and user.landed("plain"))
    assert check(client, out, "true")["verdict"] == "passed"
    assert client.request("GET", f"nodes/{out}/")["health"] == "healthy"

    for name in busy, theirs:
        client.request("POST", f"nodes/{name}/repair/", {"skip_check": True})
    if user:
        eventually(lambda: user.closed() == {theirs} and user.landed("plain"))
        assert user.landed("early")
