import json
import logging
import sys

import pytest
from django.core import signing
from django.db import IntegrityError, transaction

from apps.backends.base import AttemptSpec
from apps.jobs.models import Job
from rackconsole import logs

SECRET = "hunter2hunter2hunter2"
JOB_TOKEN = signing.Signer(key="any").sign_object([7, "2030-01-01T00:00:00+00:00", SECRET])


def logged(formatter, error):
    """With the error in the message, and as the cause in a traceback."""
    try:
        raise RuntimeError("it failed") from error
    except RuntimeError:
        record = logging.LogRecord("apps", logging.ERROR, "", 0, "%s", (error,), sys.exc_info())
    return formatter().format(record)


@pytest.mark.parametrize("formatter", [logs.JsonFormatter, logs.TextFormatter])
@pytest.mark.parametrize(
    "text",
    [
        f"postgresql://me:{SECRET}@db.example/racks",
        f"redis://:p@{SECRET}@broker.example",
        f"https://hooks.example/services/T0/{SECRET}",
        f"https://hooks.example?key={SECRET}",
        f"Authorization: Bearer {SECRET}",
        f"no such token rc_{SECRET}",
        f"not signed: {JOB_TOKEN}",
        f"host=db password='a {SECRET}'",
        f"HF_TOKEN={SECRET} python train.py",
        json.dumps({"password": SECRET}),
        json.dumps({"env": {"ANY": SECRET}}),
        json.dumps({"password": SECRET}, separators=(",", ":")),
        json.dumps({"env": [{"name": "ANY", "value": SECRET}]}, separators=(",", ":")),
        repr(AttemptSpec(1, 1, "", 1, (), 0, env={"ANY": SECRET})),
    ],
)
def test_a_secret_is_hidden_in_the_message_and_in_the_traceback(formatter, text):
    line = logged(formatter, ValueError(text))

    assert line.count(logs.HIDDEN) >= 2
    assert SECRET not in line
    assert JOB_TOKEN[-43:] not in line


@pytest.mark.parametrize("setting", ["PGPASSWORD={}", "CELERY_BROKER_URL=redis://:{}@broker.example"])
def test_our_own_passwords_are_hidden_wherever_they_stand(monkeypatch, setting):
    monkeypatch.setenv(*setting.format(SECRET).split("="))

    assert SECRET not in logged(logs.JsonFormatter, ValueError(f"{SECRET} was refused"))


def test_a_password_that_contains_another_is_hidden_whole(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    monkeypatch.setenv("RACKCONSOLE_SECRET_KEY", f"{SECRET}-and-more")

    assert "and-more" not in logged(logs.JsonFormatter, ValueError(f"{SECRET}-and-more was refused"))


def test_a_row_that_the_database_refuses_is_not_quoted(db):
    with pytest.raises(IntegrityError) as refusal, transaction.atomic():
        Job.objects.create(nodes=-1, slice_nodes=1, gpus=1, env={"ANY": SECRET})

    assert SECRET not in logged(logs.JsonFormatter, refusal.value)


def test_a_record_is_one_line_of_json_that_keeps_ordinary_words():
    words = "job 7's token: expired at 09:30:00 on http://web:8000\nand 机架"
    [line] = logged(logs.JsonFormatter, ValueError(words)).splitlines()

    entry = json.loads(line)
    assert (entry["level"], entry["logger"], entry["message"]) == ("error", "apps", words)
    assert entry["traceback"].endswith("RuntimeError: it failed")


@pytest.mark.parametrize(
    ("is_terminal", "setting", "formatter"),
    [(True, "", logs.TextFormatter), (False, "", logs.JsonFormatter), (True, "json", logs.JsonFormatter)],
)
def test_the_format_follows_the_setting_or_else_the_terminal(monkeypatch, is_terminal, setting, formatter):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("RACKCONSOLE_LOG_FORMAT", setting)

    assert logs.config()["formatters"]["line"]["()"] is formatter
