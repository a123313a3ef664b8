"""Has the backend do what was decided, and records what the cluster reports."""

ACTOR = "sync loop"
