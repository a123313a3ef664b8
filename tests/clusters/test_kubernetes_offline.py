"""What the backend does with no cluster: checking input, and failing to connect."""

import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from apps.backends.base import BackendUnavailable, JobRequest
from apps.backends.kubernetes import KubernetesBackend, api
from apps.backends.kubernetes.unsteer import POD_LABELS
from apps.clusters.kubernetes.controllers import KINDS
from apps.errors import Invalid
from tests.clusters.kube_lab import HOST, kubeconfig


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    return tmp_path / "config"


@pytest.fixture
def backend(config, tmp_path):
    return KubernetesBackend(manages=True, rack_label="", pool="", folder=tmp_path)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "namespace is required"),
        ({"namespace": "../kube-system"}, "namespace must be"),
        ({"namespace": "ml", "privileged": True}, "'privileged' is not an option"),
        ({"namespace": "ml", "host_network": "no"}, "true or false"),
        ({"namespace": "ml", "resources": {"cpu": "many"}}, "quantities"),
        ({"namespace": "ml", "resources": {"nvidia.com/gpu": 1}}, "each job says"),
        ({"namespace": "ml", "tolerations": [{"value": "gpu"}]}, "a list of tolerations"),
        ({"namespace": "ml", "tolerations": [{"key": "sku", "effect": "Never"}]}, "a list of tolerations"),
        ({"namespace": "ml", "node_selector": {"fast": True}}, "values are text"),
        ({"namespace": "ml", "volume_mounts": [{"name": "x", "mountPath": "/x"}]}, "not among volumes"),
    ],
)
def test_a_bad_profile_is_refused(backend, options, problem):
    with pytest.raises(Invalid, match=problem):
        backend.check_profile(options)


@pytest.mark.parametrize(("profile", "field"), [(None, "profile"), ({"namespace": "ml"}, "image")])
def test_a_job_needs_a_namespace_and_an_image(backend, profile, field):
    with pytest.raises(Invalid) as raised:
        backend.check_job(JobRequest(False, "restart", True, "", profile, ()))
    assert raised.value.field == field


@pytest.mark.parametrize("text", [None, "", "token: [sesame", kubeconfig("")])
def test_without_a_usable_config_no_host_is_assumed(config, text):
    if text is not None:
        config.write_text(text)
    with pytest.raises(BackendUnavailable, match=r"No cluster is configured|names no server") as raised:
        api._connect()
    assert "sesame" not in str(raised.value)


def test_a_missing_client_gets_one_line(backend, monkeypatch):
    monkeypatch.setitem(sys.modules, "kubernetes", None)
    with pytest.raises(BackendUnavailable, match=r"pip install 'rackconsole\[kubernetes\]'$"):
        backend.survey()


@pytest.mark.parametrize("listens", [False, True], ids=["refuses", "hangs"])
def test_a_server_that_does_not_answer_is_unavailable(backend, config, monkeypatch, listens):
    monkeypatch.setattr(api, "TIMEOUT_S", 0.1)
    with socket.socket() as server:
        server.bind((HOST, 0))
        if listens:
            server.listen()
        config.write_text(kubeconfig(f"http://{HOST}:{server.getsockname()[1]}"))
        with pytest.raises(BackendUnavailable):
            backend.survey()


@pytest.mark.parametrize(("status", "body"), [(200, b"<html>"), (200, b"{}"), (200, b"[]"), (503, b"busy")])
def test_garbage_is_not_an_empty_cluster(backend, config, status, body):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer((HOST, 0), Proxy) as server:
        config.write_text(kubeconfig(f"http://{HOST}:{server.server_port}"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with pytest.raises(BackendUnavailable):
                backend.survey()
        finally:
            server.shutdown()


def test_unsteer_can_find_the_pods_of_every_kind_that_can_be_suspended():
    assert POD_LABELS.keys() == {name for name, kind in KINDS.items() if kind.suspend_field}
