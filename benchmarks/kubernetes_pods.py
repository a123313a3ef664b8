"""Pods of the size that real ones have, for the Kubernetes sync benchmark."""

from typing import Any

from tests.clusters.kube_lab import PODS, Lab

GANG_PODS = 8


def add_pod(lab: Lab, number: int, node: str, has_gpus: bool) -> None:
    """Add a bound pod. Of those with GPUs, half are in gangs and half are jobs of their own."""
    name, settings = f"pod-{number}", {f"SETTING_{index}": f"value-{number}-{index}" for index in range(30)}
    labels = {f"example.com/label-{index}": f"value-{index}" for index in range(10)}
    if has_gpus and number // GANG_PODS % 2:
        labels["scheduling.x-k8s.io/pod-group"] = f"gang-{number // GANG_PODS}"
    container: dict[str, Any] = {
        "name": "main",
        "image": "example.com/team/image:1.2.3",
        "command": ["python", "-m", "main", *(f"--option-{index}=value" for index in range(10))],
        "env": [{"name": key, "value": value} for key, value in settings.items()],
        "volumeMounts": [{"name": f"data-{index}", "mountPath": f"/data/{index}"} for index in range(5)],
        "resources": {"limits": {"cpu": "2", "memory": "8Gi", **({"nvidia.com/gpu": 4} if has_gpus else {})}},
    }
    volumes = [{"name": f"data-{index}", "hostPath": {"path": f"/mnt/{index}"}} for index in range(5)]
    metadata = {"name": name, "labels": labels, "annotations": {"example.com/config": str(settings)}}
    spec = {"nodeName": node, "containers": [container], "volumes": volumes}
    lab.call("POST", PODS, {"metadata": metadata, "spec": spec})
    if has_gpus:
        lab.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Running"}})
