import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from apps.audit.models import Event
from apps.webhooks import sending
from apps.webhooks.models import Delivery, Webhook
from tests.console.conftest import Visitor
from tests.servers import free_port


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        code, headers = self.server.answers.pop(0) if self.server.answers else (200, {})
        self.send_response(code)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(cluster):
    cluster.racks(18)
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/secret"
        server.events = lambda: [body["event"] for body in server.bodies]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def send(cluster, after_s=0):
    cluster.clock.shift(after_s)
    sending.run()


def test_a_fault_is_told_once_in_order_and_in_text_that_slack_cannot_take_for_a_command(cluster, receiver):
    cluster.fail("a18")
    Webhook.objects.create(name="slack", url=receiver.url)
    job = cluster.submit(16, name="<!channel> & co")
    cluster.fail("a1")
    cluster.repair("a1")
    for after_s in 0, 1, 600, 1:
        send(cluster, after_s)

    assert receiver.events() == ["incident.opened", "job.recovered", "incident.ended"]
    _, recovered, ended = receiver.bodies
    assert "(a1) ended" in ended["text"]
    assert (ended["incident"]["rack"], ended["incident"]["node"]) == ("A", "a1")
    assert recovered["text"].startswith(f"Job {job.id} (&lt;!channel&gt; &amp; co) recovered: ")
    assert recovered["job"] == {"id": job.id, "name": "<!channel> & co", "team": None}
    assert Visitor("viewer").get(recovered["url"]).status_code == 200


def test_a_cancelled_job_is_told_once_whether_it_ran_or_waited(cluster, receiver):
    Webhook.objects.create(name="hook", url=receiver.url, events=["job.cancelled"])
    running, queued = cluster.submit(16), cluster.submit(16)
    for job in queued, queued, running:
        job.cancel()
    send(cluster)
    assert [body["job"]["id"] for body in receiver.bodies] == [queued.id, running.id]
    assert receiver.bodies[0]["text"].startswith(f"Job {queued.id} cancelled by ")


def test_a_failure_is_retried_later_and_later_and_a_refusal_of_one_event_is_not(cluster, receiver):
    webhook = Webhook.objects.create(name="hook", url=receiver.url, events=["job.submitted"])
    receiver.answers += [
        (500, {}),
        (302, {"Location": receiver.url}),
        (429, {"Retry-After": "100"}),
        (200, {}),
    ]
    receiver.answers += [(400, {}), (422, {})]
    first, second, third, fourth = (cluster.submit(1).id for _ in range(4))
    tries = []
    for after_s in 0, 4, 1, 9, 1, 99, 1:
        send(cluster, after_s)
        tries.append(len(receiver.bodies))
    assert tries == [1, 1, 2, 2, 3, 3, 7]
    assert [body["job"]["id"] for body in receiver.bodies] == [first] * 4 + [second, third, fourth]
    problems = webhook.deliveries.order_by("id").values_list("problem", flat=True)
    assert list(problems) == ["", "it answered 400", "it answered 422", ""]
    assert Webhook.objects.failing().get().trouble == "2 events undelivered"


def test_a_404_loses_no_event_and_looks_healthy_only_once_all_have_arrived(cluster, receiver):
    Webhook.objects.create(name="hook", url=receiver.url, events=["job.submitted"])
    admin, page = Visitor("admin"), "/manage/webhooks/hook/"
    assert "hook untried" in admin.read("/manage/webhooks/")
    receiver.answers += [(404, {})] * 2
    old = cluster.submit(1, name="<b>&")
    send(cluster)
    assert "hook failing It answered 404; 1 event waiting." in admin.read(page)

    cluster.clock.shift(86_401)
    new = cluster.submit(1)
    send(cluster)
    send(cluster, 600)
    assert [body["job"]["id"] for body in receiver.bodies] == [old.id, new.id, new.id]
    assert "hook failing 1 event undelivered." in admin.read(page)
    assert "Webhook hook is failing 1 event undelivered. See its deliveries" in admin.read("/")
    assert f"undelivered Job {old.id} (<b>&) submitted It answered 404." in admin.read(page, undelivered="")

    admin.send(f"{page}resend/")
    send(cluster)
    assert receiver.bodies[3:] == receiver.bodies[:1]
    assert "hook working" in admin.read(page)
    assert "is failing" not in admin.read("/")
    assert not Webhook.objects.failing()


def test_a_test_goes_first_and_once_and_a_dismissed_event_can_still_be_sent(cluster, receiver):
    Webhook.objects.create(name="hook", url=receiver.url, events=["job.submitted"])
    admin, route = Visitor("admin"), "/api/v1/webhooks/hook/"

    def post(action, **body):
        return admin.post(f"{route}{action}/", body, content_type="application/json")

    receiver.answers += [(404, {}), (404, {}), (400, {})]
    cluster.submit(1)
    send(cluster)
    assert post("test").json()["id"] == post("test").json()["id"]
    send(cluster)
    send(cluster, 600)
    assert receiver.events() == ["job.submitted", "webhook.test", "job.submitted"]
    test, event = admin.get(f"{route}deliveries/").json()["results"]
    assert (test["problem"], event["state"]) == ("it answered 404", "undelivered")
    assert admin.get(route).json()["undelivered"] == 1

    assert post("dismiss").json()["state"] == "untried"
    assert post("resend").json()["waiting"] == 0
    assert [post("resend", delivery=event["id"]).status_code for _ in range(2)] == [200, 409]
    send(cluster)
    assert admin.get(route).json()["state"] == "working"
    Webhook.objects.update(is_active=False)
    assert post("test").status_code == 409


def test_a_dead_address_holds_up_no_other_and_is_given_up_after_a_day(cluster, receiver):
    dead = Webhook.objects.create(name="dead", url=f"http://127.0.0.1:{free_port()}/secret")
    Webhook.objects.create(name="live", url=receiver.url)
    cluster.fail("a1")
    send(cluster)
    assert receiver.events() == ["incident.opened"]
    send(cluster, 86_401)
    assert (
        dead.deliveries.exclude(ended_at=None).get().problem
        == "it cannot be reached (ConnectionRefusedError)"
    )


def test_silence_is_given_up_on(cluster, receiver, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        Webhook.objects.create(name="hook", url=f"http://127.0.0.1:{silent.getsockname()[1]}/")
        cluster.fail("a1")
        send(cluster)
    assert Webhook.objects.get().problem == "it cannot be reached (TimeoutError)"


@pytest.mark.parametrize(("code", "problem"), [(200, ""), (307, "it answered 307")])
def test_an_answers_body_is_not_read_nor_the_url_logged(cluster, receiver, caplog, code, problem):
    caplog.set_level("DEBUG")
    Webhook.objects.create(name="hook", url=receiver.url)
    receiver.answers.append((code, {"Content-Length": "9999", "Location": "http://[", "no header": ""}))
    cluster.fail("a1")
    send(cluster)
    assert (len(receiver.bodies), Webhook.objects.get().problem) == (1, problem)
    assert "secret" not in caplog.text


def test_an_event_that_commits_after_a_later_one_is_not_missed(cluster, receiver):
    Webhook.objects.create(name="hook", url=receiver.url)
    for event_id in 10_002, 10_001:
        Event.objects.create(id=event_id, kind="incident", action="ended", subject="1")
        send(cluster, 10)
    assert [body["id"] for body in receiver.bodies] == [10_002, 10_001]


def test_an_admin_sets_one_by_api_or_form_and_its_url_stays_out_of_the_audit_log(cluster, receiver):
    admin, route = Visitor("admin"), "/api/v1/webhooks/"
    for field, bad in ("url", "file:///etc/passwd"), ("url", "http://a b"), ("events", ["job.exploded"]):
        body = {"name": "x", "url": receiver.url, field: bad}
        assert field in admin.post(route, body, content_type="application/json").json()["errors"]
    admin.post(route, {"name": "api", "url": receiver.url}, content_type="application/json")
    form = {"name": "form", "url": receiver.url, "events": "incident.opened", "is_active": "on"}
    admin.post("/admin/webhooks/webhook/add/", form)
    cluster.fail("a1")
    send(cluster)
    assert receiver.events() == ["incident.opened"] * 2

    for is_active in False, True:
        cluster.repair("a1")
        admin.patch(f"{route}api/", {"is_active": is_active}, content_type="application/json")
        cluster.fail("a1") if not is_active else send(cluster)
    # The first hears of the repair from before its pause, and of nothing during it.
    assert receiver.events()[2:] == ["incident.ended", "incident.opened"]
    admin.delete(f"{route}api/")
    admin.post(f"/admin/webhooks/webhook/{Webhook.objects.get().id}/delete/", {"post": "yes"})
    assert not Delivery.objects.exists()
    assert not any("secret" in f"{event.subject}{event.why}" for event in Event.objects.all())


def test_an_edit_loses_no_event_and_brings_no_old_one(cluster, receiver, monkeypatch):
    monkeypatch.setattr("apps.webhooks.outbox.EVENTS_FOR_EACH_PASS", 1)
    Webhook.objects.create(name="hook", url=receiver.url, events=["job.submitted"])
    cluster.submit(1), cluster.submit(1)
    edit = {"events": ["job.submitted", "job.started"]}
    Visitor("admin").patch("/api/v1/webhooks/hook/", edit, content_type="application/json")
    send(cluster)
    assert receiver.events() == ["job.submitted"] * 2


def test_a_port_that_cannot_exist_is_refused(db):
    body = {"name": "hook", "url": "http://127.0.0.1:80800/"}
    answer = Visitor("admin").post("/api/v1/webhooks/", body, content_type="application/json")
    assert "port" in answer.json()["errors"]["url"][0]
