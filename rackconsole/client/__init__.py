"""A client for the REST API that needs only the standard library.

client = Client()  # From RACKCONSOLE_URL and RACKCONSOLE_TOKEN.
job = client.submit(nodes=32, slice_nodes=16, run="torchrun train.py")
client.wait(job["id"])["state"]
"""

from rackconsole.client.calls import Client
from rackconsole.client.connection import ClientError
from rackconsole.client.shapes import (
    FINISHED,
    Attempt,
    Cluster,
    Failure,
    Figures,
    FirstFailure,
    Fleet,
    FleetChanges,
    Hold,
    Job,
    Kind,
    Logs,
    Move,
    Node,
    Outlook,
    Output,
    Plan,
    Preview,
    Profile,
    Rack,
    Rank,
    Replay,
    Team,
    User,
)

__all__ = [
    "FINISHED",
    "Attempt",
    "Client",
    "ClientError",
    "Cluster",
    "Failure",
    "Figures",
    "FirstFailure",
    "Fleet",
    "FleetChanges",
    "Hold",
    "Job",
    "Kind",
    "Logs",
    "Move",
    "Node",
    "Outlook",
    "Output",
    "Plan",
    "Preview",
    "Profile",
    "Rack",
    "Rank",
    "Replay",
    "Team",
    "User",
]
