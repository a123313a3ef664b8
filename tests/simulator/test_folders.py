from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.errors import FormatError
from apps.simulator.generate import Kind, generate
from apps.simulator.reading import read_scenario
from apps.simulator.scenario import Fault, Scenario, Submission
from apps.simulator.writing import write_scenario

FILES = {
    "scenario.json": '{"racks": 2, "nodes_per_rack": 4,\n"horizon_s": 9000,\n"save_s": 60}',
    "jobs.csv": "id,submit_s,nodes,slice_nodes,work_s,limit_s,checkpoint_s,movable,preemptible\n"
    "a,5,6,3,700,800,90,1,0\n",
    "faults.csv": "node,down_s,up_s\n7,100,200\n",
}
JOB = Submission("a", 5, 6, 3, 700, 800, 90, movable=True, preemptible=False)


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_folder_is_read_with_defaults_for_what_it_leaves_out(folder):
    expected = Scenario(folder.name, (4, 4), (JOB,), (Fault(7, 100, 200),), horizon_s=9000, save_s=60)

    assert read_scenario(folder) == expected


def test_jobs_may_come_from_a_spreadsheet(folder):
    text = "Our jobs\n\n" + FILES["jobs.csv"].replace("1,0", "TRUE,FALSE").replace(",", ";").title()
    (folder / "jobs.csv").write_text(text, encoding="utf-16", newline="\r\n")

    assert read_scenario(folder).jobs == (replace(JOB, id="A"),)


@pytest.mark.parametrize("rack_sizes", [(18, 18), (18, 9, 17)])
def test_what_is_written_reads_back_the_same(tmp_path, rack_sizes):
    scenario = generate(Kind.MIXED, racks=2, days=20)
    odd = replace(JOB, id='é, "quoted"')
    scenario = replace(scenario, rack_sizes=rack_sizes, jobs=(*scenario.jobs, odd))

    write_scenario(scenario, tmp_path / "mixed")

    assert read_scenario(tmp_path / "mixed") == scenario


def test_writing_leaves_another_scenario_alone(folder):
    with pytest.raises(FileExistsError):
        write_scenario(generate(Kind.SPARES, racks=1, days=1), folder)

    assert {path.name: path.read_text() for path in folder.iterdir()} == FILES


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("jobs.csv", "limit_s", "limit", "line 1: the header has no column for limit_s"),
        ("jobs.csv", "700", "soon", "line 2, column 'work_s': 'soon' is not a number"),
        ("jobs.csv", "6,3", "6,4", "line 2, column 'slice_nodes': 4 does not divide 6 nodes"),
        ("jobs.csv", "6,3", "6,6", "line 2, column 'slice_nodes': 6 fits no rack"),
        ("jobs.csv", "6,3", "9,3", "line 2, column 'nodes': 9 is more than the fleet's 8"),
        ("jobs.csv", "800", "699", "line 2, column 'limit_s': 699 is below work_s, 700"),
        ("jobs.csv", ",90,", ",0,", "line 2, column 'checkpoint_s': must be at least 1"),
        ("jobs.csv", "1,0\n", "1,0\na,0,1,1,1,1,1,0,0", "line 3, column 'id': 'a' is already on line 2"),
        ("jobs.csv", "a,5", "#1,5", "line 2: this row begins like a comment"),
        ("faults.csv", "7,", "#7,", "line 2: this row begins like a comment"),
        ("faults.csv", "7,", "#REF!,", "line 2, column 'node': '#REF!' is not a number"),
        ("jobs.csv", "a,5,6,3,700,800,90,1,0", "", "there are no jobs"),
        ("faults.csv", "7,", "8,", "line 2, column 'node': there is no node 8"),
        ("faults.csv", "200", "100", "line 2, column 'up_s': 100 is not after down_s"),
        ("scenario.json", "60", "0", "line 3: 'save_s' must be a whole number from 1"),
        ("scenario.json", "60", "NaN", "line 3: 'save_s' must be a whole number from 1"),
        ("scenario.json", "60", "9000", "line 3: 'save_s' must be less than horizon_s"),
        ("scenario.json", 'save_s": ', 'startup_s": -', "line 3: 'startup_s' must be a whole number from 0"),
        ("scenario.json", "save_s", "spill_speed", "line 3: 'spill_speed' must be a number from 0.01 to 1"),
        ("scenario.json", "save_s", "saves", "line 3: 'saves' is unknown"),
        ("scenario.json", '"horizon_s": 9000,', "", "horizon_s is missing"),
        ("scenario.json", "9000,", "9000", "line 3: this is not JSON"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(folder, name, old, new, message):
    (folder / name).write_text(FILES[name].replace(old, new))

    with pytest.raises(FormatError) as refusal:
        read_scenario(folder)

    assert str(refusal.value).startswith(f"{folder / name}: {message}")


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(FILES)), st.integers(0, 110), st.integers(0, 4), st.text('09.e-,"\n[é', max_size=3)
)
def test_a_damaged_file_gives_a_scenario_or_a_line_that_names_a_file(tmp_path_factory, name, at, lost, junk):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    folder.mkdir(exist_ok=True)
    for other, text in FILES.items():
        (folder / other).write_text(text[:at] + junk + text[at + lost :] if other == name else text)
    try:
        scenario = read_scenario(folder)
    except FormatError as error:
        assert str(error).startswith(str(folder))  # noqa: PT017
    else:
        assert all(0 < job.nodes <= sum(scenario.rack_sizes) for job in scenario.jobs)
