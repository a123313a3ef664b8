from datetime import timedelta

import pytest
import time_machine

from apps.backends.base import AttemptSpec, LaunchRef, Phase, RankSpec
from apps.backends.local import LocalBackend
from apps.loops.lease import LeaseLost
from tests.cluster import replaced


def test_a_thawed_worker_does_not_sweep_what_was_launched_while_it_was_frozen(tmp_path):
    frozen, successor = (LocalBackend(tmp_path, run_commands=False) for _ in range(2))
    launch = LaunchRef(1, job_id=1, attempt=1, rank=0, node="a1")
    successor.launch(AttemptSpec(1, 1, "", 1, (RankSpec(0, "a1", "A", (0,)),), grace_s=0), [launch])
    with time_machine.travel(timedelta(hours=1)):
        with pytest.raises(LeaseLost):
            frozen.sweep([], fence=replaced)
        assert successor.observe([launch])[1].phase is Phase.RUNNING
        successor.sweep([])
        assert successor.observe([launch])[1].phase is Phase.GONE
