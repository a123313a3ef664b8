import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.errors import FormatError
from apps.formats.fleet.inventory import Inventory, NodeEntry, RackEntry
from apps.simulator.baselines import Blind, Block
from apps.simulator.history import scenario_from_history
from apps.simulator.scenario import Ending
from apps.simulator.schedulers import Rackconsole
from apps.simulator.world import simulate


def replay(text, racks=(18, 18, 18), gpus=None, **options):
    fleet = Inventory(
        tuple(
            RackEntry(f"r{rack}", tuple(NodeEntry(f"r{rack}n{node}", gpus) for node in range(size)))
            for rack, size in enumerate(racks)
        )
    )
    return scenario_from_history(text.encode(), fleet, name="site", **options)


def says(result, words):
    return any(words in note for note in result.notes)


def test_jobs_take_as_long_as_they_did_and_time_begins_at_the_first():
    scenario = replay("id,submit,nodes,run_time\nb,1700000600,32,7200\na,1700000000,4,3600").scenario
    runs = simulate(scenario, Rackconsole(scenario))
    assert [(run.job.id, run.start_s, run.end_s, run.ending) for run in runs] == [
        ("a", 0, 3600, Ending.DONE),
        ("b", 600, 7800, Ending.DONE),
    ]


@pytest.mark.parametrize(
    ("racks", "nodes", "wanted", "slice_nodes", "note"),
    [
        ((18, 18, 18), 17, "", 17, "no slice size the default"),
        ((18, 18, 18), 32, "", 16, "no slice size the default"),
        ((18, 18, 18), 24, "", 12, "the default slice does not divide"),
        ((18, 9, 9), 36, "", 9, "the racks cannot hold"),
        ((18, 18, 18), 32, 5, 16, "own slice does not divide"),
        ((18, 18, 18), 32, 8, 8, "Replaying 1 job"),
    ],
)
def test_a_slice_is_chosen_that_the_fleet_can_hold(racks, nodes, wanted, slice_nodes, note):
    result = replay(f"submit,nodes,run_time,slice_nodes\n0,{nodes},600,{wanted}", racks)
    assert result.scenario.jobs[0].slice_nodes == slice_nodes
    assert says(result, note)


def test_gpus_round_up_to_the_fleets_nodes():
    result = replay("submit,gpus,run_time\n0,1,600\n0,8,600\n0,12,600", gpus=8)
    assert [job.nodes for job in result.scenario.jobs] == [1, 1, 2]
    assert says(result, "Rounded 2 jobs")


def test_everything_left_out_is_counted():
    result = replay("submit,nodes,gpus,run_time\n0,1,4,600\n0,55,220,600\n0,1,0,600\n0,1,4,0\n0,2,8,0")
    assert len(result.scenario.jobs) == 1
    assert result.notes[1:4] == [
        "Left out 2 rows for jobs that never ran, or ran for no time.",
        "Left out 1 job that used no GPU.",
        "Left out 1 job larger than the fleet's 54 nodes.",
    ]
    assert says(result, "No node fails")


def test_a_site_that_tracks_no_gpus_keeps_its_jobs():
    result = replay("JobID|Submit|ElapsedRaw|AllocTRES\n1|0|600|cpu=144,node=2")
    assert result.scenario.jobs[0].nodes == 2
    assert says(result, "counts no GPUs")


def test_missing_and_overrun_limits_are_replaced():
    result = replay("submit,nodes,run_time,limit\n0,1,4000,\n0,1,4000,3600\n0,1,4000,5000")
    scenario = result.scenario
    assert [job.limit_s + scenario.startup_s for job in scenario.jobs] == [10_800, 4000, 5000]
    assert says(result, "1 job with no time limit")
    assert says(result, "1 job that ran past it")


def test_a_held_job_arrives_once_eligible_and_a_requeue_gets_an_id_of_its_own():
    result = replay("JobID|Submit|Eligible|ElapsedRaw|NNodes\n1|0|0|600|1\n1|600|720|600|1")
    assert [(job.id, job.submit_s) for job in result.scenario.jobs] == [("1", 0), ("1#2", 720)]


def test_the_movable_share_is_seeded_and_yields_to_the_file():
    text = "submit,nodes,run_time,movable\n0,1,600,no\n" + "0,1,600,\n" * 400

    def movable(**options):
        return [job.movable for job in replay(text, **options).scenario.jobs]

    assert movable(movable_share=1) == [False] + [True] * 400
    assert 80 < sum(movable(movable_share=0.25)) < 120
    assert movable(seed=1) == movable(seed=1) != movable(seed=2)


def test_nothing_to_replay_is_refused_with_the_reasons():
    with pytest.raises(FormatError, match=r"no job to replay.*1 job larger than the fleet"):
        replay("submit,nodes,run_time\n0,99,600")


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    st.lists(st.integers(1, 18), min_size=1, max_size=4),
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 5000), st.integers(0, 20)), max_size=6),
    st.sampled_from([Rackconsole, Block, Blind]),
)
def test_every_job_kept_can_run_on_the_fleet(racks, jobs, policy):
    rows = [
        f"{place * 10_000},{nodes},{run_s},{slice_nodes}"
        for place, (nodes, run_s, slice_nodes) in enumerate([(1, 1, 0), *jobs])
    ]
    scenario = replay("\n".join(["submit,nodes,run_time,slice_nodes", *rows]), racks).scenario
    runs = simulate(scenario, policy(scenario))
    assert [run.job for run in runs if run.ending is Ending.DONE] == list(scenario.jobs)


def test_a_fleet_with_nodes_of_two_sizes_is_refused():
    fleet = Inventory(tuple(RackEntry(f"r{gpus}", (NodeEntry(f"n{gpus}", gpus),)) for gpus in (4, 8)))
    with pytest.raises(FormatError, match="give it one type's racks"):
        scenario_from_history(b"", fleet, name="mixed")
