from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection, transaction

from apps.audit.models import Event
from apps.jobs import idempotency
from apps.jobs.models import Job
from tests.api.conftest import Api

KEY = {"Idempotency-Key": "run-7"}


def test_a_retry_gives_the_same_job_and_another_request_is_refused(api):
    first = api.post("jobs/", {"nodes": 1, "name": "a"}, headers=KEY)
    again = api.post("jobs/", {"name": "a", "nodes": 1}, headers=KEY)
    assert (again.status_code, again.data["id"]) == (201, first.data["id"])
    assert [it.get("Idempotent-Replayed") for it in (first, again)] == [None, "true"]
    assert api.post("jobs/", {"nodes": 2, "name": "a"}, headers=KEY).status_code == 409
    assert api.post(f"jobs/{first.data['id']}/resubmit/", headers=KEY).status_code == 409
    assert Job.objects.count() == 1


def test_a_key_is_its_user_s_own_and_only_a_job_uses_it_up(api):
    assert api.post("jobs/", {"nodes": 20}, headers=KEY).status_code == 400
    assert api.post("jobs/?dry_run=1", {"nodes": 2}, headers=KEY).status_code == 200
    for person in api, Api("other", "submitter"):
        assert person.post("jobs/", {"nodes": 1}, headers=KEY).status_code == 201
    assert Job.objects.count() == 2


def test_a_retried_resubmit_makes_one_copy(api, cluster):
    route = f"jobs/{cluster.submit(1).id}/resubmit/"
    assert api.post(route, headers=KEY).data["id"] == api.post(route, headers=KEY).data["id"]
    assert Job.objects.count() == 2


def test_a_key_that_cannot_be_kept_is_named(api):
    for key in "", "k" * 256, "a\0b":
        refusal = api.post("jobs/", {"nodes": 1}, headers={"Idempotency-Key": key})
        assert list(refusal.data["errors"]) == ["Idempotency-Key"]


def test_a_key_costs_a_read_a_write_and_a_savepoint(api, django_assert_max_num_queries):
    api.get("cluster/")
    with django_assert_max_num_queries(11) as plain:
        api.post("jobs/", {"nodes": 1})
    with django_assert_max_num_queries(len(plain) + 4):
        api.post("jobs/", {"nodes": 1}, headers=KEY)


@pytest.mark.django_db(transaction=True)
def test_requests_that_all_find_the_key_unused_make_one_job(api, monkeypatch):
    callers = [Api("boss", "admin") for _ in range(4)]
    everyone_has_looked = Barrier(len(callers), timeout=60)

    class Together:
        def atomic(self):
            everyone_has_looked.wait()
            return transaction.atomic()

    def submit(caller):
        try:
            return caller.post("jobs/", {"nodes": 1}, headers=KEY)
        finally:
            connection.close()

    monkeypatch.setattr(idempotency, "transaction", Together())
    with ThreadPoolExecutor(len(callers)) as pool:
        answers = list(pool.map(submit, callers))
    assert {(it.status_code, it.data["id"]) for it in answers} == {(201, Job.objects.get().id)}
    assert Event.objects.filter(action="submitted").count() == 1
