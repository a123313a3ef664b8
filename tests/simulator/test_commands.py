import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from apps.simulator.comparison import POLICIES
from rackconsole.cli import main

SMALL = "simulate --generate mixed --racks 2 --days 2"


@pytest.fixture(autouse=True)
def one_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RACKCONSOLE_TOKEN", raising=False)
    Path("one").mkdir()
    Path("one/scenario.json").write_text('{"racks": 1, "nodes_per_rack": 2, "horizon_s": 1000}')
    Path("one/faults.csv").write_text("node,down_s,up_s\n")
    Path("one/jobs.csv").write_text(
        "id,submit_s,nodes,slice_nodes,work_s,limit_s,checkpoint_s,movable,preemptible\n"
        "a,50,2,2,400,400,100,0,0\n"
    )


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def test_a_folder_is_played_by_rackconsole_and_its_schedule_written():
    result = run("simulate one --schedule runs.csv --json")

    figures = json.loads(result.stdout)
    assert (figures["scenario"], figures["policy"], figures["goodput"]) == ("one", "rackconsole", 0.4)
    assert Path("runs.csv").read_text() == "job,start_s,end_s,nodes\na,50,750,0 1\n"
    assert result.stderr == ""


def test_a_comparison_has_a_column_for_each_policy():
    lines = run("simulate one --compare").stdout.splitlines()

    assert lines[0].startswith("Simulated one: 1 rack, 2 nodes, 1 job")
    assert lines[2].split() == list(POLICIES)
    assert lines[3].split() == ["Goodput", "40.00%", "40.00%", "40.00%"]


def test_several_policies_are_keyed_by_name_in_json():
    figures = json.loads(run("simulate one --policy blind --policy block --json").stdout)

    assert {name: each["finished"] for name, each in figures["policies"].items()} == {"blind": 1, "block": 1}


def test_with_no_scenario_it_compares_on_a_generated_one():
    lines = run("simulate --racks 2 --days 1").stdout.splitlines()

    assert lines[0].startswith("Simulated mixed: 2 racks")
    assert lines[2].split() == list(POLICIES)


def test_a_saved_scenario_plays_as_the_generated_one_did():
    generated = run(f"{SMALL} --save mixed --json")

    assert json.loads(run("simulate mixed --json").stdout) == json.loads(generated.stdout)


def test_a_report_says_when_it_has_no_waits_to_draw():
    run("simulate --generate spares --racks 2 --days 2 --report out.html")

    assert "no waits are counted" in Path("out.html").read_text(encoding="utf-8")


def test_a_history_is_replayed_on_a_fleet_file():
    Path("fleet.conf").write_text("BlockName=A Nodes=a[1-4]\n")
    Path("site.txt").write_text(
        "JobID|Submit|Start|End|NNodes|State\n"
        "1|2030-01-01T00:00:00|2030-01-01T00:00:00|2030-01-01T01:00:00|2|COMPLETED\n"
        "2|2030-01-02T00:00:00|2030-01-02T00:00:00|2030-01-02T01:00:00|4|COMPLETED\n"
    )

    result = run("simulate --history site.txt --fleet fleet.conf --movable 50% --schedule runs.csv --json")

    assert json.loads(result.stdout)["scenario"] == "site"
    assert Path("runs.csv").read_text().splitlines()[1].startswith("1,0,")
    assert "movable" in result.stderr


def test_an_unwritable_output_stops_the_run_before_anything_is_written():
    Path("runs.csv").write_text("earlier")

    result = run("simulate one --schedule runs.csv --report nowhere/out.html")

    assert result.stderr == "Error: nowhere/out.html: No such file or directory\n"
    assert Path("runs.csv").read_text() == "earlier"


@pytest.mark.parametrize("share", ["2%", "0.02"])
def test_advice_takes_a_percentage_or_a_fraction(share):
    advice = json.loads(run(f"advise --racks 128 --unavailability {share} --json").stdout)

    assert advice["sizes"][-1] == {
        "slice_nodes": 18,
        "usable_nodes": 1602,
        "usable_gpus": 6406,
        "share": 0.6951,
    }


def test_advice_is_a_table_and_a_verdict():
    *_, last_row, verdict = run("advise --racks 128 --unavailability 0.3%").stdout.splitlines()

    assert last_row.split() == ["18", "2,183", "8,731", "94.7%"]
    assert verdict.startswith("With 0.3% of nodes down, whole racks win")


@pytest.mark.parametrize(
    ("command", "mention"),
    [
        ("simulate missing", "missing/scenario.json: No such file"),
        ("simulate one --policy fifo", "'fifo' is not one of"),
        ("simulate one --generate mixed", "only one of"),
        ("simulate one --racks 4", "--racks applies only with --generate"),
        ("simulate one --compare --schedule runs.csv", "one policy"),
        ("simulate one --schedule one/jobs.csv", "already uses that file"),
        ("simulate one --report one", "Is a directory"),
        ("simulate --history one/jobs.csv", "needs --fleet"),
        ("simulate --history one/jobs.csv --fleet missing", "missing: No such file"),
        ("simulate --history one/jobs.csv --fleet /dev/zero", "larger than 128 MiB"),
        ("simulate --racks 5000 --days 3650", "millions of jobs"),
        (f"{SMALL} --save one", "another scenario"),
        (f"{SMALL} --load 0", "above 0"),
        (f"{SMALL} --load nan", "not a share"),
        ("advise --racks 8 --unavailability 2", "2 is ambiguous. Write 2%."),
        ("advise --racks 8 --unavailability 0.3", "Write 0.3%, or 30%"),
        ("advise --racks 8 --unavailability 101%", "not a share"),
        ("advise --unavailability 2%", "needs --racks"),
        ("advise --racks 8", "Add --unavailability"),
        ("advise", "RACKCONSOLE_TOKEN"),
    ],
)
def test_bad_input_gets_one_line(command, mention):
    result = run(command)

    assert (result.exit_code, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert mention in line
