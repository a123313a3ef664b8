import json

import pytest
import yaml

from apps.clusters.fleet_file import read_fleet
from apps.clusters.kubernetes.objects import quantity, read_pod
from apps.clusters.kubernetes.saved import read_objects
from apps.clusters.kubernetes.view import view_of
from apps.clusters.view import Condition, NodeView
from apps.engine.others import OtherJob
from apps.formats.errors import FormatError

CLIQUE = "nvidia.com/gpu.clique"
SIZE = {"cpu": "144", "memory": "960Gi", "nvidia.com/gpu": "4"}


def node(name="a1", labels=None, *, ready="True", taints=(), marks=None, allocatable=SIZE, **spec):
    spec["taints"] = [dict(zip(("key", "effect"), taint.split(":"), strict=True)) for taint in taints]
    metadata = {"name": name, "labels": {CLIQUE: "U.1"} if labels is None else labels, "annotations": marks}
    status = {
        "capacity": SIZE,
        "allocatable": allocatable,
        "conditions": [{"type": "Ready", "status": ready}],
    }
    return {"kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def pod(name, on="a1", *, gpus=4, labels=None, owner=None, phase="Running", requests=None, **metadata):
    metadata |= {"name": name, "namespace": "ml", "labels": labels}
    if owner:
        metadata["ownerReferences"] = [dict(zip(("kind", "name"), owner.split("/"), strict=True))]
    container = {"resources": {"limits": {"nvidia.com/gpu": gpus}, "requests": requests}}
    spec = {"nodeName": on, "containers": [container]}
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": phase}}


def domains(*objects, **options):
    return [each.domain for each in view_of(objects, **options).nodes]


def test_the_rack_is_the_labels_whole_value():
    values = ["U1.32766", "U2.32766", "U3.1", "U3.2"]
    assert domains(*(node(value, {CLIQUE: value}) for value in values)) == values


def test_a_known_label_is_detected_and_a_setting_overrides_it():
    labels = {"ds.coreweave.com/nvlink.domain": "known", "example.com/rack": "mine"}
    assert domains(node(labels=labels)) == ["known"]
    assert domains(node(labels=labels), rack_label="example.com/rack") == ["mine"]
    assert "RACKCONSOLE_RACK_LABEL" in view_of([node(labels={})]).warnings[0]


def test_a_node_that_loses_its_clique_does_not_change_which_label_is_used():
    block = {"cloud.google.com/gce-topology-subblock": "block"}
    assert domains(node("a1", block | {CLIQUE: "U.1"}), node("a2", block)) == ["U.1", None]


def test_nodes_with_neither_gpus_nor_a_rack_are_left_out():
    plain = {"kind": "Node", "metadata": {"name": "control-plane"}}
    assert view_of([plain, node(), {"kind": "Service"}]).nodes == (NodeView("a1", "U.1", 4),)


@pytest.mark.parametrize(
    ("given", "condition"),
    [
        (node(ready="False"), Condition.NOT_READY),
        (node(ready="Unknown", taints=["node.kubernetes.io/unreachable:NoExecute"]), Condition.NOT_READY),
        (node(ready="Unknown", taints=["node.kubernetes.io/out-of-service:NoExecute"]), Condition.DOWN),
    ],
)
def test_a_nodes_condition(given, condition):
    assert view_of([given]).nodes[0].condition is condition


@pytest.mark.parametrize(
    ("given", "pool", "blocked_by"),
    [
        (node(unschedulable=True), "", "cordoned by someone else"),
        (node(unschedulable=True, marks={"rackconsole/cordon": "cables"}), "", ""),
        (node(taints=["nvidia.com/gpu:NoSchedule", "soft:PreferNoSchedule"]), "", ""),
        (node(taints=["ours:NoSchedule", "repair:NoExecute"]), "ours", "tainted repair"),
        (node(taints=["ours:NoSchedule"]), "ours", ""),
        (node(), "ours", "outside the pool: it has no taint ours"),
        (node(allocatable=SIZE | {"nvidia.com/gpu": "3"}), "", "Kubernetes offers 3 of its 4 GPUs"),
    ],
)
def test_what_keeps_our_work_off_a_node(given, pool, blocked_by):
    assert view_of([given], pool=pool).nodes[0].blocked_by == blocked_by


def test_pods_that_hold_most_of_a_node_are_named_but_its_daemons_are_not():
    view = view_of(
        [
            *(node(name) for name in ("a1", "a2", "a3")),
            pod("small", "a1", gpus=0, requests={"cpu": "30000m"}),
            pod("large", "a1", gpus=0, requests={"cpu": "60"}),
            pod("cache", "a2", gpus=0, requests={"memory": "0.5Ti"}),
            pod("agent", "a3", gpus=0, requests={"cpu": "100"}, owner="DaemonSet/agent"),
        ]
    )
    assert [each.blocked_by for each in view.nodes] == [
        "most of its CPU is held by ml/large and ml/small",
        "most of its memory is held by ml/cache",
        "",
    ]
    assert view.jobs == ()


@pytest.mark.parametrize(
    ("gang", "index"),
    [
        ({"volcano.sh/job-name": "llm-0"}, "volcano.sh/task-index"),
        ({"scheduling.x-k8s.io/pod-group": "llm-0"}, "apps.kubernetes.io/pod-index"),
        ({"kueue.x-k8s.io/pod-group-name": "llm-0"}, "kueue.x-k8s.io/pod-group-pod-index"),
        ({"pod-group-name": "llm-0"}, "batch.kubernetes.io/job-completion-index"),
        ({"jobset.sigs.k8s.io/jobset-name": "llm-0"}, "jobset.sigs.k8s.io/job-global-index"),
        ({"leaderworkerset.sigs.k8s.io/name": "llm"}, "leaderworkerset.sigs.k8s.io/worker-index"),
        ({"training.kubeflow.org/job-name": "llm-0"}, "training.kubeflow.org/replica-index"),
    ],
)
def test_a_gang_is_one_job_in_rank_order(gang, index):
    pods = [
        pod(name, name, labels=gang | {index: rank}, owner=f"Job/{name}")
        for name, rank in (("a1", "10"), ("a2", "2"))
    ]
    assert view_of(pods).jobs == (OtherJob("ml/llm-0", "ml", 2, 8, seats=(("a2", 4), ("a1", 4))),)


def test_a_master_comes_before_its_workers():
    role = "training.kubeflow.org/replica-type"
    pods = [
        pod(on, on, owner="PyTorchJob/x", labels={role: r}) for on, r in (("a1", "worker"), ("a2", "master"))
    ]
    assert view_of(pods).jobs[0].seats == (("a2", 4), ("a1", 4))


def test_which_pods_count_and_as_whose():
    view = view_of(
        [
            pod("web-1", gpus=1, owner="ReplicaSet/web"),
            pod("web-2", gpus=1, owner="ReplicaSet/web"),
            pod("leaving", deletionTimestamp="2026-01-01T00:00:00Z"),
            pod("done", phase="Succeeded"),
            *(
                pod(f"w{n}", None, owner="Job/waits", creationTimestamp="1970-01-01T00:01:00Z")
                for n in (0, 1)
            ),
        ]
    )
    assert [job.name for job in view.jobs] == ["ml/leaving", "ml/waits", "ml/web-1", "ml/web-2"]
    assert view.jobs[1] == OtherJob("ml/waits", "ml", 2, 8, since_s=60)


@pytest.mark.parametrize(
    ("text", "number"), [("1500m", 1.5), ("2Ki", 2048), ("1e3", 1000), ("1E", 1e18), (4, 4)]
)
def test_quantities(text, number):
    assert quantity(text) == number


@pytest.mark.parametrize(
    "write",
    [
        lambda objects: json.dumps({"kind": "List", "items": objects}),
        lambda objects: "\n".join(map(json.dumps, objects)),
        lambda objects: yaml.safe_dump({"kind": "List", "items": objects}),
        yaml.safe_dump,
        yaml.safe_dump_all,
    ],
)
def test_every_way_of_saving_gives_the_same_view(write):
    objects = json.loads(json.dumps([node(unschedulable=True), pod("p")]))
    assert view_of(read_objects(write(objects))) == view_of(objects)


def test_a_rack_that_looks_like_a_number_is_kept_as_written():
    text = f"kind: NodeList\nitems:\n- metadata: {{name: a1, labels: {{{CLIQUE}: 1.10}}}}"
    assert domains(*read_objects(text)) == ["1.10"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"kind": "List",\n"items": [', "line 2: this is not valid JSON"),
        ("kind: Node\n  metadata: x", "line 2: this is not valid YAML"),
        ("a: &a [x, x]\nb: [*a, *a]", "line 2: YAML aliases"),
        ("a: " + "[" * 200, "nested too deeply"),
        ("[" * 100_000, "nested too deeply"),
        ("just words", "no `kind`"),
        ("kind: Node", "object 1 is not a valid Node: it has no 'metadata'"),
        ("kind: Pod\nmetadata: [1]", "object 1 is not a valid Pod"),
        (json.dumps(node(allocatable={"cpu": "lots\n"})), "is not a quantity"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_one_line(text, problem):
    with pytest.raises(FormatError, match=problem) as raised:
        view_of(read_objects(text))
    assert "\n" not in str(raised.value)


def test_items_may_take_their_kind_from_after_them():
    text = f"items:\n- metadata: {{name: a1, labels: {{{CLIQUE}: A}}}}\nkind: NodeList"
    assert domains(*read_objects(text)) == ["A"]


@pytest.mark.parametrize(
    ("start", "repeated", "problem"),
    [
        ("apiVersion: v1\nitems:\n", "- junk\n", "no `kind`"),
        ("apiVersion: v1\nitems:\n", "- kind: Node\n", "object 1 is not a valid Node"),
        ("apiVersion: v1\nitems:\n", "- a: b\n", "more than 50 values"),
        ("kind: Node\nmetadata:\n", "- junk\n", "more than 50 values"),
        ("kind: List\n", "---\n", "more than 50 values"),
        ("- topology: a\n  block:\n", "  - junk\n", "more than 50 values"),
    ],
)
def test_junk_is_refused_before_the_rest_of_it_is_parsed(monkeypatch, start, repeated, problem):
    monkeypatch.setattr("apps.formats.yaml_text.MAX_HELD_VALUES", 50)
    with pytest.raises(FormatError, match=problem):
        read_fleet(f"{start}{repeated * 100}@ is not YAML".encode())


def test_a_long_list_is_held_one_node_at_a_time(monkeypatch):
    monkeypatch.setattr("apps.formats.yaml_text.MAX_HELD_VALUES", 50)
    nodes = json.loads(json.dumps([node(f"a{number}") for number in range(18)]))
    [rack] = read_fleet(yaml.safe_dump({"items": nodes, "kind": "List"}).encode()).racks
    assert len(rack.nodes) == 18


def test_a_console_s_pods_count_as_busy_for_everyone_but_that_console():
    ours = pod("ours", labels={"app.kubernetes.io/managed-by": "rackconsole"})
    assert [job.gpus for job in view_of([ours]).jobs] == [4]
    assert read_pod(ours, manages=True) is None


ITEM = f"- kind: Node\n  metadata: {{name: a1, labels: {{{CLIQUE}: A}}}}\n"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"$ kubectl get nodes -o yaml\nitems:\n{ITEM}kind: List", "line 1: .* no `kind`$"),
        (f"apiVersion: v1\nitems:\n{ITEM}", "line 1: .* no `kind`; is the file cut short"),
        (f"items:\n{ITEM}- metadata: {{}}\nkind: List", "line 4: .* no `kind`$"),
        (f"items:\n{ITEM}-\nkind: List", "line 4: .* no `kind`$"),
        (f"{ITEM}- junk", "line 3: .* no `kind`$"),
        (f"{ITEM}---\nmetadata: {{}}", "line 4: .* no `kind`$"),
        (f"{ITEM}- kind: NODE", "line 3: 'NODE' is not a kind"),
        (f"{ITEM}---\nkind: Node", "line 4: object 2 is not a valid Node"),
        (f"# é\n{ITEM}\x1b[0m", r"line 4: it has the control character '\\x1b'"),
    ],
    ids=["prompt", "cut", "item", "empty item", "text", "document", "kind", "node", "colour code"],
)
def test_a_refusal_of_yaml_names_the_line(text, problem):
    with pytest.raises(FormatError, match=problem):
        read_fleet(text.encode())


@pytest.mark.parametrize(("name", "rack"), [("", "A"), ("{a: b}", "A"), ("a1", "no"), ("a1", "[A, B]")])
def test_a_name_or_rack_that_is_not_text_is_refused(name, rack):
    with pytest.raises(FormatError, match=r"line 1: .* must be text"):
        read_fleet(f"kind: Node\nmetadata:\n  name: {name}\n  labels:\n    {CLIQUE}: {rack}".encode())


def test_a_file_may_repeat_a_node_but_not_in_another_rack():
    assert read_fleet((ITEM + ITEM).encode()) == read_fleet(ITEM.encode())
    with pytest.raises(FormatError, match="line 3: node 'a1' is in two racks, 'A' and 'B'"):
        read_fleet((ITEM + ITEM.replace(": A", ": B")).encode())


@pytest.mark.parametrize("kind", ["list", "Nodelist"])
def test_a_mistyped_list_does_not_lose_its_nodes(kind):
    with pytest.raises(FormatError, match=f"line 4: '{kind}' is not a kind"):
        read_fleet(f"{ITEM}---\nkind: {kind}\nitems:\n{ITEM.replace('a1', 'a2')}".encode())
