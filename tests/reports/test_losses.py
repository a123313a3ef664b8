from datetime import UTC, datetime, timedelta

import pytest

from apps.insight.losses import Losses, losses
from apps.jobs.models import Attempt, Job


def at(seconds):
    return None if seconds is None else datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("number", "saved_s", "ended_s", "cause", "expected"),
    [
        pytest.param(1, None, 9000, "", (0, 0, False), id="a first attempt that finishes loses nothing"),
        pytest.param(2, None, None, "", (100, 0, False), id="a restart counts only as far as it has come"),
        pytest.param(2, 400, 9000, "cancel", (300, 0, False), id="a cancelled job's work was not wanted"),
        pytest.param(1, 10, 9000, "time_limit", (0, 0, False), id="a time limit is a planned end"),
        pytest.param(1, 8000, 9000, "fault", (0, 1000, False), id="a fault loses all since the checkpoint"),
        pytest.param(1, 9000, 9000, "move", (0, 0, False), id="a job that saves as it stops loses nothing"),
        pytest.param(1, None, 9000, "fault", (0, 3600, True), id="an unreported checkpoint is assumed"),
        pytest.param(2, None, 1000, "fault", (300, 700, True), id="the two never overlap"),
        pytest.param(2, None, 200, "fault", (200, 0, True), id="nor exceed the attempt"),
        pytest.param(2, 30, 90, "fault", (30, 60, False), id="a checkpoint ends the restart"),
        pytest.param(2, None, 90, "", (0, 0, False), id="a quick success disproves the restart"),
        pytest.param(2, None, 90, "cancel", (90, 0, False), id="a quick cancel does not"),
    ],
)
def test_losses(number, saved_s, ended_s, cause, expected):
    attempt = Attempt(
        number=number,
        started_at=at(0),
        checkpoint_at=at(saved_s),
        ended_at=at(ended_s),
        cause=cause,
        job=Job(run="train"),
        restart_s=300,
        assumed_checkpoint_s=3600,
    )

    assert losses(attempt, now=at(100)) == Losses(*expected)
