import pytest

from apps.formats.xid import read_xids

LINE = "[ 812.5] NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("nuls", [0, 1, 4096])
def test_a_log_reads_the_same_around_the_nuls_of_a_crash(encoding, nuls):
    data = bytes(nuls) + f"{LINE}\r\n".encode(encoding) + bytes(nuls)
    assert [(line.xid, line.text) for line in read_xids(data)] == [(79, LINE)]
