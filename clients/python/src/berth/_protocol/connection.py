"""Chooses a server, and decides what is sent again."""

import logging
import time
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf import empty_pb2, wrappers_pb2
from google.protobuf.message import Message

from berth import pb
from berth._errors import ClosedError, DeadlineError, Error, UnavailableError
from berth._protocol.runtime import Method, Response, Runtime, Stream
from berth._protocol.status import is_overload
from berth._protocol.timing import Backoff, Deadline

if TYPE_CHECKING:
    from berth._protocol.activity import Activity

Request = TypeVar("Request", bound=Message)
OnRetry = Callable[[Error], object]

log = logging.getLogger("berth")

# The health check's answer is one enum in field 1, which Int32Value reads as well.
_HEALTH = Method("/grpc.health.v1.Health/Check", wrappers_pb2.Int32Value, streams_requests=False, read_only=True)
_SERVING = 1
_PROBE_TIME = 2.0
# The longest that connecting, and then a ping, take to find that a server is gone.
_DETECTION_TIME = 40.0


class Connection:
    def __init__(
        self,
        runtime: Runtime,
        addresses: Sequence[str],
        cluster: str,
        source: str,
        retry_time: float,
        on_retry: OnRetry | None,
    ):
        self.runtime = runtime
        self.closed = False
        self._addresses = addresses
        self._defaults = {name: value for name, value in (("cluster", cluster), ("source", source)) if value}
        self._retry_time, self._on_retry = retry_time, on_retry
        self._monitor = runtime.monitor()
        self._activities: weakref.WeakSet[Activity] = weakref.WeakSet()
        self._current = 0
        self._in_doubt = True

    def fill(self, request: Request) -> Request:
        """Set the client's cluster and source in a request that names none."""
        if isinstance(request, pb.StreamStateRequest) and request.HasField("open"):
            self.fill(request.open)
        for name, value in self._defaults.items():
            if getattr(request, name, None) == "":
                setattr(request, name, value)
        return request

    async def attempt(self, method: Method[Response], request: object, deadline: Deadline) -> Response:
        address = await self._choose(deadline)
        try:
            return await self.runtime.call(address, method, request, deadline.left())
        except Error as error:
            raise self._judge(address, error, deadline) from None

    async def call(self, method: Method[Response], request: Message, deadline: Deadline, *, repeat: bool) -> Response:
        """Make a call, waiting out overload. Only one that is safe to repeat is sent again after an outage."""
        retries = self.retries(deadline, repeat=repeat)
        self.fill(request)
        while True:
            try:
                return await self.attempt(method, request, deadline)
            except Error as error:
                await retries.pause_or_raise(error)

    async def open(self, method: Method[Response], request: object, deadline: Deadline) -> Stream[Response]:
        address = await self._choose(deadline)
        return _JudgedStream(self, address, self.runtime.open(address, method, request, deadline.left()), deadline)

    def retries(self, deadline: Deadline, *, repeat: bool) -> "Retries":
        return Retries(self, self._retry_time, deadline, repeat)

    async def tell_of_retry(self, error: Error) -> None:
        if self._on_retry:
            try:
                await self.runtime.resolve(self._on_retry(error))
            except Exception:
                log.exception("on_retry failed")

    async def sleep(self, pause: float) -> None:
        await self._monitor.wait(lambda: self.closed, pause)
        self._check_open()

    def adopt(self, activity: "Activity") -> None:
        with self._monitor:
            self._check_open()
            self._activities.add(activity)

    async def close(self) -> None:
        with self._monitor:
            self.closed = True
            activities = list(self._activities)
        for activity in activities:
            activity._stop(ClosedError("the client is closed"))
        await self.runtime.close()
        for activity in activities:
            await activity.close()

    async def _choose(self, deadline: Deadline) -> str:
        # Asking first keeps a dead address from costing a call that cannot be sent twice.
        count, first = len(self._addresses), self._current
        for i in range(first, first + count) if self._in_doubt and count > 1 else ():
            if await self._serves(self._addresses[i % count], deadline):
                self._current, self._in_doubt = i % count, False
                break
        self._check_open()
        return self._addresses[self._current]

    async def _serves(self, address: str, deadline: Deadline) -> bool:
        try:
            health = await self.runtime.call(address, _HEALTH, empty_pb2.Empty(), deadline.cap(_PROBE_TIME))
        except Error as error:
            return not isinstance(error, UnavailableError | DeadlineError)
        return health.value == _SERVING

    def _judge(self, address: str, error: Error, deadline: Deadline) -> Error:
        if self.closed:
            return ClosedError("the client is closed")
        if error.code == "CANCELLED" and deadline.left() == 0:
            # The server resets a call at its deadline, and that may arrive before gRPC's own timer fires.
            error = DeadlineError("the timeout passed")
        if isinstance(error, UnavailableError | DeadlineError) and address == self._addresses[self._current]:
            self._in_doubt = True
            if isinstance(error, UnavailableError):
                self._current = (self._current + 1) % len(self._addresses)
        if isinstance(error, UnavailableError):
            error.message = f"{address}: {error.message}"
        return error

    def _check_open(self) -> None:
        if self.closed:
            raise ClosedError("the client is closed")


class _JudgedStream:
    def __init__(self, connection: Connection, address: str, stream: Stream[Any], deadline: Deadline) -> None:
        self._connection, self._address, self._stream, self._deadline = connection, address, stream, deadline

    async def receive(self) -> Any:
        try:
            return await self._stream.receive()
        except Error as error:
            raise self._connection._judge(self._address, error, self._deadline) from None

    def cancel(self) -> None:
        self._stream.cancel()


class Retries:
    """The tries of one call. Overload did nothing, so it is waited out for any call, until its deadline."""

    def __init__(self, connection: Connection, limit: float, deadline: Deadline, repeat: bool) -> None:
        self._connection, self._limit, self._deadline, self._repeat = connection, limit, deadline, repeat
        self._backoff = Backoff()
        self._tried_at = time.monotonic()
        self._outage_at: float | None = None

    async def pause_or_raise(self, error: Error) -> None:
        if not self._worth_another(error):
            raise error
        await self._connection.tell_of_retry(error)
        await self._connection.sleep(self._deadline.cap(self._backoff.next(error.retry_after)))
        self._deadline.check(error)
        self._tried_at = time.monotonic()

    def _worth_another(self, error: Error) -> bool:
        if is_overload(error):
            return self._limit > 0
        if not (self._repeat and isinstance(error, UnavailableError)):
            return False
        now = time.monotonic()
        # A call that waited for long was being served, so its failure begins a new outage.
        if self._outage_at is None or now - self._tried_at > max(self._limit, _DETECTION_TIME):
            self._outage_at = now
            self._backoff.reset()
        return now - self._outage_at < self._limit


async def receive(stream: Stream[Response]) -> Response:
    """Read a stream that has no end. The server never ends one without an error, but a proxy may."""
    message = await stream.receive()
    if message is None:
        raise UnavailableError("the stream ended")
    return message
