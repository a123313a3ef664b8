"""Steered jobs that their cluster puts in order."""

from dataclasses import replace
from itertools import pairwise
from random import Random

from apps.accounts.models import Team
from apps.control.decider.loading import load
from apps.control.reconciler.renumbering import renumber
from apps.jobs.models import Job
from tests.control.test_steering import site

__all__ = ["site"]


def test_a_job_that_jumps_the_queue_is_the_only_one_renumbered():
    random, order = Random(1), [str(number) for number in range(30)]
    known = renumber(order, {})
    for _ in range(40):
        order.insert(random.randrange(30), order.pop(random.randrange(30)))
        before, known = known, renumber(order, known)
        assert all(known[earlier] < known[later] for earlier, later in pairwise(order))
        assert len(known.items() - before.items()) <= 1


def test_the_order_holds_when_a_gap_can_be_halved_no_more():
    order, known = ["first", "last"], {"first": 1.0, "last": 2.0}
    for number in range(80):
        order.insert(1, str(number))
        known = renumber(order, known)
        assert all(known[earlier] < known[later] for earlier, later in pairwise(order))


def test_the_clusters_order_beats_fair_share_and_ages_without_a_write(site):
    site.send("full", 36, 18)
    early = site.send("early", 4, turn=(-10,))
    site.check_job = lambda job: None
    ours = site.cluster.submit(nodes=4)
    late = site.send("late", 4, turn=(-900,))
    Job.objects.filter(id=late.id).update(team=Team.objects.create(name="greedy", used_gpu_s=1e12))
    assert [job.id for job in load().state.queue if job.is_steered] == [late.id, early.id]
    assert load().state.queue[0].id == ours.id

    before = list(Job.objects.values_list("id", "version", "turn"))
    site.steering |= {
        name: replace(site.steering[name], turn=turn) for name, turn in [("early", (-50,)), ("late", (-940,))]
    }
    site.settle()
    assert list(Job.objects.values_list("id", "version", "turn")) == before
