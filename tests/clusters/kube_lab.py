"""A real Kubernetes control plane on loopback. Its nodes have no machines behind them."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import urllib3

from tests.servers import eventually, free_port, require

HOST = "127.0.0.1"
RBAC = Path(__file__).parents[2] / "deploy/kubernetes"
CLIQUE = "nvidia.com/gpu.clique"
NAMESPACE = "training"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
PROGRAMS = "openssl etcd etcdctl kube-apiserver kube-scheduler kube-controller-manager kubectl"
# Not the node lifecycle controller, which would mark every node unreachable for want of a kubelet.
CONTROLLERS = "job statefulset deployment replicaset disruption garbage-collector resourceclaim"


class Away(Exception):
    """The control plane gave no answer, or could not serve the request just now."""


class Lab:
    """The cluster as its administrator has it."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"https://{HOST}:{self.port}"
        self.token = secrets.token_hex()
        self.certificate, self.key = folder / "tls.crt", folder / "tls.key"
        self.admin_config = self._kubeconfig("admin", self.token)
        self.processes = {}
        self._http = urllib3.PoolManager(ca_certs=self.certificate, maxsize=16, retries=False, timeout=60)

    def request(self, method, path, body=None, token=None):
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": content}
        try:
            return self._http.request(
                method, self.url + path, body=body and json.dumps(body), headers=headers
            )
        except urllib3.exceptions.HTTPError as error:
            raise Away(error) from error

    def call(self, method, path, body=None, *, may_be_gone=False):
        response = self.request(method, path, body)
        if response.status >= 500 or response.status == 429:
            raise Away(response.data)
        assert response.status < 300 or (may_be_gone and response.status == 404), response.data
        return response.json()

    def items(self, path):
        return self.call("GET", path)["items"]

    def kubectl(self, *arguments):
        command = [
            require("kubectl"),
            f"--kubeconfig={self.admin_config}",
            f"--cache-dir={self.folder}/cache",
        ]
        done = subprocess.run([*command, *arguments], env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def add_node(self, name, domain, *, taints=(), kubelet_port=None):
        size = {"cpu": "144", "memory": "960Gi", "pods": "110", "nvidia.com/gpu": "4"}
        status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
        if kubelet_port:  # Without an address, the API server has nothing to dial.
            status["addresses"] = [{"type": "InternalIP", "address": HOST}]
            status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": kubelet_port}}
        spec = {"taints": [{"key": key, "effect": "NoSchedule"} for key in taints]}
        metadata = {"name": name, "labels": {CLIQUE: domain}}
        self.call("POST", "/api/v1/nodes", {"metadata": metadata, "spec": spec, "status": status})

    def set_ready(self, name, status):
        conditions = [{"type": "Ready", "status": status}]
        self.call("PATCH", f"/api/v1/nodes/{name}/status", {"status": {"conditions": conditions}})

    def add_namespace(self, name):
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self.call("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})

    def grant(self, mode):
        """Apply the RBAC that we ship to observe, manage or steer, and return the console's kubeconfig."""
        self.kubectl("apply", "-f", RBAC / "observe.yaml")
        if mode == "steer":
            self.kubectl("apply", "-f", RBAC / "steer.yaml")
        if mode != "observe":
            self.kubectl("apply", "-f", RBAC / "manage.yaml")
            self.kubectl("apply", "-n", NAMESPACE, "-f", RBAC / "jobs.yaml")
        self.console_token = self._token_of("rackconsole", "rackconsole")
        return self._kubeconfig("console", self.console_token)

    def kubeconfig_of(self, namespace, account):
        return self._kubeconfig(f"{namespace}.{account}", self._token_of(namespace, account))

    def _token_of(self, namespace, account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.call("POST", path, {"spec": {}})["status"]["token"]

    def steer_namespace(self, name):
        """Apply the admission policy that we ship, label the namespace, and wait until pods get the gate."""
        self.kubectl("apply", "-f", RBAC / "steer-policy.yaml")
        self.kubectl("label", "--overwrite", "namespace", name, "rackconsole/steer=true")
        container = {"name": "main", "image": "trainer", "resources": {"limits": {"nvidia.com/gpu": 4}}}
        pod = {"metadata": {"name": "trial"}, "spec": {"containers": [container]}}
        path = f"/api/v1/namespaces/{name}/pods?dryRun=All"
        eventually(lambda: b"rackconsole/placement" in self.request("POST", path, pod).data)

    def _kubeconfig(self, user, token):
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(kubeconfig(self.url, token, **{"certificate-authority": str(self.certificate)}))
        return path

    @contextmanager
    def running(self, program, *arguments):
        self.start(program, *arguments)
        try:
            yield
        finally:
            self.kill(program)

    def start(self, program, *arguments):
        with (self.folder / f"{program}.log").open("a") as log:
            command = [require(program), *arguments]
            process = subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log)
        self.processes[program] = process

    def kill(self, program):
        """Kill the program, and return the arguments that start it again."""
        self.processes[program].kill()
        self.processes[program].wait()
        return self.processes[program].args[1:]

    def is_ready(self):
        for program, process in self.processes.items():
            assert process.poll() is None, (self.folder / f"{program}.log").read_text()[-2000:]
        try:
            return self.request("GET", "/readyz").status == 200
        except Away:
            return False


def kubeconfig(server, token="none", **cluster):
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": server, **cluster}}],
            "users": [{"name": "user", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "user"}}],
        }
    )


@contextmanager
def kube_lab(folder):
    for program in PROGRAMS.split():
        require(program)
    lab = Lab(folder)
    certify = "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=lab"
    certify += f" -addext subjectAltName=IP:{HOST}"
    subprocess.run([require("openssl"), *certify.split()], cwd=folder, check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{lab.token},admin,admin,system:masters\n")
    etcd, peer = (f"http://{HOST}:{free_port()}" for _ in range(2))
    with ExitStack() as stack:

        def start(*command):
            stack.enter_context(lab.running(*command))

        start(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        for _ in range(3):  # With some history before the API server's, a watch from version 1 has expired.
            put = [require("etcdctl"), f"--endpoints={etcd}", "--dial-timeout=30s", "put", "/lab", "history"]
            eventually(lambda put=put: subprocess.run(put, env={}, capture_output=True).returncode == 0)
        start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={lab.port}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--anonymous-auth=false",
            f"--service-account-issuer={lab.url}",
            "--service-account-key-file=tls.key",
            "--service-account-signing-key-file=tls.key",
            "--service-cluster-ip-range=10.96.0.0/24",  # Written into objects, and never dialled.
            "--kubelet-preferred-address-types=InternalIP",
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            "--disable-admission-plugins=TaintNodesByCondition",  # No controller would lift its taints.
        )
        eventually(lab.is_ready)
        as_admin = f"--kubeconfig={lab.admin_config}", "--secure-port=0", "--leader-elect=false"
        start("kube-scheduler", *as_admin)
        start(
            "kube-controller-manager",
            *as_admin,
            "--controllers=" + ",".join(f"{name}-controller" for name in CONTROLLERS.split()),
            f"--flex-volume-plugin-dir={folder}/flex",
        )
        lab.add_namespace(NAMESPACE)
        yield lab
