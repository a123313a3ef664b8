import pytest

from apps.simulator.advisor import SliceSize, advise


def test_slices_of_16_win_at_two_percent():
    advice = advise([18] * 128, 0.02)

    assert [(size.slice_nodes, size.usable_nodes) for size in advice.sizes[-2:]] == [(16, 2037), (18, 1602)]
    assert "slices of 16 win: 8,149 usable GPUs (+27.2%)" in advice.verdict


def test_whole_racks_win_below_the_break_even():
    verdict = advise([18] * 128, 0.003).verdict

    assert "whole racks win" in verdict
    # Nearly every rack still holds a 16, so 18 p^18 = 16 for the share p that is up.
    assert f"break-even is {1 - (16 / 18) ** (1 / 18):.2%}" in verdict


def test_each_rack_counts_at_its_own_size():
    assert advise([3, 3, 2], 0, gpus_per_node=8).sizes == [
        SliceSize(1, 8, 64, 1.0),
        SliceSize(2, 6, 48, 0.75),
        SliceSize(3, 6, 48, 0.75),
    ]


@pytest.mark.parametrize(
    ("rack_sizes", "down", "words"),
    [
        ([], 0.02, "no racks"),
        ([1, 1], 0.02, "no slice size to choose"),
        ([16] * 4, 0.02, "Whole racks never do better"),
        ([18], 1, "both give 0 usable GPUs"),
    ],
)
def test_odd_fleets_get_a_verdict_too(rack_sizes, down, words):
    assert words in advise(rack_sizes, down).verdict
