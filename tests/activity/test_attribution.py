import pytest

from apps.activity.attribution import Holder, Reading, share_out


def holder(gpus, **about):
    return Holder(1, 0, 1, gpus, **about)


TRAIN, TRAIN_2, EVAL = (holder(2, name=f"ml/{name}") for name in ("train", "train-2", "eval"))
CASES = {
    "a whole node": ([holder(4)], [9, 0, 0], "", [[9, 0, 0]]),
    "alone on a part": ([holder(2)], [0, 0, 7, 0], "", [[7, 0]]),
    "alone, and its own may be the missing one": ([holder(1)], [0, 0, 0], "", [[]]),
    "devices that we chose": ([holder(1, mask=1), holder(1, mask=4)], [0, 0, 7, 0], "", [[0], [7]]),
    "no labels": ([TRAIN, EVAL], [9, 9, 0, 0], "", [None, None]),
    "no labels and no work": ([TRAIN, EVAL], [0, 0, 0, 0], "", [[0, 0], [0, 0]]),
    "no work, but one missing": ([TRAIN, EVAL], [0, 0, 0], "", [None, None]),
    "pods": ([TRAIN, EVAL], [0, 0, 8, 9], "ml/eval ml/eval ml/train-0-x ml/train-0-x", [[9, 8], [0, 0]]),
    "a pod that fits two": ([TRAIN, TRAIN_2], [0, 9, 9, 9], "ml/train-2-x", [None, None]),
    "our own pod": ([holder(1, pod_suffix="-r0-55"), EVAL], [0, 9, 9, 9], "rc/rc-7-1-r0-55", [[0], None]),
    "Slurm's ids": ([holder(1, name="12"), holder(1, name="123")], [9, 0, 0, 0], "123 12", [[0], [9]]),
    "one GPU for two": ([TRAIN, EVAL], [9, 0, 0, 0], "ml/train-x,ml/eval-x", [None, None]),
}


@pytest.mark.parametrize(("holders", "percents", "users", "expected"), CASES.values(), ids=CASES)
def test_whose_gpu_is_whose(holders, percents, users, expected):
    named = {gpu: frozenset(each.split(",")) for gpu, each in enumerate(users.split())}
    readings = [Reading(1, gpu, percent, named.get(gpu, frozenset())) for gpu, percent in enumerate(percents)]
    assert share_out(readings, holders, node_gpus=4) == expected
