"""Schemathesis against the served schema. RACKCONSOLE_TEST_EXAMPLES=200 makes it look for longer."""

import os
from collections import defaultdict

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from apps.accounts.models import Team, Token
from apps.accounts.services import issue_token
from apps.control.services import plans
from apps.health.models import Incident
from apps.jobs.models import Attempt, Profile
from apps.jobs.progress import token_for
from apps.replays.services import replay_now
from apps.reports import sampling
from tests.cluster import ACTOR

EXAMPLES = int(os.environ.get("RACKCONSOLE_TEST_EXAMPLES", "4"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def application():
    """As with Django's test client, a request leaves the test's connection open."""
    for signal in request_started, request_finished:
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in request_started, request_finished:
        signal.connect(close_old_connections)


@pytest.fixture
def known(api, cluster):
    """By the route's prefix, what its path parameter may really be."""
    cluster.racks(18, 18, 18, 18)
    sampling.sample()
    large = cluster.submit(16, on="D")
    cluster.submit(1, on="D", preemptible=True)
    crashed = cluster.submit(2, on="A", run="train")
    crashed.exit(1)
    for rack in "ABC":
        cluster.submit(4, on=rack, movable=True)
    waiting = cluster.submit(48)
    cluster.fail("d1")
    hold = cluster.hold("c18")
    cluster.wait(60)
    sampling.sample()
    return {
        "jobs": [large.id, crashed.id, waiting.id],
        "racks": ["D", "A"],
        "nodes": ["d2", "d1", "c18"],
        "holds": [hold.id],
        "defrag-plans": [plans.propose(ACTOR, slice_nodes=16).id],
        "incidents": [Incident.objects.get().id],
        "replays": [replay_now(ACTOR).id],
        "health": [79],
        "reports": ["fleet", "racks-over-time", "waits"],
        "profiles": [Profile.objects.create(name="plain").name],
        "teams": [Team.objects.create(name="vision").name],
        "users": ["boss"],
        "tokens": [Token.objects.get().id],
    }


@pytest.mark.slow
def test_no_request_gets_a_500_or_an_answer_unlike_the_schema(application, known):
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", application)
    token, codes, failures = issue_token("fuzzer", "admin"), defaultdict(set), []
    job_token = token_for(Attempt.objects.get(job=known["jobs"][0], ended_at=None))

    def send(case):
        is_report = case.path.endswith(("/checkpoint/", "/heartbeat/"))
        headers = {"Authorization": f"Bearer {job_token if is_report else token}"}
        with transaction.atomic():  # Every request meets the same fleet.
            response = case.call(headers=headers, base_url="http://localhost")
            transaction.set_rollback(True)
        codes[case.operation.label].add(response.status_code)
        case.validate_response(response, checks=CHECKS)

    def fuzz(operation, mode):
        real = known.get(operation.path.split("/")[3], [])

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode))
        def run(case):
            send(case)
            for name in list(case.path_parameters or {}):
                for value in real:
                    case.path_parameters[name] = value
                    send(case)

        run()

    # A webhook would be sent to whatever address was generated for it.
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in (it for it in operations if "/webhooks/" not in it.path or it.method.upper() == "GET"):
        takes_input = any(operation.iter_parameters()) or operation.body
        for mode in GenerationMode if takes_input else [GenerationMode.POSITIVE]:
            try:
                fuzz(operation, mode)
            except (Exception, BaseExceptionGroup) as failure:
                failures.append(failure)
                failure.add_note(operation.label)
    if failures:
        raise BaseExceptionGroup("operations that failed", failures)
    reached = {label: seen for label, seen in codes.items() if "/webhooks/" not in label}
    assert [label for label, seen in reached.items() if seen <= {401, 403, 404}] == []
    assert [label for label, seen in reached.items() if label.startswith("GET") and 200 not in seen] == []
