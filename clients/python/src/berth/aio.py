"""The asyncio client. It has the methods of berth.Client, and its callbacks may be coroutine functions."""

from __future__ import annotations

from collections.abc import Iterable

import grpc

from berth._channel import DEFAULT_ADDRESS, TLS, Channels
from berth._generated.aio_stubs import Stubs
from berth._protocol.client import Operations
from berth._protocol.connection import Connection, OnRetry
from berth._protocol.heartbeats import Heartbeats
from berth._protocol.mirror import Mirror
from berth._protocol.source import Source
from berth._protocol.timing import Seconds, seconds
from berth._protocol.watch import Watch
from berth._tasks import Tasks

__all__ = ["Client", "Heartbeats", "Mirror", "Source", "Watch"]


class Client(Operations, Stubs):
    """A connection to one cluster, for use on one event loop. Its arguments are those of berth.Client."""

    def __init__(
        self,
        addresses: str | Iterable[str] = DEFAULT_ADDRESS,
        *,
        cluster: str = "",
        source: str = "",
        token: str | None = None,
        tls: TLS | None = None,
        retry_time: Seconds = 30,
        on_retry: OnRetry | None = None,
    ) -> None:
        channels = Channels(grpc.aio, addresses, token, tls)
        limit = seconds(retry_time, "retry_time")
        connection = Connection(Tasks(channels), channels.addresses, cluster, source, limit, on_retry)
        Operations.__init__(self, connection)
        Stubs.__init__(self, connection)

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
