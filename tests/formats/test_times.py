from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.times import Clock, duration_s

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
MOMENT_S = int(datetime(2025, 3, 4, 14, 5, tzinfo=UTC).timestamp())
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%d/%m/%y %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%B %d, %Y at %I:%M:%S%p",
    "%a %b %d %H:%M:%S UTC %Y",
    "%a, %d %b %Y %H:%M:%S +0000",
    "%Y%m%d%H%M%S",
]


@seeded
@given(st.integers(10**9, 3 * 10**9), st.sampled_from(SPELLINGS))
def test_every_spelling_of_a_moment_reads_back(seconds, spelling):
    assert Clock(day_first=True).seconds(datetime.fromtimestamp(seconds, UTC).strftime(spelling)) == seconds


@pytest.mark.parametrize(
    "cell",
    ["2025-03-04T16:05+02:00", "4 Mar 2025 9:05 -0500", f"{MOMENT_S}", f"{MOMENT_S}000", f"{MOMENT_S}.25"],
)
def test_zones_and_epochs_name_the_same_moment(cell):
    assert Clock(None).seconds(cell) == MOMENT_S


@pytest.mark.parametrize(
    "cell",
    ["93784", "1-02:03:04", "26:03:04", "1 day, 2:03:04", "1d2h3m4s", "P1DT2H3M4S", "93 784,2", "9.3784E+04"],
)
def test_durations_in_the_usual_spellings(cell):
    assert duration_s(cell) == 93_784


@pytest.mark.parametrize("cell", ["1:30", "1.500", "-5", "3 weeks", "P1M", "1:61:00", "1h30", "9" * 14])
def test_a_doubtful_duration_is_refused(cell):
    with pytest.raises(ValueError, match=r"^(is|could) "):
        duration_s(cell)


@seeded
@given(
    st.lists(st.sampled_from([*"0129-/.:, Tzhp+²", "2025", "0000", "12", "31", "Mar", "9" * 20])).map("".join)
)
def test_any_cell_is_read_or_refused_in_our_own_words(cell):
    for parse in (duration_s, Clock(None).seconds, Clock(True).seconds):
        try:
            outcome = f"is {parse(cell):d}"
        except ValueError as refusal:
            outcome = str(refusal)
        assert outcome.startswith(("is ", "could ", "has "))


@pytest.mark.parametrize(
    "cell", ["4 Mar 2025 16:05 UTC+2", "04-Mar-25 2:05 p.m.", "14:05 04/03/2025", "2025/03/04 14:05 utc"]
)
def test_dateutil_is_not_left_to_guess(cell):
    assert Clock(day_first=True).seconds(cell) == MOMENT_S


@pytest.mark.parametrize(
    "cell", ["14:05", "March 2025", "Mar 4 14:05", "4 Mar 2025 9:05 CST", "250304 14:05", "32/03/25"]
)
def test_a_partial_or_doubtful_date_is_refused(cell):
    with pytest.raises(ValueError, match="is not a time"):
        Clock(day_first=True).seconds(cell)
