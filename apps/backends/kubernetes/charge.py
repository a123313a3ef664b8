"""Keeps the name of the managing console in a Lease. It never expires, as a stopped console's jobs run on."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus

from apps.backends.charge import Manager, NoAccess
from apps.backends.kubernetes.api import Api, Refusal
from apps.clusters.kubernetes.objects import Object, seconds

NAMESPACE, NAME = "rackconsole", "manager"
LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
WHERE = "rackconsole/console"
NO_ACCESS = f"Apply deploy/kubernetes/observe.yaml and manage.yaml, for the Lease {NAMESPACE}/{NAME}."


class LeaseCharge:
    how_to_clear = f"kubectl delete lease -n {NAMESPACE} {NAME}"

    def __init__(self, api: Api) -> None:
        self._api = api

    def read(self) -> Manager | None:
        with _telling_no_access():
            found = self._api.items(LEASES, fieldSelector=f"metadata.name={NAME}")
            if (lease := next(found, None)) is None:
                return None
        metadata, spec = lease["metadata"], lease.get("spec") or {}
        return Manager(
            token=spec.get("holderIdentity") or "",
            where=(metadata.get("annotations") or {}).get(WHERE, "an unknown address"),
            since_s=seconds(spec.get("renewTime") or metadata["creationTimestamp"]),
            version=metadata["resourceVersion"],
        )

    def write(self, manager: Manager, replacing: Manager | None) -> None:
        since = f"{datetime.fromtimestamp(manager.since_s, UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        metadata: Object = {"name": NAME, "annotations": {WHERE: manager.where}}
        lease = {"metadata": metadata, "spec": {"holderIdentity": manager.token, "renewTime": since}}
        with _telling_no_access():
            if replacing:
                unchanged = {**metadata, "resourceVersion": replacing.version}
                self._api.patch(f"{LEASES}/{NAME}", {**lease, "metadata": unchanged})
            else:
                self._api.create(LEASES, lease)


@contextmanager
def _telling_no_access() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise NoAccess(NO_ACCESS) from refusal
        raise
