"""Two racks of six nodes on the lab, for a console in manage mode under the RBAC that we ship."""

from contextlib import contextmanager

from tests.clusters.kube_lab import NAMESPACE, kube_lab
from tests.clusters.kube_owner import Owner
from tests.clusters.kubelet import stand_in_kubelet

POOL = "example.com/rackconsole"
TWO_RACKS = {f"{rack}{tray}": f"{rack}.32766" for rack in "ab" for tray in range(1, 7)}


class KubeSite:
    def __init__(self, lab, kubelet, domains, mode):
        self.lab, self.kubelet, self.owner = lab, kubelet, Owner(lab)
        for name, domain in domains.items():
            lab.add_node(name, domain, taints=[POOL], kubelet_port=kubelet.port)
        self.env = {
            "RACKCONSOLE_BACKEND": "kubernetes",
            "RACKCONSOLE_MODE": "manage",
            "RACKCONSOLE_POOL": POOL,
            "KUBECONFIG": str(lab.grant(mode)),
        }
        # The lab has no DRA driver, so a pod with a ComputeDomain's claim would never be scheduled.
        self.profile = {"namespace": NAMESPACE, "compute_domain": False}
        self.job_fields = {"image": "trainer"}

    def break_node(self, name):
        self.lab.set_ready(name, "Unknown")
        self._taint(name, POOL, "node.kubernetes.io/out-of-service")
        self.kubelet.dead.add(name)

    def mend_node(self, name):
        self.kubelet.dead.discard(name)
        self._taint(name, POOL)
        self.lab.set_ready(name, "True")

    def running(self):
        ranks = [(pod["metadata"]["labels"], pod["spec"]["nodeName"]) for pod in self.kubelet.alive()]
        return sorted(
            (int(own["rackconsole/job"]), int(own["rackconsole/attempt"]), node)
            for own, node in ranks
            if "rackconsole/job" in own
        )

    def leftovers(self):
        paths = [f"/api/v1/namespaces/{NAMESPACE}/{kind}" for kind in ("pods", "services")]
        return [item["metadata"]["name"] for path in paths for item in self.lab.items(path)]

    def _taint(self, name, *keys):
        taints = [{"key": key, "effect": "NoSchedule"} for key in keys]
        self.lab.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": taints}})


@contextmanager
def kube_site(folder, domains=TWO_RACKS, mode="manage"):
    with kube_lab(folder) as lab, stand_in_kubelet(lab) as kubelet:
        yield KubeSite(lab, kubelet, domains, mode)
