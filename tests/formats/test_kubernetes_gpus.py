"""The figures of `inspect` for each way in which a Kubernetes node offers GPUs, or does not."""

import json

import pytest

from apps.clusters.fleet_file import read_fleet
from apps.clusters.kubernetes.view import view_of
from apps.formats.errors import FormatError
from tests.kube_objects import CHANNELS, GPU, claim, claiming, gpu_slice, request, template
from tests.wiring.test_inspect import kubectl, report

NAMES = ["a1", "a2", "a3", "a4"]
FOUR = {GPU: 4}


def node(name, capacity=FOUR, labels=(), taints=()):
    labels = {f"{GPU}.{key}": value for key, value in {"clique": name[0], **dict(labels)}.items()}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in taints]},
        "status": {"capacity": capacity, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def pod(name, on, limits=(), **claims):
    spec = {"nodeName": on, "containers": [{"resources": {"limits": dict(limits)}}], **claiming(**claims)}
    return {"kind": "Pod", "metadata": {"name": name}, "spec": spec}


def rack(first=None):
    return [first or node("a1"), *map(node, NAMES[1:])]


def dra_rack(capacity=(), version="v1"):
    slices = [gpu_slice(name, version=version) for name in NAMES]
    return [*(node(name, dict(capacity)) for name in NAMES), *slices, gpu_slice("a1", driver=CHANNELS)]


def figures(*objects):
    found = report(kubectl(*objects, pod("bystander", "a4")))
    return {name: gpus for name, gpus in found["gpus"].items() if gpus}, found["notes"]


def jobs(*objects):
    return [job.gpus for job in view_of(objects).jobs]


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
@pytest.mark.parametrize("capacity", [{}, {GPU: 0}, FOUR])
def test_claimed_gpus_count_once_and_channels_not_at_all(version, capacity):
    objects = [
        *dra_rack(capacity, version),
        claim("gpus", "a1", range(4)),
        claim("channel", "a1", [0], driver=CHANNELS),
        claim("monitor", "a2", range(4), adminAccess=True),
        pod("trainer", "a1", claims=["gpus", "channel"]),
        pod("exporter", "a2", claims=["monitor"]),
    ]
    assert figures(*objects) == ({"working": 4, "stranded": 12}, [])
    assert jobs(*objects) == [4]
    [imported] = read_fleet(kubectl(*objects).encode()).racks
    assert (imported.gpu_type, [it.gpus for it in imported.nodes]) == ("GB200", [4] * 4)


def test_a_claim_that_pods_share_or_that_serves_a_plain_request_counts_once():
    extended = pod("plain", "a2", FOUR) | {
        "status": {"extendedResourceClaimStatus": {"resourceClaimName": "x"}}
    }
    sharers = [pod(name, "a1", claims=["one"]) for name in "pq"]
    objects = [*dra_rack(), claim("one", "a1", [0]), claim("x", "a2", range(4)), extended, *sharers]
    assert figures(*objects) == ({"working": 5, "stranded": 11}, [])
    assert sum(jobs(*objects)) == 5


def test_an_allocated_claim_without_a_pod_holds_its_node():
    gpus, [note] = figures(*dra_rack(), claim("left", "a1", [0]))
    assert gpus == {"held": 4, "stranded": 12}
    assert "default/left" in note


def test_only_a_pool_s_newest_slices_count():
    gpus, notes = figures(*dra_rack(), gpu_slice("a1", gpus=3, generation=2))
    assert (gpus, notes) == ({"held": 4, "stranded": 12}, ["4 GPUs held, on a1: it has 3 GPUs, not 4."])


def test_gpus_are_unknown_where_a_claim_is_not_listed():
    gpus, notes = figures(*rack(), pod("trainer", "a1", templates=["gpus"]))
    assert gpus == {"unknown": 4, "stranded": 12}
    assert "kubectl get nodes,pods,resourceslices,resourceclaims" in notes[0]
    assert notes[1] == "4 GPUs unknown, on a1: a pod on it names a ResourceClaim that we cannot see."


def test_gpus_are_unknown_where_there_is_no_plugin_and_slices_are_not_listed():
    gpus, notes = figures(*(node(name, {}, {"count": "4"}) for name in NAMES))
    assert gpus == {"unknown": 16}
    assert "for want of resourceslices" in notes[0]


def test_unlisted_claims_for_nvlink_raise_no_doubt():
    daemon = pod("imex", "a1", templates=["daemon"])
    daemon["metadata"] |= {
        "labels": {"resource.nvidia.com/computeDomain": "uid"},
        "ownerReferences": [{"kind": "DaemonSet", "name": "imex"}],
    }
    trainer = pod("trainer", "a1", {GPU: 2}, templates=["channel"])
    assert figures(*rack(), daemon, trainer) == ({"working": 2, "stranded": 14}, [])


@pytest.mark.parametrize(
    ("asked", "gpus"),
    [
        (request(2), [2]),
        (request(2, version="v1beta1"), [2]),
        (request(allocationMode="All"), [4]),
        ({"firstAvailable": [request(3)["exactly"], request(1)["exactly"]]}, [3]),
        (request(7, deviceClassName="mig.nvidia.com"), [1]),
        (request(1, deviceClassName="compute-domain-default-channel.nvidia.com"), []),
    ],
)
def test_a_pending_pod_asks_for_what_its_template_does(asked, gpus):
    assert jobs(*dra_rack(), template("t", asked), pod("waits", None, templates=["t"])) == gpus


TIME_SLICED = {"count": "4", "replicas": "4"}


@pytest.mark.parametrize(
    ("capacity", "labels", "resource", "pods", "rest"),
    [
        ({GPU: 16}, TIME_SLICED, GPU, 8, "stranded"),
        ({GPU: 16}, {"count": "4"}, GPU, 8, "stranded"),
        ({GPU: 16}, {"replicas": "4"}, GPU, 8, "stranded"),
        ({GPU: 16}, {"count": "4", "replicas": "1"}, GPU, 8, "stranded"),
        ({GPU: 16}, {}, GPU, 8, "stranded"),
        ({GPU: 8}, {"product": "NVIDIA-GB200-SHARED"}, GPU, 4, "stranded"),
        ({f"{GPU}.shared": 8}, {}, f"{GPU}.shared", 4, "stranded"),
        ({GPU: 0, f"{GPU}.shared": 16}, TIME_SLICED, f"{GPU}.shared", 8, "stranded"),
        ({GPU: 16}, TIME_SLICED | {"sharing-strategy": "mps"}, GPU, 8, "held"),
        ({GPU: 28}, {"count": "28", "product": "NVIDIA-GB200-MIG-1g.23gb"}, GPU, 14, "held"),
        ({GPU: 2, "nvidia.com/mig-3g.93gb": 4}, {}, "nvidia.com/mig-3g.93gb", 4, "held"),
    ],
)
def test_sharing_multiplies_neither_gpus_nor_their_use(capacity, labels, resource, pods, rest):
    objects = [*rack(node("a1", capacity, labels)), *(pod(f"p{n}", "a1", {resource: 1}) for n in range(pods))]
    held = {"held": 2, "stranded": 12} if rest == "held" else {"stranded": 14}
    assert figures(*objects)[0] == {"working": 2, **held}
    assert sum(jobs(*objects)) == 2
    assert [it.gpus for it in read_fleet(kubectl(*objects).encode()).racks[0].nodes] == [4] * 4


@pytest.mark.parametrize(
    "profiles", [{"1g.23gb": 8, "2g.47gb": 4, "3g.93gb": 4}, {"4g.93gb": 4, "3g.93gb": 4}, {"1g.23gb": 112}]
)
def test_a_node_full_of_mixed_or_time_sliced_partitions_has_four_gpus_at_work(profiles):
    capacity = {f"nvidia.com/mig-{name}": amount for name, amount in profiles.items()}
    objects = [*rack(node("a1", capacity, {"count": "4"})), pod("p", "a1", capacity)]
    assert (figures(*objects)[0], jobs(*objects)) == ({"working": 4, "stranded": 12}, [4])


def test_mig_devices_in_a_slice_count_as_their_gpus():
    partitioned = gpu_slice("a1", generation=2)
    partitioned["spec"]["devices"][3:] = [
        {"name": f"gpu-3-mig-19-{start}-1", "attributes": {"type": {"string": "mig"}}} for start in range(7)
    ]
    gpus, notes = figures(*dra_rack(), partitioned)
    assert (gpus["held"], notes) == (4, ["4 GPUs held, on a1: its GPUs are partitioned by MIG."])


@pytest.mark.parametrize(
    ("lame", "why"),
    [
        (node("a1", {GPU: 3}), "it has 3 GPUs, not 4"),
        (node("a1", {GPU: 3}, {"count": "4"}), "Kubernetes offers 3 of its 4 GPUs"),
        (node("a1", {GPU: 12}, TIME_SLICED), "Kubernetes offers 3 of its 4 GPUs"),
    ],
)
def test_a_node_that_lost_a_gpu_completes_no_slice(lame, why):
    assert figures(*rack(lame)) == ({"held": 4, "stranded": 12}, [f"4 GPUs held, on a1: {why}."])


@pytest.mark.parametrize(
    ("taints", "held"),
    [
        ([("sku", "gpu")] * 4, 0),
        ([("team", "x")] * 2 + [("team", "y")] * 2, 16),
        ([("node.kubernetes.io/disk-pressure", "")] * 4, 16),
        ([("example.com/maintenance", "")] * 4, 16),
        ([("state", "Draining")] * 4, 16),
    ],
)
def test_a_taint_that_every_racked_node_shares_is_the_site_s_own(taints, held):
    nodes = [node(name, taints=[taint]) for name, taint in zip(NAMES, taints, strict=True)]
    server = node("h1", {GPU: 8}, {"product": "NVIDIA-H100"})
    assert figures(*nodes, server)[0] == ({"held": held} if held else {"placeable": 16})


def test_a_taint_that_evicts_is_never_the_site_s_own():
    nodes = [it | {"spec": {"taints": [{"key": "sku", "effect": "NoExecute"}]}} for it in rack()]
    assert figures(*nodes)[0] == {"held": 16}


def test_nodes_that_lost_a_gpu_are_held_even_if_most_have():
    assert figures(*(node(name, {GPU: 3}) for name in NAMES[:3]), node("a4"))[0] == {
        "held": 12,
        "stranded": 4,
    }


@pytest.mark.parametrize(
    "labels",
    [
        {f"{GPU}.product": "NVIDIA-H100", f"{GPU}.clique": "00000000-0000-0000-0000-000000000000.0"},
        {"cloud.google.com/gke-accelerator": "nvidia-h100"},
    ],
)
def test_servers_are_set_apart_by_gke_s_label_and_despite_a_null_clique(labels):
    servers = [node(name) | {"metadata": {"name": name, "labels": labels}} for name in ("h1", "h2")]
    found = report(kubectl(*rack(), *servers))
    assert (found["nodes"], [it["gpu_type"] for it in found["servers"]]) == (4, ["H100"] * 2)


def test_a_damaged_claim_is_refused_by_number():
    with pytest.raises(FormatError, match="object 1 is not a valid ResourceClaim"):
        view_of([json.loads(json.dumps(claim("c", "a1", [0])).replace('"driver"', '"rider"'))])
