import pytest

from apps.backends.slurm import SlurmBackend
from apps.clusters.racks import traits_by_domain
from apps.formats.fleet.topology import read_topology
from tests.clusters.slurm_lab import slurm_lab

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("sizes", "spines"),
    [("2,4,8", ["r1..r2", "r1..r2", "r3..r4", "r3..r4", "r5"]), ("2,8", ["r1..r4"] * 4 + ["r5..r7"] * 3)],
)
def test_real_slurm_gives_types_and_the_same_spines_as_its_file(tmp_path, monkeypatch, sizes, spines):
    with slurm_lab(
        tmp_path / "shared", racks=len(spines), rack_nodes=2, cloud=True, block_sizes=sizes
    ) as lab:
        monkeypatch.setenv("PATH", lab.path)
        view = SlurmBackend(manages=False, pool="", user="", folder=lab.shared).survey()
        written = read_topology((lab.state / "topology.conf").read_text())
    assert list(traits_by_domain(view.nodes).values()) == [("GB200", spine, "") for spine in spines]
    assert [rack.spine for rack in written.racks] == spines
