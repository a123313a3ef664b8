"""The cluster's nodes: surveying them, finding who took one, and draining them."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from apps.backends.slurm import commands
from apps.backends.slurm.allocations import Owner
from apps.backends.slurm.node_records import NodeRecords
from apps.backends.slurm.steerer import SlurmSteerer
from apps.backends.slurm.usage import Usage, read_usage, with_usage
from apps.clusters.slurm.records import Record, gpus_in, states, text, words_in
from apps.clusters.slurm.steered import Steered
from apps.clusters.slurm.view import DOWN_STATES, view_of
from apps.clusters.view import ClusterView, Condition
from apps.engine.sizing import NVL72_GPUS_PER_NODE, NVL72_NODES, Hardware, commonest, default_slice_nodes
from apps.formats.fleet.inventory import Inventory
from apps.formats.fleet.reading import read_shown_topologies
from apps.formats.fleet.topology import NoRacks
from apps.words import listing

logger = logging.getLogger(__name__)

_NO_RACKS = Inventory(())


class Nodes:
    def __init__(self, owner: Owner | None, pool: str, steerer: SlurmSteerer | None = None) -> None:
        """With no owner, every job and every drain is somebody else's."""
        self._owner, self._pool, self._steerer = owner, pool, steerer
        self._own_drains = f"{owner.mark}: " if owner else ""
        self._records = NodeRecords()
        self._drain_refusal = ""

    def survey(self) -> ClusterView:
        began_s = time.time()
        warnings = [self._drain_refusal] if self._drain_refusal else []
        with commands.reading_output():
            try:
                racks = read_shown_topologies(_topologies())
            except NoRacks:
                racks = _NO_RACKS
                warnings.append(
                    "Slurm names no blocks that are racks, so no node is in one. Use topology/block."
                )
            nodes, jobs = self._records.read(), commands.list_jobs()
            usage, steered = read_usage(), None
            if self._steerer:
                in_pool = [node for node in nodes if self._pool in words_in(node, "partitions")]
                steered = self._steerer.read(jobs, in_pool, _hardware(racks, in_pool), began_s)
                warnings += self._steerer.warnings()
            view = self._view(racks, with_usage(nodes, usage), jobs, self._own_drains, steered)
        return replace(
            view, warnings=(*warnings, *(racks.notes if racks.nodes_in_no_rack else ()), *view.warnings)
        )

    def obstacles(self, names: Collection[str], *, with_own_drains: bool) -> dict[str, str]:
        """Say, by node, why Slurm would not give it to us now. Those that it would are left out."""
        own_drains = "" if with_own_drains else self._own_drains
        with commands.reading_output():
            nodes, jobs = [n for n in self._records.read() if n["name"] in names], commands.list_jobs()
            # A job that we cannot see may be the very one that is asked about, which has just started.
            usage = {name: Usage(is_blocked=use.is_blocked) for name, use in read_usage().items()}
            view = self._view(_NO_RACKS, with_usage(nodes, usage), jobs, own_drains)
        found = {name: f"{name} is no longer a GPU node in Slurm" for name in names}
        for node in view.nodes:
            if node.condition is Condition.DOWN or node.blocked_by:
                found[node.name] = f"{node.name} is {node.blocked_by or 'down'}"
            else:
                del found[node.name]
        for job in view.jobs:
            found |= {
                name: f"Slurm job {job.name} took {name} first" for name, _ in job.seats if name in names
            }
        return found

    def drain_exactly(self, reasons: Mapping[str, str]) -> None:
        drains: defaultdict[str, list[str]] = defaultdict(list)
        undrains = []
        with commands.reading_output():
            for node in self._records.read():
                name, state = text(node, "name"), states(node, "state")
                if state & DOWN_STATES:  # Its reason is the only record of why, and must stay.
                    continue
                if "DRAIN" not in state and name in reasons:
                    drains[_one_line(reasons[name])].append(name)
                elif "DRAIN" in state and name not in reasons and self._is_our_drain(node):
                    undrains.append(name)
        self._drain_refusal = ""
        for reason, names in drains.items():
            self._update(names, "State=DRAIN", f"Reason={self._own_drains}{reason}")
        if undrains:  # Unlike RESUME, this cannot bring back a node that has gone down meanwhile.
            self._update(undrains, "State=UNDRAIN")

    def lift_our_drains(self, names: Collection[str]) -> None:
        with commands.reading_output():
            nodes = [node for node in commands.list_nodes(*names) if not states(node, "state") & DOWN_STATES]
            ours = [text(node, "name") for node in nodes if self._is_our_drain(node)]
        if ours:
            self._update(ours, "State=UNDRAIN")

    def _is_our_drain(self, node: Record) -> bool:
        return bool(self._own_drains) and text(node, "reason").startswith(self._own_drains)

    def _update(self, names: Sequence[str], *changes: str) -> None:
        try:
            commands.run("scontrol", "update", f"NodeName={','.join(names)}", *changes)
        except commands.CommandFailed as refusal:  # Holds still bind the console, so its work goes on.
            self._drain_refusal = f"Slurm would not change the drain of {listing(names)}: {refusal}"
            logger.warning("%s", self._drain_refusal)

    def _view(
        self,
        racks: Inventory,
        nodes: list[Record],
        jobs: list[Record],
        own_drains: str,
        steered: Steered | None = None,
    ) -> ClusterView:
        return view_of(
            racks,
            {"nodes": nodes},
            {"jobs": jobs},
            pool=self._pool,
            own_drains=own_drains,
            is_ours=lambda job: bool(self._owner and self._owner.owns(job)),
            steered=steered,
        )


def _hardware(racks: Inventory, nodes: Sequence[Record]) -> Hardware:
    gpus = {text(node, "name"): gpus_in(text(node, "gres")) for node in nodes}
    sizes = [size for rack in racks.racks if (size := sum(bool(gpus.get(node.name)) for node in rack.nodes))]
    per_node = commonest(gpus.values(), NVL72_GPUS_PER_NODE)
    return Hardware(max(sizes, default=NVL72_NODES), default_slice_nodes(sizes), per_node)


def _topologies() -> str:
    """Return what Slurm prints of its default topology, and of all that it has."""
    try:
        every = commands.run("scontrol", "show", "topoconf")
    except commands.CommandFailed:  # Before 25.05 there is only the one.
        every = ""
    return f"{commands.run('scontrol', 'show', 'topology')}\n{every}"


def _one_line(reason: str) -> str:
    """Make a drain's reason one line with no double quotes, which scontrol would strip from its ends."""
    printable = "".join(character if character.isprintable() else " " for character in reason)
    return " ".join(printable.replace('"', "'").split())[:200] or "held"
