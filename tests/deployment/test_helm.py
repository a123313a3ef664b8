"""Installs, upgrades and removes the chart on a real API server, and runs what its pods would."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from rackconsole.celery import QUEUES
from rackconsole.client import Client
from tests.clusters.kube_lab import NAMESPACE, PODS, kube_lab
from tests.deployment.chart import Release
from tests.harness import Visitor
from tests.servers import eventually, private_pgbouncer, private_postgres, private_redis

pytestmark = pytest.mark.slow

POOL = "example.com/rackconsole"
GATE = {"name": "rackconsole/placement"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with kube_lab(tmp_path_factory.mktemp("lab")) as lab:
        for name in ["a1", "a2"]:
            lab.add_node(name, "a.32766", taints=[POOL])
        yield lab


def gpu_pod(name, **labels):
    container = {"name": "main", "image": "trainer", "resources": {"limits": {"nvidia.com/gpu": 4}}}
    return {"metadata": {"name": name, "labels": labels}, "spec": {"containers": [container]}}


def would_be_gated(lab, **labels):
    pod = lab.call("POST", f"{PODS}?dryRun=All", gpu_pod("trial", **labels))
    return GATE in pod["spec"].get("schedulingGates", [])


def cluster_roles(lab):
    return lab.kubectl("get", "clusterroles,clusterrolebindings", "-l", "app.kubernetes.io/name=rackconsole")


def test_the_defaults_read_the_cluster_and_keep_the_key_and_volume(lab, console):
    release = Release(lab, console, "racks", "platform")
    notes = release.apply()
    web = release.pod("web")
    web.start()
    eventually(web.passes_probes)
    assert len(release.items("pods")) == 1

    command = re.search(r"kubectl -n platform exec deploy/racks-rackconsole -c web -- (.*)", notes)[1]
    assert "Password" not in web.log
    Visitor(web.url).log_in("admin", web.run(*command.split()))
    token = web.run("rackconsole", "token", "prometheus", "--role", "viewer")
    eventually(lambda: Client(web.url, token).request("GET", "fleet/")["racks"])
    bearer = {"Authorization": f"Bearer {token}"}
    assert web.get("/metrics", **bearer).status == 200
    assert web.get("/metrics", host="racks-rackconsole.platform.svc", **bearer).status == 200
    assert web.get("/metrics", host="elsewhere.example.com", **bearer).status == 400
    web.stop()

    account = "--as=system:serviceaccount:platform:racks-rackconsole"
    rights = lab.kubectl("auth", "can-i", "--list", "--no-headers", account).splitlines()
    verbs = {re.findall(r"\[(.*?)\]", line)[-1] for line in rights if not line.startswith("selfsubject")}
    assert verbs == {"list watch", "get"}

    def kept():
        claims = [claim["metadata"] for claim in release.items("persistentvolumeclaims")]
        claims = [(claim["uid"], claim.get("deletionTimestamp")) for claim in claims]
        return release.secret("racks-rackconsole", "secret-key"), claims

    key, claims = kept()
    assert (len(key), len(claims)) == (64, 1)
    release.apply(image={"tag": "next"}, ingress={"enabled": True, "host": "racks.example.com"})
    assert release.pod("web", after=web).container["image"] == "rackconsole:next"
    assert kept() == (key, claims)
    release.helm("uninstall", "racks")
    assert not cluster_roles(lab)
    release.apply()
    assert kept() == (key, claims)
    release.helm("uninstall", "racks")


def test_separate_workers_steer_behind_pgbouncer_and_removal_strands_no_pod(lab, console):
    release = Release(lab, console, "rackconsole", "rackconsole")
    with ExitStack() as stack:
        database = stack.enter_context(private_pgbouncer(stack.enter_context(private_postgres())))
        urls = {"database": database, "broker": stack.enter_context(private_redis())}
        secret = {"metadata": {"name": "urls"}, "stringData": urls}
        lab.call("POST", "/api/v1/namespaces/rackconsole/secrets", secret)
        values = dict(
            pool=POOL,
            manage={"enabled": True, "jobNamespaces": [NAMESPACE]},
            steering={"enabled": True},
            postgresql={"secret": "urls", "key": "database"},
            redis={"secret": "urls", "key": "broker"},
        )
        release.apply(**values | {"steering": {"enabled": False}})
        release.apply(**values)
        pods = {name: release.pod(name) for name in ["web", "beat", *QUEUES]}
        web, beat = pods["web"], pods["beat"]
        (wait,), (migrate,) = web.spec["initContainers"], beat.spec["initContainers"]
        waiting = web.start(wait)
        assert beat.start(migrate).wait() == 0, beat.log
        assert waiting.wait(90) == 0, web.log
        for pod in pods.values():
            pod.start()
        eventually(lambda: all(pod.passes_probes() for pod in pods.values()), every_s=0.5)
        client = Client(web.url, web.run("rackconsole", "token", "admin", "--role", "admin"))

        lab.kubectl("label", "namespace", NAMESPACE, "rackconsole/steer=true")
        eventually(lambda: would_be_gated(lab))
        assert not would_be_gated(lab, **release.items("pods")[0]["metadata"]["labels"])
        lab.call("POST", PODS, gpu_pod("steered"))
        eventually(lambda: lab.call("GET", f"{PODS}/steered")["spec"].get("nodeName"))
        profile = {"name": "default", "options": {"namespace": NAMESPACE, "image": "trainer"}}
        client.request("POST", "profiles/", profile)
        client.submit(nodes=1, run="true")
        eventually(lambda: sum("nodeName" in pod["spec"] for pod in lab.items(PODS)) == 2)
        assert lab.call("GET", "/apis/coordination.k8s.io/v1/namespaces/rackconsole/leases/manager")
        replay_id = client.start_replay(days=1)["id"]
        eventually(lambda: client.replay(replay_id)["state"] in ("done", "failed"))
        assert client.replay(replay_id)["state"] == "done"
        for pod in pods.values():
            pod.process.terminate()
        assert [pod.process.wait(30) for pod in pods.values()] == [0] * 5
        assert not [pod.log for pod in pods.values() if "traceback" in pod.log.lower()]

    assert lab.call("POST", PODS, gpu_pod("waiting"))["spec"]["schedulingGates"] == [GATE]
    with ThreadPoolExecutor() as threads:
        removal = threads.submit(release.helm, "uninstall", "rackconsole")
        unsteer = release.pod("unsteer")
        assert f"Released pod {NAMESPACE}/waiting." in unsteer.run(*unsteer.container["command"])
        path = f"/api/v1/namespaces/rackconsole/pods/{unsteer.name}/status"
        lab.call("PATCH", path, {"status": {"phase": "Succeeded"}})
        removal.result()
    released = lab.call("GET", f"{PODS}/waiting")["spec"]
    assert "schedulingGates" not in released
    assert {"key": POOL, "operator": "Exists"} in released["tolerations"]
    eventually(lambda: not would_be_gated(lab))
    assert not cluster_roles(lab)
