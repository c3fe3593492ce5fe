"""The asyncio runtime."""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any, ClassVar, cast

import grpc
from google.protobuf.message import Message

from berth._channel import Channels, failure
from berth._errors import ClosedError, UnavailableError
from berth._protocol.runtime import Method, Response, T
from berth._protocol.timing import Deadline


class _Stream:
    def __init__(self, call: Any) -> None:
        self._call = call

    async def receive(self) -> Any:
        try:
            message = await _outcome(self._call, self._call.read())
        except grpc.RpcError as error:
            # grpc.aio puts this in place of the status when a write finds the stream ended.
            if error.code() == grpc.StatusCode.INTERNAL and "Internal error from Core" in (error.details() or ""):
                raise UnavailableError("the stream broke") from None
            raise failure(error) from None
        return None if message is grpc.aio.EOF else message

    def cancel(self) -> None:
        self._call.cancel()


async def _outcome(call: Any, answer: Awaitable[T]) -> T:
    """Await gRPC, whose CancelledError for a call that was closed would pass for the caller's own."""
    future = asyncio.ensure_future(answer)
    try:
        await asyncio.wait([future])
    except asyncio.CancelledError:
        future.add_done_callback(lambda done: done.cancelled() or done.exception())
        call.cancel()
        raise
    if future.cancelled():
        raise ClosedError("the call was closed")
    return future.result()


class _Outbox:
    def __init__(self) -> None:
        self._queue: asyncio.Queue[Message | None] = asyncio.Queue()

    def put(self, message: Message | None) -> None:
        self._queue.put_nowait(message)

    async def __aiter__(self) -> AsyncIterator[Message]:
        while (message := await self._queue.get()) is not None:
            yield message


class _Monitor:
    """Needs no lock, since nothing is awaited inside it."""

    def __init__(self) -> None:
        self._waiters: set[asyncio.Future[None]] = set()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        while self._waiters:
            self._waiters.pop().set_result(None)

    def read(self, look: Callable[[], T]) -> T:
        return look()

    async def wait(self, ready: Callable[[], T], timeout: float | None = None) -> T:
        deadline = Deadline(timeout)
        while not (value := ready()):
            self._waiters.add(waiter := asyncio.get_running_loop().create_future())
            try:
                await asyncio.wait([waiter], timeout=deadline.left())
            finally:
                self._waiters.discard(waiter)
            if deadline.left() == 0:
                return ready()
        return value


class _Task:
    # The tasks that the present one is, or was started by. It would wait on those for ever.
    _lineage: ClassVar = contextvars.ContextVar[tuple["_Task", ...]]("berth", default=())
    # The loop keeps only weak references.
    _running: ClassVar[set[asyncio.Task[None]]] = set()

    def __init__(self, work: Coroutine[Any, Any, None]) -> None:
        context = contextvars.copy_context()
        context.run(self._lineage.set, (*self._lineage.get(), self))
        self._task = context.run(asyncio.create_task, work)
        self._running.add(self._task)
        self._task.add_done_callback(self._running.discard)

    def cancel(self) -> None:
        if self not in self._lineage.get():
            self._task.cancel()

    async def join(self) -> None:
        if self not in self._lineage.get():
            await asyncio.wait([self._task])


class Tasks:
    outbox = _Outbox
    monitor = _Monitor
    spawn = _Task

    def __init__(self, channels: Channels) -> None:
        self._channels = channels

    async def call(self, address: str, method: Method[Response], request: object, timeout: float | None) -> Response:
        call = self._channels.start(address, method, request, timeout, streams=False)
        try:
            return cast(Response, await _outcome(call, call))
        except grpc.RpcError as error:
            raise failure(error) from None

    def open(self, address: str, method: Method[Any], request: object, timeout: float | None) -> _Stream:
        return _Stream(self._channels.start(address, method, request, timeout, streams=True))

    async def resolve(self, returned: T | Awaitable[T]) -> T:
        return cast(T, await returned) if inspect.isawaitable(returned) else returned

    async def close(self) -> None:
        for channel in self._channels.take_all():
            await channel.close()
