import pytest

from apps.control.models import Plan
from apps.fleet.models import Hold
from tests.console.conftest import words

HUGE = "9" * 30


@pytest.mark.parametrize("value", [HUGE, "\0", ""])
def test_an_odd_query_is_answered_or_refused(admin, cluster, eights, value):
    names_by_path = {
        "/": "slice sort only find",
        f"/racks/{cluster.equipment('A').id}/": "slice",
        "/jobs/": "before state find team owner rack mine",
        f"/jobs/{eights[0].id}/log/": "rank attempt",
        "/calendar/": "from days zone",
        "/plans/": "slice page show",
        "/incidents/": "page node rack state",
        "/reports/": "period",
        "/planning/": "racks down_percent",
        "/manage/audit/": "before actor subject since",
    }
    for path, names in names_by_path.items():
        for name in names.split():
            assert admin.get(path, {name: value}).status_code < 500, (path, name)


def test_a_plan_for_more_slices_than_can_be_stored_is_refused(admin, eights):
    assert "from 1 to 1,000,000" in words(admin.send("/plans/", slice_nodes=16, slices=HUGE))
    assert not Plan.objects.exists()


@pytest.mark.parametrize(
    "asked",
    [
        {"starts_at": "0001-01-01T00:00", "zone": "Asia/Tokyo"},
        {"ends_at": "9999-12-31T23:59", "zone": "America/New_York"},
    ],
)
def test_a_drain_beyond_the_calendar_is_refused(admin, cluster, asked):
    cluster.racks(18)
    response = admin.send(f"/nodes/{cluster.equipment('a1').id}/drain/", **asked)
    assert "Enter a valid date/time" in words(response)
    assert not Hold.objects.exists()
