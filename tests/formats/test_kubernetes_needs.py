"""The nodes that a steered pod may be given: never one that kube-scheduler would refuse it."""

import operator
from random import Random
from typing import Any

import pytest

from tests.steered_objects import RACKS, REQUIRED, Cluster, Item, job, node, pod, running, template

KEYS, VALUES = ("x", "y"), ("1", "7", "12", "blue")
NAMES = [f"n{number}" for number in range(12)]


def random_requirement(random: Random) -> Item:
    kind = random.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
    values = {"In": random.sample(VALUES, 2), "NotIn": random.sample(VALUES, 1), "Gt": ["5"], "Lt": ["12"]}
    return {"key": random.choice(KEYS), "operator": kind, "values": values.get(kind)}


def random_term(random: Random) -> Item:
    on_name = {
        "key": "metadata.name",
        "operator": random.choice(["In", "NotIn"]),
        "values": [random.choice(NAMES)],
    }
    return {
        "matchExpressions": [random_requirement(random) for _ in range(random.randint(1, 2))],
        "matchFields": [on_name] * random.randint(0, 1),
    }


def meeting(requirement: Item, values: dict[str, str]) -> set[str]:
    """Work a requirement out on sets of names, unlike the code under test. `values` is by node."""
    kind, given = requirement["operator"], requirement["values"]
    if kind in ("Gt", "Lt"):
        compare = getattr(operator, kind.lower())
        return {name for name, it in values.items() if it.isdigit() and compare(int(it), int(given[0]))}
    having = {name for name, it in values.items() if given is None or it in given}
    return having if kind in ("In", "Exists") else set(NAMES) - having


def test_selectors_allow_exactly_the_nodes_that_meet_them_before_and_after_pinning() -> None:
    random, sizes = Random(15), set()
    labels = {key: {it: random.choice(VALUES) for it in random.sample(NAMES, 9)} for key in KEYS}
    cluster = Cluster(
        node(it, "a", {key: labels[key][it] for key in KEYS if it in labels[key]}) for it in NAMES
    )
    values = {**labels, "metadata.name": {name: name for name in NAMES}}
    for _ in range(200):
        selector = {key: random.choice(VALUES) for key in KEYS if random.random() < 0.2}
        terms = [random_term(random) for _ in range(random.randint(0, 3))]
        expected = set() if terms else set(NAMES)
        for term in terms:
            parts = [*term["matchExpressions"], *term["matchFields"]]
            expected |= set.intersection(*(meeting(it, values[it["key"]]) for it in parts))
        for key, value in selector.items():
            expected &= meeting({"operator": "In", "values": [value]}, labels[key])
        affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}} if terms else {}
        gated = pod("p", template(nodeSelector=selector, affinity=affinity))
        for item in gated, running(gated, "n0", "alone"):
            allowed = cluster.only([item]).steering.only_nodes
            assert (set(NAMES) if allowed is None else allowed) == expected, (selector, terms)
        sizes.add(len(expected))
    assert {0, 1, 6, 12} <= sizes


@pytest.mark.parametrize(
    ("tolerations", "is_allowed"),
    [
        ([], False),
        ([{"operator": "Exists"}], True),
        ([{"key": "team", "operator": "Exists"}], True),
        ([{"key": "team", "value": "red", "effect": "NoSchedule"}], True),
        ([{"key": "team", "value": "blue"}], False),
        ([{"key": "team", "value": "red", "effect": "NoExecute"}], False),
    ],
)
def test_we_tolerate_the_sites_taints_and_the_pod_must_tolerate_others(
    tolerations: list[Item], is_allowed: bool
) -> None:
    sites, teams = ({"key": key, "value": "red", "effect": "NoSchedule"} for key in ("site", "team"))
    cluster = Cluster([node("open", "a", taints=[sites]), node("taken", "a", {"x": "1"}, [sites, teams])])
    asked = cluster.only([pod("p", template(nodeSelector={"x": "1"}, tolerations=tolerations))]).steering
    assert asked.only_nodes == ({"taken"} if is_allowed else set())


def test_pods_that_share_a_node_need_room_for_all_of_them() -> None:
    cluster = Cluster([node("small", "a", cpu="64"), node("b", "a"), node("c", "a")])
    halves = job(2, template(2, {"rackconsole/size": "2"}, cpu="40"))
    assert cluster.only(halves).steering.only_nodes == {"b", "c"}


def test_pods_that_ask_alike_share_one_answer() -> None:
    pods = [pod(f"p{number}", template(nodeSelector={"row": "b"})) for number in range(3)]
    first, *others = (it.steering.only_nodes for it in Cluster().workloads(pods).values())
    assert first == {f"b{number}" for number in range(18)}
    assert all(it is first for it in others)


def claim(kind: str, device_class: str, **more: Any) -> Item:
    devices = {"requests": [{"name": "it", "exactly": {"deviceClassName": device_class, "count": 4}}]}
    return {"kind": kind, "metadata": {"name": "c"}, "spec": {"devices": devices}, **more}


def claiming(field: str) -> Item:
    return pod("p", template(0, resourceClaims=[{"name": "it", field: "c"}]))


def slice_on(name: str) -> Item:
    devices = [{"name": f"gpu-{number}"} for number in range(4)]
    return {
        "kind": "ResourceSlice",
        "spec": {"driver": "gpu.nvidia.com", "nodeName": name, "devices": devices},
    }


def test_a_claim_for_gpus_needs_a_node_that_offers_them_through_dra() -> None:
    slices, given = (
        [slice_on("a0"), slice_on("a1")],
        {"driver": "gpu.nvidia.com", "pool": "a1", "device": "gpu-0"},
    )
    made = [claim("ResourceClaimTemplate", "gpu.nvidia.com"), claiming("resourceClaimTemplateName")]
    allocated = claim(
        "ResourceClaim", "gpu.nvidia.com", status={"allocation": {"devices": {"results": [given]}}}
    )
    assert Cluster().only([*slices, *made]).steering.only_nodes == {"a0", "a1"}
    assert Cluster().only([*slices, allocated, claiming("resourceClaimName")]).steering.only_nodes == {"a1"}


def test_a_pod_is_released_only_once_its_claim_is_seen_to_be_for_no_gpu() -> None:
    cluster, launcher = Cluster(RACKS), claiming("resourceClaimTemplateName")
    assert cluster.only([launcher]).steering.waits_on == "we cannot see its claim c"
    assert not cluster.reader.latest.to_release
    channel = claim("ResourceClaimTemplate", "compute-domain-default-channel.nvidia.com")
    assert not cluster.workloads([launcher, channel])
    assert [it.name for it in cluster.reader.latest.to_release] == ["p"]
