import json
import logging
import threading
import time
from base64 import b64encode

import pytest

from apps.activity import prometheus as reader
from apps.activity import rounds, selectors, tasks
from apps.activity.models import Meter
from apps.activity.prometheus import PROFILED, SAMPLED
from apps.clusters.view import ClusterView
from apps.control.decider.loading import load
from apps.control.reconciler.observed_jobs import record
from apps.control.services.importing import import_fleet
from apps.engine.others import About, OtherJob
from apps.insight.attention import needs_attention
from apps.jobs.models import Job
from tests.activity.servers import prometheus, sample, serving
from tests.servers import eventually, free_port


def answer(*hosts):
    result = [{"metric": {"Hostname": host, "gpu": "0"}, "value": [0, "0"]} for host in hosts]
    return json.dumps({"status": "success", "data": {"resultType": "vector", "result": result}})


def warnings():
    return [it.cause for it in needs_attention(load().state, 0) if it.title == "GPU activity is missing"]


def node(metric, host, value, gpus=range(4), **labels):
    return "".join(sample(metric, host, gpu, value, **labels) for gpu in gpus)


@pytest.mark.slow
def test_a_real_prometheus_tells_which_jobs_are_idle(db, sent_tasks, settings):
    import_fleet(b"BlockName=A Nodes=a[1-18]", "test")
    lasting = [
        node(SAMPLED, "a1.example.com", 100) + node(PROFILED, "a1.example.com", 0.6),
        node(SAMPLED, "a2", 0),
        node(SAMPLED, "a3", 80) + node(PROFILED, "a3", 0),
        node(SAMPLED, "a4", 0, GPU_I_ID=1),
        node(PROFILED, "a5", 0, GPU_I_ID=1) + node(PROFILED, "a5", 0.5, GPU_I_ID=2),
        node(SAMPLED, "a6", 2147483632, [0, 1]) + node(SAMPLED, "a6", "NaN", [2, 3]),
        node(SAMPLED, "a8", 70, [0, 1], namespace="ml", pod="busy-pod-0-abcde"),
        node(SAMPLED, "a8", 0, [2, 3], namespace="ml", pod="idle-pod-0-abcde"),
        node(SAMPLED, "a9", 0, [0, 1], hpc_job=41) + node(SAMPLED, "a9", 30, [2, 3], hpc_job=42),
        node(SAMPLED, "a10", 0, [0, 1]) + node(SAMPLED, "a10", 30, [2, 3]),
    ]
    expected = {
        "ml/profiled": ("a1", 4, "active", 60),
        "ml/asleep": ("a2", 4, "idle", 0),
        "ml/profiling-paused": ("a3", 4, "active", 80),
        "ml/mig-without-profiling": ("a4", 4, "unknown", None),
        "ml/mig": ("a5", 4, "active", 50),
        "ml/blank": ("a6", 4, "unknown", None),
        "ml/stale": ("a7", 4, "unknown", None),
        "ml/busy-pod": ("a8", 2, "active", 70),
        "ml/idle-pod": ("a8", 2, "idle", 0),
        "41": ("a9", 2, "idle", 0),
        "42": ("a9", 2, "active", 30),
        "ml/one": ("a10", 2, "shared", None),
        "ml/other": ("a10", 2, "shared", None),
    }
    jobs = [
        OtherJob(name, "ml", 1, gpus, None, ((host, gpus),), time.time() - 600, About(name, "Job", name))
        for name, (host, gpus, _, _) in expected.items()
    ]
    record(ClusterView((), tuple(jobs)))
    with serving("".join(lasting) + node(SAMPLED, "a7", 0)) as exporter, prometheus(exporter) as url:
        exporter.text, exporter.asked = "".join(lasting), []
        eventually(lambda: len(exporter.asked) > 6)  # A round ends on a whole second.
        settings.PROMETHEUS_URL = url
        rounds.run()
    found = {job.external_name: selectors.summary(job) for job in Job.objects.all()}
    assert {name: (it.status, it.percent and round(it.percent)) for name, it in found.items()} == {
        name: row[2:] for name, row in expected.items()
    }
    assert selectors.warning().startswith("Prometheus has no reading for 3 nodes in use: a4, a6 and a7")


@pytest.mark.parametrize(
    ("text", "code", "warning"),
    [
        ("hunter2 is wrong", 401, "refused the sign-in (401)"),
        ("", 302, "answered 302"),
        ("<html>hunter2</html>", 200, "not Prometheus's query API"),
        ('{"data": {"result": [{"metric": 3, "value": [0, "1"]}]}}', 200, "not Prometheus's query API"),
        (answer("a1").replace('"0"]', f"{10**400}]"), 200, "not Prometheus's query API"),
        ('{"status": "error", "error": "hunter2"}', 200, "not Prometheus's query API"),
        (answer("a1").replace('"value":', '"values":'), 200, "not Prometheus's query API"),
        (answer("a1")[:-9], 200, "not Prometheus's query API"),
        (answer("a1").replace('"0"]', '"-Inf"]'), 200, "has no recent"),
        (answer(), 200, "has no recent DCGM_FI_PROF_GR_ENGINE_ACTIVE"),
        (answer("else\0where"), 200, r"not in this fleet, such as 'else\x00where'"),
        (" " * 2**21, 200, "larger than 1 MB"),
        (None, 200, "did not answer within"),
        ("", None, "cannot be reached (ConnectionError)"),
    ],
    ids=[
        *("password", "redirect", "page", "shape", "overflow", "error", "matrix", "cut short", "no value"),
        *("empty", "other fleet", "huge", "slow", "absent"),
    ],
)
def test_trouble_is_a_warning_with_no_password(cluster, settings, monkeypatch, caplog, text, code, warning):
    cluster.racks(4)
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(reader, "LARGEST_ANSWER_MB", 1)
    with serving(text or "", code) as server:
        if text is None:
            monkeypatch.setattr(reader, "TIMEOUT_S", 0.05)
            server.may_answer.clear()
        settings.PROMETHEUS_URL = (
            f"http://me:hunter2@{server.address if code else f'127.0.0.1:{free_port()}'}"
        )
        rounds.run()
    [shown] = warnings()
    assert warning in shown
    assert "hunter2" not in shown + caplog.text
    assert not Meter.objects.filter(read_s__gt=0).exists()


def test_the_warning_goes_when_prometheus_is_back(cluster, settings):
    cluster.racks(4)
    with serving("", 503) as server:
        settings.PROMETHEUS_URL = f"http://me:p%40ss@{server.address}/"
        rounds.run()
        assert warnings()
        server.text, server.code, server.asked = answer("a1"), 200, []
        rounds.run()
    assert (warnings(), list(selectors.latest_by_node().values())) == ([], [[0, None, None, None]])
    assert [it["Authorization"] for it in server.asked] == [f"Basic {b64encode(b'me:p@ss').decode()}"] * 2


def test_rounds_that_never_come_or_stop_coming_are_a_warning(cluster, rounds, settings):
    settings.PROMETHEUS_URL = "http://127.0.0.1"
    assert "Nothing has been read" in warnings()[0]
    rounds(a1=50)
    assert warnings() == []
    cluster.clock.shift(301)
    assert "Nothing has been read" in warnings()[0]


def test_a_slow_round_frees_the_worker_and_is_not_doubled(settings, monkeypatch):
    settings.PROMETHEUS_URL, may_end = "http://127.0.0.1", threading.Event()
    monkeypatch.setattr(rounds, "run", may_end.wait)
    tasks.activity()
    tasks.activity()
    running = [thread for thread in threading.enumerate() if thread.name == "activity"]
    may_end.set()
    for thread in running:
        thread.join()
    assert len(running) == 1
