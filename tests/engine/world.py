"""A fleet for the engine alone, with ranks that go as soon as they are stopped."""

from string import ascii_uppercase

from apps.engine import cycle
from apps.engine.model import Exit, Health, Job, Node, Rack, Team
from apps.engine.policy import Policy
from apps.engine.state import State


class World:
    def __init__(self, *sizes, gpu_types=(), spines=(), **policy):
        """`gpu_types` and `spines` have one for each rack. Nodes of the type W have 8 GPUs."""
        racks = [Rack(index, ascii_uppercase[index]) for index in range(len(sizes))]
        for rack, gpu_type in zip(racks, gpu_types, strict=False):
            rack.gpu_type = gpu_type
        for rack, spine in zip(racks, spines, strict=False):
            rack.spine = spine
        self.nodes = {}
        for rack, size in zip(racks, sizes, strict=True):
            for number in range(1, size + 1):
                name = f"{rack.name.lower()}{number}"
                self.nodes[name] = Node(len(self.nodes), name, rack, 8 if rack.gpu_type == "W" else 4)
        self.racks = {rack.name: rack for rack in racks}
        self.state = State(racks, policy=Policy(**policy))
        self.team = Team("")
        self.submitted = 0

    def job(self, nodes, slice_nodes=None, gpus=None, **fields):
        self.submitted += 1
        fields = {"team": self.team, "submitted_s": self.state.now_s, "shares_node": bool(gpus)} | fields
        job = Job(self.submitted, nodes, slice_nodes or nodes, gpus or 4 * nodes, **fields)
        self.state.submit(job)
        return job

    def put(self, rack, nodes, **fields):
        """Start a job on this rack's first idle nodes, whatever the scheduler would do."""
        job = self.job(nodes, **fields)
        self.state.start(job, dict(enumerate(node.whole for node in self.racks[rack].idle[:nodes])))
        return job

    def submit(self, *args, **fields):
        job = self.job(*args, **fields)
        self.settle()
        return job

    def set_health(self, health, *names):
        nodes = [self.nodes[name] for name in names]
        for node in nodes:
            node.health = health
        self.state.nodes_changed(nodes)

    def reserve(self, team, nodes, in_s=0):
        for node in nodes:
            node.reservations = ((team.name, self.state.now_s + in_s),)
        self.state.nodes_changed(nodes)

    def fail(self, *names):
        self.set_health(Health.FAILED, *names)

    def end(self, job):
        self.state.report_exits(job, dict.fromkeys(job.seats, Exit.OK))
        self.settle()

    def wait(self, seconds):
        self.state.now_s += seconds
        self.settle()

    def let_go(self, job):
        self.state.report_exits(job, dict.fromkeys(job.leaving, Exit.STOPPED))

    def settle(self):
        for _ in range(100):
            cycle.decide(self.state)
            leaving = [job for job in self.state.jobs.values() if job.leaving]
            if not self.state.take_actions() and not leaving:
                return
            for job in leaving:
                self.let_go(job)
        raise AssertionError("the engine never came to rest")


def racks_of(job):
    return "".join(job.seats[rank].node.rack.name for rank in sorted(job.seats))
