"""Plain JSON to and from the API server. The official client supplies credentials and connections."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from apps.backends.base import BackendUnavailable
from apps.clusters.kubernetes.objects import Object

T = TypeVar("T")

TIMEOUT_S = 5.0
PAGE_SIZE = 500
UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
"""The field selector for pods that have not ended."""
PARALLEL_CALLS = 16
NO_CLIENT = "The Kubernetes client is not installed: pip install 'rackconsole[kubernetes]'"


class Refusal(BackendUnavailable):
    """The server understood, and said no. Where nobody expects one, it concludes nothing."""

    def __init__(self, status: Object) -> None:
        super().__init__(f"Kubernetes refused: {status.get('message')}")
        self.code = status.get("code")
        self.reason = status.get("reason")


class Api:
    def __init__(self, *, writes: bool) -> None:
        self._writes = writes
        self._client: Any = None

    def get(self, path: str, **query: object) -> Object:
        return self._json("GET", path, query)

    def pages(self, path: str, **query: object) -> Iterator[Object]:
        token = ""
        while True:
            page = self.get(path, limit=PAGE_SIZE, **query, **{"continue": token})
            if not isinstance(page.get("items"), list) or not isinstance(page.get("metadata"), dict):
                raise BackendUnavailable(f"The answer to {path} is not a Kubernetes list.")
            yield page
            if not (token := page["metadata"].get("continue")):
                return

    def items(self, path: str, **query: object) -> Iterator[Object]:
        return (item for page in self.pages(path, **query) for item in page["items"])

    def watch(self, path: str, for_s: int = 1, **query: object) -> Iterator[Object]:
        """Yield events until the server ends the watch, which it is asked to do after `for_s`."""
        query |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": for_s}
        with self.open("GET", path, query, timeout_s=for_s + TIMEOUT_S) as response:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise Refusal(event["object"])
                yield event

    def create(self, path: str, body: Object) -> None:
        """Create an object unless one of its name exists. That one will do, as names come from our ids."""
        try:
            self._json("POST", path, body=body)
        except Refusal as refusal:
            if refusal.reason != "AlreadyExists":
                raise

    def patch(self, path: str, changes: Object) -> None:
        self._json("PATCH", path, body=changes)

    def evict(self, namespace: str, name: str, uid: str, *, dry_run: bool) -> None:
        options = {"preconditions": {"uid": uid}, "dryRun": ["All"] if dry_run else []}
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
        self._json("POST", path, body={**body, "deleteOptions": options})

    def delete(self, path: str, uid: str, grace_s: int = 1) -> None:
        # A grace of 0 would force it: the pod would leave the API while its processes still held the GPUs.
        options = {"preconditions": {"uid": uid}, "gracePeriodSeconds": max(1, grace_s)}
        try:
            self._json("DELETE", path, body=options)
        except Refusal as refusal:
            if refusal.code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: Object | None = None,
        timeout_s: float | None = None,
    ) -> Iterator[Any]:
        """Yield a successful response, unread. Failures while it is read are `BackendUnavailable` too."""
        if method != "GET" and not self._writes:
            raise PermissionError("In observe mode nothing is written to the cluster.")
        client = self._client = self._client or _connect()
        from urllib3.exceptions import HTTPError

        parameters = urlencode({key: value for key, value in (query or {}).items() if value != ""})
        try:
            response = client.rest_client.pool_manager.request(
                method,
                f"{client.configuration.host}{path}?{parameters}",
                body=None if body is None else json.dumps(body),
                headers=_headers(client.configuration, method),
                timeout=timeout_s or TIMEOUT_S,
                retries=False,
                preload_content=False,
            )
            try:
                self._check(response)
                yield response
            finally:
                response.close()  # A response that was read to its end has already returned its connection.
                response.release_conn()
        except (HTTPError, OSError, KeyError, TypeError, ValueError) as error:
            raise BackendUnavailable(f"No usable answer from Kubernetes: {error}") from error

    def _json(
        self, method: str, path: str, query: Mapping[str, object] | None = None, body: Object | None = None
    ) -> Object:
        with self.open(method, path, query, body) as response:
            return {**json.loads(response.read())}

    def _check(self, response: Any) -> None:
        if response.status < HTTPStatus.MULTIPLE_CHOICES:
            return
        text = response.read(4096).decode(errors="replace")
        try:
            status = {**json.loads(text), "code": response.status}
        except (TypeError, ValueError):
            status = {"message": " ".join(text.split())[:200], "code": response.status}
        if response.status == HTTPStatus.UNAUTHORIZED:
            self._client = None  # The credentials may have been renewed on disk.
        # A disruption budget refuses with 429, or with 500 where a pod has two.
        if response.status in (400, 403, 404, 409, 410, 413, 422) or "DisruptionBudget" in text:
            raise Refusal(status)
        raise BackendUnavailable(f"Kubernetes answered {response.status}: {status.get('message')}")


def for_each(call: Callable[[T], object], items: Iterable[T]) -> None:
    """Call `call` on each item, several at a time. The first failure drops those that have not begun."""
    with ThreadPoolExecutor(PARALLEL_CALLS) as pool:
        list(pool.map(call, items))


def _headers(configuration: Any, method: str) -> dict[str, str]:
    content = "application/merge-patch+json" if method == "PATCH" else "application/json"
    credentials = {auth["key"]: auth["value"] for auth in configuration.auth_settings().values()}
    return {"Content-Type": content, "User-Agent": "rackconsole", **credentials}


def _connect() -> Any:
    try:
        from kubernetes import client, config
    except ImportError:
        raise BackendUnavailable(NO_CLIENT) from None
    sdk: Any = client
    loaders: Any = config
    configuration = sdk.Configuration()
    configuration.host = ""  # The client's own default is localhost.
    configuration.connection_pool_maxsize = 2 * PARALLEL_CALLS  # Each lasting watch holds one too.
    files = os.environ.get("KUBECONFIG")
    try:
        if not files and "KUBERNETES_SERVICE_HOST" in os.environ:
            loaders.load_incluster_config(configuration)
        else:
            files = files or str(Path.home() / ".kube/config")
            loaders.load_kube_config(files, client_configuration=configuration, persist_config=False)
    except Exception as error:  # A malformed file can raise almost anything, and quote its own secrets.
        cause = error if isinstance(error, loaders.ConfigException) else type(error).__name__
        source = files or "the pod's service account"
        raise BackendUnavailable(f"No cluster is configured in {source} ({cause}). Set KUBECONFIG.") from None
    if not configuration.host:
        raise BackendUnavailable(f"The current context in {files} names no server.")
    return sdk.ApiClient(configuration)
