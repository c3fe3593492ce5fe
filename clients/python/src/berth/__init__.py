"""The client of the berth scheduler.

with berth.Client() as client:
    client.register_nodes(berth.node("n1", cpu=4, memory="16Gi"))
    print(client.place("web", cpu="500m", memory="1Gi").node)

berth.aio.Client is the same for asyncio, and berth.pb has the API's messages.
"""

from berth import aio, pb
from berth._blocking import Client, Heartbeats, Mirror, Source, Watch
from berth._channel import TLS
from berth._errors import (
    BatchError,
    ClosedError,
    DeadlineError,
    Error,
    ItemError,
    NoNodeFitsError,
    UnavailableError,
)
from berth._protocol.mirror import Change
from berth._protocol.watch import Update
from berth._values import group, node, pod, queue

__all__ = [
    "TLS",
    "BatchError",
    "Change",
    "Client",
    "ClosedError",
    "DeadlineError",
    "Error",
    "Heartbeats",
    "ItemError",
    "Mirror",
    "NoNodeFitsError",
    "Source",
    "UnavailableError",
    "Update",
    "Watch",
    "aio",
    "group",
    "node",
    "pb",
    "pod",
    "queue",
]
