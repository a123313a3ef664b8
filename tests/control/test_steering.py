"""Steered jobs through the real loops, with a scripted cluster. tests/clusters has the real ones."""

import time
from dataclasses import replace

import pytest
from django.core.cache import cache

from apps.accounts.models import Team
from apps.activity import crediting, holders
from apps.activity.attribution import Reading
from apps.backends.base import LaunchStatus, Phase
from apps.clusters.steering import Steering
from apps.clusters.view import ClusterView, Ending, NodeView
from apps.control.decider import deciding
from apps.control.models import Plan
from apps.control.reconciler import sync
from apps.control.reconciler.observing import record_view
from apps.control.services import draining, telling
from apps.control.setting_aside import withdraw
from apps.engine.model import Outcome
from apps.engine.others import About, OtherJob
from apps.errors import Conflict
from apps.fleet import holds
from apps.health.models import Downtime
from apps.jobs.models import Claim, Job
from apps.loops.wakeups import LoopName
from tests.cluster import ACTOR, LiveJob, names


class Site:
    """Two racks. A rank runs once it is pinned, and goes when it is stopped or is put in `gone`."""

    has_news = False

    def __init__(self, cluster):
        self.cluster, self.steerer, self.charge = cluster, self, None
        self.nodes = tuple(NodeView(name, rack.upper(), 4) for rack in "ab" for name in names(rack, 1, 18))
        self.jobs, self.steering, self.endings = {}, {}, {}
        self.released = set()
        self.gone, self.refusing, self.stopped, self.told = set(), set(), [], {}

    def survey(self):
        return ClusterView(
            self.nodes, tuple(self.jobs.values()), endings=self.endings, steering=self.steering
        )

    def cordon(self, reasons):
        pass

    def steer(self, jobs, fence):
        statuses = {}
        for job in jobs:
            for launch in job.launches:
                status = LaunchStatus(Phase.RUNNING)
                if launch.stop_cause not in (None, "fault", "ended") and job.uid in self.refusing:
                    status = LaunchStatus(Phase.RUNNING, stop_refusal="its disruption budget allows none")
                elif (
                    launch.stop_cause
                    or job.uid not in self.steering
                    or (job.uid, launch.ref.rank) in self.gone
                ):
                    status = LaunchStatus(Phase.GONE, signalled=bool(launch.stop_cause))
                    self.stopped += [(job.uid, launch.stop_cause)] if launch.stop_cause else []
                statuses[launch.ref.id] = status
        return statuses

    def recall(self, launches):
        self.recalled = launches

    def explain(self, reasons):
        self.told |= reasons

    def let_go(self, uids, fence):
        self.released |= set(uids)

    def settle(self):
        for _ in range(2):
            record_view(self.survey())
            self.cluster.settle()

    def send(self, name, nodes, slice_nodes=None, **terms):
        self.jobs[name] = OtherJob(
            f"ml/{name}", "ml", nodes, 4 * nodes, about=About(uid=name, kind="Job", team="ml")
        )
        self.steering[name] = Steering(nodes=nodes, slice_nodes=slice_nodes or nodes, gpus=4 * nodes, **terms)
        self.settle()
        return LiveJob(self.cluster, Job.objects.get(external_id=name))

    def edit(self, name, **terms):
        self.steering[name] = replace(self.steering[name], **terms)
        self.settle()

    def end(self, name, outcome=None):
        del self.jobs[name], self.steering[name]
        self.endings |= {name: Ending(outcome)} if outcome else {}
        self.settle()


@pytest.fixture
def site(cluster, settings, monkeypatch):
    settings.BACKEND, settings.MANAGES = "kubernetes", True
    site = Site(cluster)
    monkeypatch.setattr("apps.jobs.backend.get_cluster", lambda: site)
    site.settle()
    return site


def only(rack):
    return frozenset(names(rack, 1, 18))


@pytest.mark.parametrize(("outcome", "state"), [(Outcome.FAILED, "failed"), (None, "cancelled")])
def test_it_runs_in_whole_slices_and_ends_as_its_cluster_says(site, outcome, state):
    job = site.send("train", 32, 16)
    assert (job.origin, job.state, job.racks) == ("steered", "running", "A" * 16 + "B" * 16)
    site.end("train", outcome)
    assert (job.state, Claim.objects.exists()) == (state, False)


def test_it_is_credited_with_the_activity_of_its_nodes(site, cluster):
    job = site.send("train", 2)
    readings = [Reading(launch.node_id, gpu, 0) for launch in job.launches for gpu in range(4)]
    cluster.clock.shift(121)
    done = crediting.credit(readings, holders.current(), int(time.time()) - 120, int(time.time()))
    assert done.jobs == [[job.id, 8 * 120, 8 * 120]]


def test_a_gang_that_is_not_complete_holds_nothing_and_blocks_nobody(site):
    job = site.send("half", 32, 16, waits_on="only 5 of its 32 pods exist")
    assert site.send("small", 4).state == "running"
    telling.run()
    site.settle()
    assert (job.on, job.waiting.reason, site.told["half"]) == ([], *["only 5 of its 32 pods exist"] * 2)


def test_its_owner_is_told_why_it_waits_and_its_selectors_hold(site):
    site.send("first", 16, only_nodes=only("b"))
    site.send("second", 16, only_nodes=only("b"))
    telling.run()
    site.settle()
    assert site.told == {"second": "it needs 16 nodes, and 2 nodes are idle"}


def test_a_fault_puts_one_rank_on_a_spare_but_never_stops_a_kind_with_no_safe_stop(site, cluster):
    job, bare = site.send("train", 16), site.send("bare", 16, can_stop=False, movable=True)
    cluster.fail("a3", "b3")
    assert (job.attempt, job.on) == (2, ["a1", "a2", "a17", *names("a", 4, 16)])
    assert (bare.attempt, bare.state, bare.movable, {uid for uid, _ in site.stopped}) == (
        1,
        "running",
        False,
        {"train"},
    )


def test_a_recovery_that_the_cluster_calls_off_frees_the_spare_and_ends_the_downtime(
    site, cluster, monkeypatch
):
    job, status = site.send("train", 16), LaunchStatus(Phase.RUNNING, stop_refusal="it runs again")
    monkeypatch.setattr(site, "steer", lambda jobs, fence: {})
    cluster.fail("a3")
    cluster.repair("a3")
    assert Downtime.objects.get().fate == "down"
    monkeypatch.setattr(
        site, "steer", lambda jobs, fence: {it.ref.id: status for it in jobs[0].launches if it.stop_cause}
    )
    site.settle()
    assert (job.state, job.attempt, job.on) == ("running", 1, names("a", 1, 16))
    assert not Claim.objects.filter(is_next=True).exists()
    assert (Downtime.objects.get().fate, Downtime.objects.get().recovery) == ("resumed", "it runs again")


@pytest.mark.parametrize(("was_placed", "row"), [(True, ("steered", 1)), (False, ("observed", 2))])
def test_its_last_run_is_added_only_if_we_did_not_place_it(site, was_placed, row):
    job, waiting = site.send("train", 1), site.jobs.pop("train")
    del site.steering["train"]
    last_run = replace(waiting, seats=(("a1", 4),), about=replace(waiting.about, restarts=2))
    site.endings["train"] = Ending(Outcome.SUCCEEDED, job=last_run, was_placed=was_placed)
    site.settle()
    assert (job.state, job.origin, job.attempt) == ("succeeded", *row)


def test_neither_its_time_limit_nor_a_confirmed_drain_stops_it(site, cluster):
    job = site.send("train", 2, time_limit_s=10)
    with pytest.raises(Conflict, match="only their owners"):
        draining.drain(cluster.equipment("a1"), ACTOR, confirm=[job.id])
    holds.hold(cluster.equipment("a1"), ACTOR, "", drains=True, evicts=True)
    cluster.wait(20)
    assert (job.state, site.stopped) == ("running", [])


def two_eights(site):
    eights = [site.send(rack, 8, movable=True, only_nodes=only(rack)) for rack in "ab"]
    for rack in "ab":
        site.edit(rack, only_nodes=None)
    return eights


def test_a_movable_job_is_moved_to_open_a_rack(site):
    eights = two_eights(site)
    assert (site.send("big", 16).state, sorted(job.moves for job in eights)) == ("running", [0, 1])


def test_a_refused_stop_aborts_the_plan_and_the_job_runs_on(site):
    eights, site.refusing = two_eights(site), {"a", "b"}
    big = site.send("big", 16)
    site.settle()
    assert (big.state, big.on) == ("queued", [])
    assert [(job.state, job.attempt, job.moves) for job in eights] == [("running", 1, 0)] * 2
    assert {plan.reason.partition(" could")[2] for plan in Plan.objects.all()} == {
        " not be stopped: its disruption budget allows none"
    }


def test_scaling_leaks_no_claim(site):
    job = site.send("pool", 4, 2, replaces_ranks=True)
    site.edit("pool", nodes=6, gpus=24, wanted_ranks=frozenset({4, 5}))
    assert (len(job.on), job.attempt) == (6, 1)
    site.gone = {("pool", rank) for rank in range(2, 6)}
    site.edit("pool", nodes=2, gpus=8, wanted_ranks=frozenset())
    assert (job.on, job.nodes, job.gpus) == (["a1", "a2"], 2, 8)


def test_a_job_that_shrinks_before_it_is_pinned_is_not_placed_again_at_its_old_size(site):
    job = site.send("train", 4)
    site.edit("train", nodes=2, slice_nodes=2, gpus=8)
    site.gone = {("train", rank) for rank in range(4)}
    site.cluster.settle()
    assert (job.state, job.attempt) == ("queued", 1)
    site.gone = set()
    site.settle()
    assert (job.state, job.attempt, len(job.on)) == ("running", 2, 2)


def test_a_job_that_is_known_to_have_come_does_not_wait_for_the_next_survey(site):
    site.jobs["train"] = OtherJob("ml/train", "ml", 2, 8, about=About(uid="train", kind="Job", team="ml"))
    site.steering["train"] = Steering(nodes=2, slice_nodes=2, gpus=8)
    for site.has_news in False, True:
        site.cluster.settle()
        assert Job.objects.exists() == site.has_news


def test_a_reason_is_repeated_before_the_cluster_forgets_it(site):
    site.send("half", 4, waits_on="it is suspended")
    for is_due, expected in (True, {"half"}), (False, set()), (True, {"half"}):
        site.told = {}
        if is_due:
            cache.clear()
        telling.run()
        site.settle()
        assert site.told.keys() == expected


def test_a_job_that_its_owner_suspends_frees_its_nodes_until_it_is_back(site):
    job = site.send("train", 2)
    site.gone = {("train", 0), ("train", 1)}
    site.edit("train", waits_on="it is suspended")
    assert (job.state, job.on) == ("queued", [])
    site.gone = set()
    site.edit("train", waits_on="")
    assert (job.state, job.attempt) == ("running", 2)


def test_a_job_that_is_let_go_is_observed_from_then_on(site):
    job = site.send("train", 2)
    del site.steering["train"]
    site.jobs["train"] = replace(site.jobs["train"], seats=(("b1", 4), ("b2", 4)))
    site.settle()
    assert (job.origin, job.state, Claim.objects.exists(), site.stopped) == ("observed", "running", False, [])


def test_a_team_keeps_its_limits(site):
    Team.objects.create(name="ml", quota_gpus=8, priority_limit=5)
    job = site.send("train", 4, priority=100)
    assert (job.state, job.priority) == ("queued", 5)


def test_each_survey_is_told_what_is_steered_but_not_of_a_job_that_was_set_aside(site, cluster):
    job, broken = site.send("train", 2), site.send("broken", 2)
    site.send("podless", 2, waits_on="it has 0 of its 2 GPU pods")
    withdraw([broken.id], "set aside")
    cluster.clock.shift(2)
    sync.run()
    assert {uid: set(ids) for uid, ids in site.recalled.items()} == {
        "train": {launch.id for launch in job.launches},
        "podless": set(),
    }


def test_an_observed_job_that_opts_in_keeps_the_time_that_it_ran(site, cluster):
    about = About(uid="train", kind="Job", team="ml")
    site.jobs["train"] = OtherJob("ml/train", "ml", 1, 4, seats=(("a1", 4),), about=about)
    site.settle()
    cluster.clock.shift(600)
    job = site.send("train", 1)
    assert (job.origin, job.attempt, job.ran_s) == ("steered", 2, pytest.approx(600, abs=30))


def test_a_new_job_under_an_old_name_leaves_the_old_ones_outcome_alone(site):
    first = site.send("group", 2)
    job, steering = site.jobs["group"], site.steering["group"]
    site.end("group", Outcome.SUCCEEDED)
    site.jobs["group"] = replace(job, about=replace(job.about, uid_may_be_reused=True))
    site.steering["group"] = steering
    site.settle()
    assert (first.state, Job.objects.get(external_id="group").state) == ("succeeded", "running")


def test_a_refused_preemption_frees_the_waiting_job_and_is_asked_again_later(site, cluster):
    victim, site.refusing = site.send("victim", 16, preemptible=True, only_nodes=only("a")), {"victim"}
    waiter = site.send("waiter", 16, only_nodes=only("a"))
    for _ in range(2):
        assert (victim.state, victim.attempt, waiter.state, waiter.on) == ("running", 1, "queued", [])
        cluster.wait(4000)
    site.refusing = set()
    cluster.wait(4000)
    assert (victim.state, waiter.state) == ("queued", "running")


def test_a_stop_that_goes_through_just_after_it_was_refused_still_moves_the_job(site):
    eights, site.refusing = two_eights(site), {"a", "b"}
    site.jobs["big"] = OtherJob("ml/big", "ml", 16, 64, about=About(uid="big", kind="Job", team="ml"))
    site.steering["big"] = Steering(nodes=16, slice_nodes=16, gpus=64)
    record_view(site.survey())
    deciding.run(LoopName.SCHEDULE)
    sync.run()
    site.refusing = set()
    sync.run()
    site.settle()
    assert (sorted(job.moves for job in eights), [it.state for it in Plan.objects.all()]) == (
        [0, 1],
        ["done"],
    )


def test_a_reason_names_a_steered_job_as_its_cluster_does_too(site):
    site.send("running", 32, 16)
    first, behind = site.send("first", 36, 18), site.send("behind", 2)
    assert f"kept for job {first.id} (ml/first on the cluster)" in behind.waiting.reason


def test_a_steerer_that_throws_does_not_stop_the_sync_loop(site, monkeypatch):
    swept = []
    monkeypatch.setattr(site, "steer", lambda jobs, fence: {}["odd"])
    monkeypatch.setattr(site.cluster.backend, "sweep", lambda launches, fence: swept.append(launches))
    assert (site.send("train", 2).state, bool(swept)) == ("starting", True)
