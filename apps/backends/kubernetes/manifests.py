"""The objects that run one attempt. A job's own text reaches only its image, variables and script."""

from collections.abc import Collection
from typing import Any

from apps.backends.base import AttemptSpec, LaunchRef
from apps.backends.environment import MASTER_PORT, rank_environment, rank_script
from apps.backends.kubernetes.devices import GpuRequest
from apps.backends.kubernetes.pinning import only_on, tolerations_for
from apps.clusters.kubernetes.dra import GPU_CLASS
from apps.clusters.kubernetes.objects import MANAGED_BY, US, Object, Taint
from apps.clusters.names import GROUP, pod_group

JOB, ATTEMPT, RANK, LAUNCH = (f"rackconsole/{name}" for name in ("job", "attempt", "rank", "launch"))
NODE = "rackconsole/node"
OURS = f"{MANAGED_BY}={US}"
CONTAINER = "rank"
COMPUTE_DOMAIN_API = "resource.nvidia.com/v1beta1"

# The kubelet signals only the container's first process, and the container ends when that does. So the
# script gets a process group, TERM is passed to all of it, and a trainer that is saving is waited for.
WRAPPER = """\
[[ -z $2 ]] || cd -- "${2/#\\~/$HOME}" || exit 126
trap 'stopping=1; kill -TERM -- "-$!" 2>/dev/null' TERM
stopping=
set -m
"$BASH" -c -- "$1" rank &
set +m
[[ $stopping ]] || wait "$!" 2>/dev/null
code=$?
if [[ $stopping ]]; then
    while kill -0 -- "-$!"; do command -p sleep 0.2; done
    wait "$!"
    code=$?
fi 2>/dev/null
exit "$code"
"""


def group_name(attempt: AttemptSpec) -> str:
    """Name the attempt's Service and ComputeDomain, so that it cannot meet an older attempt's ranks."""
    return pod_group(attempt.job_key, attempt.attempt)


def pod_name(attempt: AttemptSpec, launch: LaunchRef) -> str:
    return f"{group_name(attempt)}-r{launch.rank}-{launch.id}"


def service(attempt: AttemptSpec) -> Object:
    """Build the Service that gives each running rank a name in DNS, which follows it if it is replaced."""
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": group_name(attempt), "labels": _labels(attempt)},
        "spec": {"clusterIP": "None", "selector": {GROUP: group_name(attempt)}},
    }


def compute_domain(attempt: AttemptSpec) -> Object:
    name = group_name(attempt)
    return {
        "apiVersion": COMPUTE_DOMAIN_API,
        "kind": "ComputeDomain",
        "metadata": {"name": name, "labels": _labels(attempt)},
        "spec": {"numNodes": len(attempt.ranks), "channel": {"resourceClaimTemplate": {"name": name}}},
    }


def gpu_template(attempt: AttemptSpec, gpus: GpuRequest) -> Object:
    """Build the template from which each rank gets a claim, on a node that offers its GPUs by DRA."""
    exactly = {"deviceClassName": GPU_CLASS, "allocationMode": "ExactCount", "count": gpus.amount}
    request = {"name": "gpus", **(exactly if gpus.claim_api.endswith("/v1beta1") else {"exactly": exactly})}
    return {
        "apiVersion": gpus.claim_api,
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": _gpu_template_name(attempt, gpus), "labels": _labels(attempt)},
        "spec": {"metadata": {"labels": _labels(attempt)}, "spec": {"devices": {"requests": [request]}}},
    }


def pod(
    attempt: AttemptSpec,
    launch: LaunchRef,
    gpus: GpuRequest,
    *,
    pool: str,
    site_taints: Collection[Taint],
    in_domain: bool,
) -> Object:
    profile = attempt.profile
    volumes, mounts = _volumes(profile)
    container = {**_container(attempt, launch.rank), "volumeMounts": mounts}
    spec = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": max(1, attempt.grace_s),
        "affinity": only_on(launch.node),
        "tolerations": [*tolerations_for(pool, site_taints), *profile.get("tolerations", ())],
        "nodeSelector": profile.get("node_selector"),
        "hostname": f"rank-{launch.rank}",
        "subdomain": group_name(attempt),
        "hostNetwork": profile.get("host_network", False),
        "dnsPolicy": "ClusterFirstWithHostNet" if profile.get("host_network") else "ClusterFirst",
        "enableServiceLinks": False,
        "automountServiceAccountToken": "service_account" in profile,
        "serviceAccountName": profile.get("service_account"),
        "runtimeClassName": profile.get("runtime_class"),
        "priorityClassName": profile.get("priority_class"),
        "imagePullSecrets": [{"name": name} for name in profile.get("image_pull_secrets", ())],
        "volumes": volumes,
        "containers": [container],
    }
    if attempt.is_node_check:
        spec["tolerations"].append({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"})
    templates = {"nvlink": group_name(attempt)} if in_domain else {}
    if gpus.claim_api:
        templates["gpus"] = _gpu_template_name(attempt, gpus)
    else:
        container["resources"]["limits"][gpus.resource] = gpus.amount
    spec["resourceClaims"] = [
        {"name": name, "resourceClaimTemplateName": it} for name, it in templates.items()
    ]
    container["resources"]["claims"] = [{"name": name} for name in templates]
    own_labels = {**_labels(attempt), RANK: str(launch.rank), LAUNCH: str(launch.id)}
    metadata = {
        "name": pod_name(attempt, launch),
        "labels": {**profile.get("labels", {}), **own_labels},
        "annotations": {**profile.get("annotations", {}), NODE: launch.node},
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _gpu_template_name(attempt: AttemptSpec, gpus: GpuRequest) -> str:
    return f"{group_name(attempt)}-gpus-{gpus.amount}"


def _labels(attempt: AttemptSpec) -> dict[str, str]:
    return {
        MANAGED_BY: US,
        JOB: str(attempt.job_id),
        ATTEMPT: str(attempt.attempt),
        GROUP: group_name(attempt),
    }


def _container(attempt: AttemptSpec, rank: int) -> dict[str, Any]:
    profile = attempt.profile
    gpus = {spec.rank: spec.gpus for spec in attempt.ranks}
    # Jobs that share a node may share its network too, but never a GPU.
    port = MASTER_PORT + min(gpus[0], default=0)
    variables = rank_environment(attempt, rank, _addresses(attempt), port)
    variables.pop("NVIDIA_VISIBLE_DEVICES", None)  # With it a job could help itself to its neighbours' GPUs.
    variables = {**profile.get("env", {}), **variables}
    resources = {name: str(size) for name, size in profile.get("resources", {}).items()}
    return {
        "name": CONTAINER,
        "image": attempt.image or profile.get("image"),
        "command": ["bash", "-c", _literal(WRAPPER), "rackconsole"],
        "args": [_literal(rank_script(attempt)), _literal(attempt.workdir)],
        "env": [{"name": name, "value": _literal(value)} for name, value in variables.items()],
        "envFrom": [{"secretRef": {"name": name}} for name in attempt.secrets],
        "resources": {"limits": resources},
        "securityContext": profile.get("security_context", {"allowPrivilegeEscalation": False}),
    }


def _addresses(attempt: AttemptSpec) -> list[str]:
    if len(attempt.ranks) == 1:
        return ["127.0.0.1"]
    domain = f"{group_name(attempt)}.{attempt.profile['namespace']}.svc"
    return [f"rank-{rank}.{domain}" for rank in range(len(attempt.ranks))]


def _volumes(profile: Object) -> tuple[list[Object], list[Object]]:
    volumes, mounts = list(profile.get("volumes", ())), list(profile.get("volume_mounts", ()))
    # A container's own 64 MB of shared memory is too little for NCCL and for data loaders.
    if all(mount["mountPath"] != "/dev/shm" for mount in mounts):
        volumes.append({"name": "rackconsole-shm", "emptyDir": {"medium": "Memory"}})
        mounts.append({"name": "rackconsole-shm", "mountPath": "/dev/shm"})
    return volumes, mounts


def _literal(text: str) -> str:
    """Escape text for a command or variable, in which Kubernetes expands $(NAME) and turns $$ into $."""
    return text.replace("$", "$$")
