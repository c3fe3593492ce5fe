"""Assembles a watch's messages into whole updates, and resumes it after a break."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from berth import pb
from berth._errors import ClosedError, Error
from berth._protocol.activity import Activity
from berth._protocol.connection import Connection, log, receive
from berth._protocol.runtime import Method
from berth._protocol.status import is_break
from berth._protocol.timing import Backoff, Deadline

Event = TypeVar("Event")


@dataclass(frozen=True)
class Update(Generic[Event]):
    """A whole snapshot or change. One without events only moves the cursor.

    Attributes:
        events: In order.
        snapshot: The events replace all that was known.
        reset: For a snapshot that was not asked for, why it was needed. Otherwise zero.
        cursor: Where to resume, once this update has been acted on.
        revision: The revision that has now been seen.
    """

    events: list[Event]
    snapshot: bool
    reset: pb.ResetReason.ValueType
    cursor: str
    revision: int


class Watch(Activity, Generic[Event]):
    """An iterator of updates, with no gap or repeat. It ends when it is closed, and raises if its client is."""

    def __init__(
        self,
        connection: Connection,
        method: Method[Any],
        request: pb.WatchPlacementsRequest | pb.WatchNodesRequest,
        deadline: Deadline,
    ) -> None:
        super().__init__(connection)
        self._method, self._request, self._deadline = method, connection.fill(request), deadline

    @property
    def cursor(self) -> str:
        """The cursor of the latest update."""
        return self._request.cursor

    def __aiter__(self) -> Watch[Event]:
        return self

    async def __anext__(self) -> Update[Event]:
        try:
            return await self._next()
        except ClosedError as error:
            raise self._end_iteration(error) from None
        except Error as error:
            self._stop(error)
            raise

    async def _next(self) -> Update[Event]:
        backoff, warned = Backoff(), False
        while True:
            self._check()
            try:
                return await self._assemble()
            except BaseException as error:
                # An unfinished update goes with its stream. The next one sends it again.
                self._hold(None)
                if not isinstance(error, Error):
                    raise
                self._check()
                if not is_break(error):
                    raise
                if not warned:
                    # With a wrong address it would otherwise wait for ever, and in silence.
                    log.warning("a watch has no server, and keeps trying: %r", error)
                    warned = True
                await self._connection.tell_of_retry(error)
                await self._sleep(self._deadline.cap(backoff.next(error.retry_after)))
                self._deadline.check(error)

    async def _assemble(self) -> Update[Event]:
        stream = self._stream
        if stream is None:
            stream = await self._connection.open(self._method, self._request, self._deadline)
            self._hold(stream)
        events: list[Event] = []
        snapshot, reset = False, pb.RESET_REASON_UNSPECIFIED
        while True:
            message = await receive(stream)
            events += message.events
            snapshot, reset = snapshot or message.snapshot, reset or message.reset_reason
            if message.cursor:
                self._request.cursor = message.cursor
                return Update(events, snapshot, reset, message.cursor, message.revision)
