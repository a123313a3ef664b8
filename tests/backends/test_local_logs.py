from hypothesis import given, settings
from hypothesis import strategies as st

from apps.backends.base import LogChunk
from apps.backends.local.logs import read_chunk

pieces = st.one_of(st.text("aé€🙂\n", max_size=4).map(str.encode), st.binary(max_size=3))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(pieces, max_size=8).map(b"".join), st.integers(1, 9))
def test_chunks_of_any_size_add_up_to_the_whole_log(tmp_path_factory, data, limit):
    path = tmp_path_factory.getbasetemp() / "chunked.log"
    path.write_bytes(data)
    text, offset = "", 0
    while offset < len(data):
        chunk = read_chunk(path, offset, limit, complete=True)
        assert offset < chunk.next_offset <= offset + max(limit, 4)
        text, offset = text + chunk.text, chunk.next_offset
    assert text == data.decode(errors="replace")


def test_half_a_character_waits_for_the_rest_until_the_rank_has_gone(host):
    launch = host.start(r"printf 'a\342\202'; sleep 600")
    host.await_log(launch, "a")
    assert host.backend.logs(launch, 0, 100) == LogChunk("a", 1)
    host.stop(launch)
    host.end_of(launch)
    assert host.backend.logs(launch, 1, 100) == LogChunk("\ufffd", 3)


def test_a_tail_starts_on_a_whole_character(host):
    launch = host.start("printf 'a€b'")
    host.end_of(launch)
    assert host.backend.logs(launch, -3, 100) == LogChunk("b", 5)
    assert host.backend.logs(launch, -99, 100) == LogChunk("a€b", 5)
    assert host.backend.logs(launch, 10**30, 100) == LogChunk("", 10**30)


def test_a_launch_that_has_not_begun_has_an_empty_log(host):
    assert host.backend.logs(host.new_launch(), -100, 100) == LogChunk("", 0)
