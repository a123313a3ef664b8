from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms

from apps.console.forms import EditForm
from apps.control.models import Policy
from apps.control.services.policy_warnings import warnings_for

GROUPS = {
    "Spares": [
        ("spare_nodes", "Spares in a rack", "nodes"),
        ("large_slice_nodes", "Large slice", "nodes"),
    ],
    "Queue and stopping": [
        ("backfill_depth", "Backfill depth", "jobs"),
        ("short_grace_s", "Short grace", "seconds"),
        ("stuck_after_s", "Stuck after", "seconds"),
        ("stall_after_s", "Stalled after", "seconds"),
        ("stall_restarts", "Restarts after a stall", "restarts"),
    ],
    "Defragmentation": [
        ("defrag_mode", "For a waiting job", ""),
        ("moves_per_100_jobs", "Budget for each 100 jobs", "moves"),
        ("moves_at_once", "Moves at once", "jobs"),
        ("moves_per_job", "Moves for each job", "moves"),
        ("move_cooldown_s", "Cooldown", "seconds"),
        ("restart_s", "Cost of a restart", "seconds"),
        ("assumed_checkpoint_s", "Assumed checkpoint age", "seconds"),
    ],
    "Health": [
        ("alert_wait_s", "Wait for an alert", "seconds"),
        ("not_ready_s", "Not ready for", "seconds"),
        ("gather_s", "Gather NVLink errors for", "seconds"),
        ("flag_failures", "Flag a node after", "failures"),
        ("flag_days", "Count failures for", "days"),
    ],
    "GPU activity": [
        ("idle_after_s", "Idle after", "seconds"),
    ],
    "Repair": [
        ("node_check", "Node check", ""),
        ("node_check_limit_s", "Time limit of a check", "seconds"),
    ],
    "Health brake": [
        ("brake_nodes", "Alarms allowed", "nodes"),
        ("brake_percent", "Share allowed", "%"),
        ("brake_window_s", "Window", "seconds"),
    ],
}
"""Each setting's name, label and unit. The pause has a switch of its own."""


class Setting(NamedTuple):
    field: forms.BoundField
    unit: str
    default: object
    is_default: bool
    warning: str


class PolicyForm(EditForm):
    def __init__(self, data: Any, policy: Policy) -> None:
        settings = [setting for group in GROUPS.values() for setting in group]
        labels = {name: label for name, label, _ in settings}
        super().__init__(data, initial=forms.model_to_dict(policy))
        self.warnings = warnings_for(policy)
        self.fields = forms.fields_for_model(Policy, list(labels), labels=labels)
        self.fields["defrag_mode"].help_text = "Run a plan that makes room, only suggest one, or do neither."
        for name, label, unit in settings:
            if unit:
                self.fields[name].widget.attrs["aria-label"] = f"{label} ({unit})"

    def groups(self) -> Iterator[tuple[str, list[Setting]]]:
        defaults = forms.model_to_dict(Policy())
        for title, group in GROUPS.items():
            yield (
                title,
                [
                    Setting(
                        self[name],
                        unit,
                        defaults[name],
                        self.initial[name] == defaults[name],
                        self.warnings.get(name, ""),
                    )
                    for name, _, unit in group
                ],
            )
