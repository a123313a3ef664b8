import pytest

from apps.insight.slice_advice import outlook

DAY_S = 86_400


def marks(response):
    return {note["text"]: note["x"] for note in response.context["chart"]["layout"]["annotations"]}


def test_a_new_fleet_is_given_no_measurement_and_no_winner(admin, cluster):
    cluster.racks(18, 18)
    cluster.fail("a1")
    cluster.clock.shift(3600)
    page = admin.read("/planning/")
    assert "Slices of 16 beat whole racks once 0.65% of nodes are down." in page
    assert "too little history to measure unavailability: this fleet has been watched for 1 h" in page
    assert list(marks(admin.get("/planning/"))) == ["Break-even 0.65%", "Assumed 2%"]


def test_the_measured_unavailability_is_marked_and_decides_the_verdict(admin, cluster):
    cluster.racks(18, 18)
    cluster.fail("a1")
    cluster.clock.shift(4 * DAY_S)
    page = admin.read("/planning/")
    assert "Slices of 16 give 39 more usable GPUs than whole racks." in page
    assert "rough: it rests on 1 node failure in 4 d" in page
    assert marks(admin.get("/planning/"))["<b>This fleet 2.78%</b>"] == pytest.approx(1 / 36, rel=1e-3)
    assert len(marks(admin.get("/planning/?down_percent=0"))) == 3


def test_the_curves_cross_at_the_break_even(cluster):
    seen = outlook(128, 0.02)
    assert seen.curves[18] == pytest.approx([128 * 72 * (1 - down) ** 18 for down in seen.unavailabilities])
    wholes_win = [whole > part for whole, part in zip(seen.curves[18], seen.curves[16], strict=True)]
    assert wholes_win == [down < seen.break_even for down in seen.unavailabilities]


def test_with_no_fleet_one_can_still_ask_about_nvl72_racks(admin):
    assert "No racks to plan for yet" in admin.read("/planning/")
    assert "9,216 in 128 racks" in admin.read("/planning/", racks=128)


@pytest.mark.parametrize(
    ("sizes", "down_percent", "headline"),
    [((1, 1), 1, "no slice size to choose"), ((16, 16), "", "never beat"), ((18,), 100, "equally well")],
)
def test_odd_fleets_get_a_true_headline(admin, cluster, sizes, down_percent, headline):
    cluster.racks(*sizes)
    assert headline in admin.get("/planning/", {"down_percent": down_percent}).context["headline"]


def test_bad_what_ifs_are_refused_beside_their_fields(admin, cluster):
    cluster.racks(18)
    for field, value in ("racks", 0), ("racks", 10**9), ("down_percent", 101), ("down_percent", "nan"):
        context = admin.get("/planning/", {field: value}).context
        assert (list(context["form"].errors), context["outlook"].advice.racks) == ([field], 1)
