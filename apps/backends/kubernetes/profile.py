"""The options of a profile. Only an admin writes them, so they may grant what a job cannot ask for."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from apps.backends.base import JobRequest
from apps.clusters.kubernetes.objects import quantity
from apps.clusters.kubernetes.plugin import is_gpu_resource
from apps.errors import Invalid

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
Check = Callable[[Any], object]


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", value))


def _is_quantity(value: object) -> bool:
    try:
        return quantity(value) >= 0
    except ValueError:
        return False


def _list_of(check: Check) -> Check:
    return lambda value: isinstance(value, list) and all(map(check, value))


def _map_of(check: Check) -> Check:
    return lambda value: isinstance(value, dict) and all(map(check, value.values()))


def _has(*keys: str) -> Check:
    return lambda value: isinstance(value, dict) and all(_is_text(value.get(key)) for key in keys)


def _is_toleration(value: object) -> bool:
    if not isinstance(value, dict) or not value.keys() <= _TOLERATION_FIELDS.keys():
        return False
    is_complete = not value.get("value") if value.get("operator") == "Exists" else value.get("key")
    return bool(is_complete) and all(_TOLERATION_FIELDS[name](it) for name, it in value.items())


_TOLERATION_FIELDS: Mapping[str, Check] = {
    "key": _is_text,
    "value": _is_text,
    "operator": lambda value: value in ("Equal", "Exists"),
    "effect": lambda value: value in ("", "NoSchedule", "PreferNoSchedule", "NoExecute"),
    "tolerationSeconds": lambda value: type(value) is int,
}
_NAME = (_is_name, "a Kubernetes name")
_FLAG = (lambda value: isinstance(value, bool), "true or false")
_TEXTS = (_map_of(_is_text), "an object whose values are text")
OPTIONS: Mapping[str, tuple[Check, str]] = {
    "namespace": (lambda value: _is_name(value) and "." not in value, "the name of a namespace"),
    "image": (_is_text, "text"),
    "image_pull_secrets": (_list_of(_is_name), "a list of names of secrets"),
    "volumes": (_list_of(_has("name")), "a list of volumes, each with a name"),
    "volume_mounts": (_list_of(_has("name", "mountPath")), "a list of mounts, each with name and mountPath"),
    "resources": (_map_of(_is_quantity), 'an object of quantities, such as {"memory": "800Gi"}'),
    "env": _TEXTS,
    "labels": _TEXTS,
    "annotations": _TEXTS,
    "tolerations": (
        _list_of(_is_toleration),
        'a list of tolerations, such as {"key": "sku", "value": "gpu"}',
    ),
    "node_selector": _TEXTS,
    "host_network": _FLAG,
    "compute_domain": _FLAG,
    "service_account": _NAME,
    "runtime_class": _NAME,
    "priority_class": _NAME,
    "security_context": (lambda value: isinstance(value, dict), "a container's securityContext"),
}


def check_profile(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in OPTIONS:
            raise Invalid("options", f"{name!r} is not an option. There are: {', '.join(sorted(OPTIONS))}.")
        is_valid, expected = OPTIONS[name]
        if not is_valid(value):
            raise Invalid("options", f"{name} must be {expected}.")
    if "namespace" not in options:
        raise Invalid("options", "namespace is required.")
    if gpu := next(filter(is_gpu_resource, options.get("resources", {})), None):
        raise Invalid("options", f"resources cannot name {gpu}: each job says how many GPUs it needs.")
    volumes = {volume["name"] for volume in options.get("volumes", ())}
    for mount in options.get("volume_mounts", ()):
        if mount["name"] not in volumes:
            raise Invalid("options", f"volume_mounts names {mount['name']!r}, which is not among volumes.")


def check_job(job: JobRequest) -> None:
    if not job.profile or "namespace" not in job.profile:
        raise Invalid("profile", "A job on Kubernetes needs a profile, which gives it a namespace.")
    if not (job.image or job.profile.get("image")):
        raise Invalid("image", "Name an image, since the profile has no default.")
    for secret in job.secrets:
        if not _is_name(secret):
            raise Invalid("secrets", f"{secret!r} cannot be the name of a Kubernetes secret.")
