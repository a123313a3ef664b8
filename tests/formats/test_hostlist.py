import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.hostlist import HostlistError, expand

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("hostlist", "names"),
    [
        ("b,a", "b a"),
        ("n[8-10,3]", "n8 n9 n10 n3"),
        ("n[08-10],m[099-100]", "n08 n09 n10 m099 m100"),
        ("r[1-2]n[1,5].ib", "r1n1.ib r1n5.ib r2n1.ib r2n5.ib"),
        (",a,,b,", "a b"),
        ("", ""),
    ],
)
def test_names_come_out_in_the_order_written(hostlist, names):
    assert list(expand(hostlist, 100)) == names.split()


@pytest.mark.parametrize(
    "hostlist",
    ["n[1-2", "n1]", "n[]", "n[[1]]", "n[a-c]", "n[3-1]", "n[1-9/2]", "n[٣]", "a;b", "n" + "[1]" * 99],
)
def test_a_malformed_list_is_refused(hostlist):
    with pytest.raises(HostlistError):
        list(expand(hostlist, 100))


@pytest.mark.parametrize("hostlist", ["n[1-999999999999]", "n[1-3][1-3]", "a[1-4],b[1-2]", "a[1-5],b"])
def test_the_limit_covers_products_and_sums(hostlist):
    with pytest.raises(HostlistError, match="past 5 nodes"):
        list(expand(hostlist, 5))


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 1200), st.integers(0, 12), st.integers(1, 5)), min_size=1, max_size=5)
)
def test_ranges_mean_the_same_as_their_names_spelled_out(spans):
    ranges = ",".join(f"{low:0{width}}-{low + more:0{width}}" for low, more, width in spans)
    names = [f"n{str(low + step).zfill(width)}x" for low, more, width in spans for step in range(more + 1)]
    assert list(expand(f"n[{ranges}]x", len(names))) == names


@seeded
@given(st.text("n[]-,019 ", max_size=20))
def test_any_text_is_refused_or_gives_plain_names_within_the_limit(hostlist):
    try:
        names = list(expand(hostlist, 50))
    except HostlistError:
        return
    assert len(names) <= 50
    assert all(name and not set(name) & set("[], ") for name in names)
