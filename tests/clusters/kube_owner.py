"""Someone who applies ordinary workloads to a steered namespace of the lab."""

from tests.clusters.kube_lab import NAMESPACE, PODS
from tests.servers import eventually

JOBS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs"
SETS = f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets"
BUDGETS = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets"
EXITS_0_ON_TERM = "trap 'exit 0' TERM; sleep 3600 & wait"


def template(name, options=(), gpus=4, **spec):
    container = {"name": "main", "image": "trainer", "command": ["sh", "-c", EXITS_0_ON_TERM]}
    container["resources"] = {"limits": {"nvidia.com/gpu": gpus} if gpus else {}}
    annotations = {f"rackconsole/{key}": value for key, value in dict(options).items()}
    metadata = {"labels": {"lab/run": name}, "annotations": annotations}
    return {"metadata": metadata, "spec": {"containers": [container], **spec}}


def indexed_job(name, size, options=(), **pod_spec):
    spec = {"completionMode": "Indexed", "completions": size, "parallelism": size, "backoffLimit": 0}
    pod = template(name, options, restartPolicy="Never", **pod_spec)
    return {"metadata": {"name": name}, "spec": {**spec, "template": pod}}


def rank_of(pod):
    labels = pod["metadata"]["labels"]
    return int(
        labels.get("batch.kubernetes.io/job-completion-index") or labels["apps.kubernetes.io/pod-index"]
    )


class Owner:
    def __init__(self, lab):
        self.lab = lab

    def job(self, name, size, options=(), **pod_spec):
        return self.lab.call("POST", JOBS, indexed_job(name, size, options, **pod_spec))

    def send(self, name, nodes, slice_nodes=None, movable=False):
        """Apply a Job that opts in by itself, in any namespace."""
        options = {"slice-nodes": str(slice_nodes or nodes), "movable": str(movable).lower()}
        self.job(name, nodes, options, schedulingGates=[{"name": "rackconsole/placement"}])

    def is_stopped_by_us(self, name):
        return "rackconsole/suspended" in self.lab.call("GET", f"{JOBS}/{name}")["metadata"].get(
            "annotations", ()
        )

    def stateful_set(self, name, size, options=()):
        spec = {"replicas": size, "podManagementPolicy": "Parallel", "template": template(name, options)}
        spec |= {"selector": {"matchLabels": {"lab/run": name}}, "serviceName": name}
        return self.lab.call("POST", SETS, {"metadata": {"name": name}, "spec": spec})

    def budget(self, name, *, may_go):
        spec = {"maxUnavailable": may_go, "selector": {"matchLabels": {"lab/run": name}}}
        self.lab.call("POST", BUDGETS, {"metadata": {"name": name}, "spec": spec})
        eventually(
            lambda: self.lab.call("GET", f"{BUDGETS}/{name}")["status"]["disruptionsAllowed"] == may_go
        )

    def pods(self, name):
        return self.lab.items(f"{PODS}?labelSelector=lab/run={name}")

    def uids(self, name):
        return {
            pod["metadata"]["uid"] for pod in self.pods(name) if "deletionTimestamp" not in pod["metadata"]
        }

    def gated(self, name):
        return [pod for pod in self.pods(name) if pod["spec"].get("schedulingGates")]

    def nodes(self, name):
        """Return the nodes of the workload's running pods, in rank order."""
        running = [
            pod
            for pod in self.pods(name)
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        ]
        return [pod["spec"]["nodeName"] for pod in sorted(running, key=rank_of)]

    def assert_unharmed(self, name):
        job = self.lab.call("GET", f"{JOBS}/{name}")
        conditions = {it["type"] for it in job["status"].get("conditions", ()) if it["status"] == "True"}
        assert conditions <= {"Suspended"}
        assert (job["status"].get("failed", 0), job["status"].get("succeeded", 0)) == (0, 0)
        assert not job["spec"]["suspend"]
        assert not self.is_stopped_by_us(name)

    def delete_all(self):
        for path in JOBS, SETS, BUDGETS:
            self.lab.call("DELETE", f"{path}?propagationPolicy=Background")
        self.lab.call("DELETE", f"{PODS}?labelSelector=lab/run")
        eventually(lambda: not self.lab.items(f"{PODS}?labelSelector=lab/run"))
