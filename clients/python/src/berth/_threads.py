"""The blocking runtime. Its coroutines block instead of suspending, and its tasks are threads."""

import inspect
import queue
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator, Iterator
from typing import Any, cast

import grpc
from google.protobuf.message import Message

from berth._channel import Channels, failure
from berth._protocol.runtime import Method, Response, T


def finish(work: Awaitable[T]) -> T:
    """Run a coroutine that awaits only this runtime."""
    try:
        next(work.__await__())
    except StopIteration as end:
        return cast(T, end.value)
    raise RuntimeError("a coroutine of the blocking client was suspended")


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(anext(items))
    except StopAsyncIteration:
        return
    finally:
        finish(items.aclose())


class _Stream:
    def __init__(self, call: Any) -> None:
        self._call = call

    async def receive(self) -> Any:
        try:
            return next(self._call, None)
        except grpc.RpcError as error:
            raise failure(error) from None

    def cancel(self) -> None:
        self._call.cancel()


class _Outbox:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Message | None] = queue.SimpleQueue()

    def put(self, message: Message | None) -> None:
        self._queue.put(message)

    def __iter__(self) -> Iterator[Message]:
        return self

    def __next__(self) -> Message:
        if (message := self._queue.get()) is None:
            raise StopIteration
        return message


class _Monitor:
    def __init__(self) -> None:
        self._condition = threading.Condition()

    def __enter__(self) -> None:
        self._condition.acquire()

    def __exit__(self, *exception: object) -> None:
        self._condition.notify_all()
        self._condition.release()

    def read(self, look: Callable[[], T]) -> T:
        with self._condition:
            return look()

    async def wait(self, ready: Callable[[], T], timeout: float | None = None) -> T:
        with self._condition:
            return self._condition.wait_for(ready, timeout)


class _Task:
    # The tasks that the present thread is, or was started by. It would wait on those for ever.
    _lineage = threading.local()

    def __init__(self, work: Coroutine[Any, Any, None]) -> None:
        lineage = (*getattr(self._lineage, "tasks", ()), self)

        def run() -> None:
            self._lineage.tasks = lineage
            finish(work)

        self._thread = threading.Thread(target=run, name="berth", daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """A thread cannot be interrupted. It ends when it next looks at its monitor."""

    async def join(self) -> None:
        if self not in getattr(self._lineage, "tasks", ()):
            self._thread.join()


class Threads:
    outbox = _Outbox
    monitor = _Monitor
    spawn = _Task

    def __init__(self, channels: Channels) -> None:
        self._channels = channels

    async def call(self, address: str, method: Method[Response], request: object, timeout: float | None) -> Response:
        try:
            return cast(Response, self._channels.start(address, method, request, timeout, streams=False))
        except grpc.RpcError as error:
            raise failure(error) from None

    def open(self, address: str, method: Method[Any], request: object, timeout: float | None) -> _Stream:
        return _Stream(self._channels.start(address, method, request, timeout, streams=True))

    async def resolve(self, returned: T | Awaitable[T]) -> T:
        if inspect.isawaitable(returned):
            raise TypeError("berth.Client cannot await a callback; give a plain function, or use berth.aio.Client")
        return returned

    async def close(self) -> None:
        for channel in self._channels.take_all():
            channel.close()
