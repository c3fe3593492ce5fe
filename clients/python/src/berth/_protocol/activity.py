"""The life of what outlasts a call: a watch, a mirror, a source or a heartbeat loop."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from berth._errors import ClosedError, DeadlineError
from berth._protocol.connection import Connection, log
from berth._protocol.runtime import Stream, T, Task
from berth._protocol.timing import Deadline

if TYPE_CHECKING:
    from typing_extensions import Self


class Activity:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._runtime = connection.runtime
        self._monitor = connection.runtime.monitor()
        self._error: Exception | None = None
        self._stream: Stream[Any] | None = None
        self._task: Task | None = None
        self._closing = ClosedError(f"the {type(self).__name__.lower()} is closed")
        connection.adopt(self)

    @property
    def error(self) -> Exception | None:
        """Why it has stopped for good, or None if it has not."""
        return self._error

    async def close(self) -> None:
        """Stop it, and wait until it has stopped."""
        self._stop(self._closing)
        if self._task:
            await self._task.join()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _stop(self, error: Exception) -> None:
        with self._monitor:
            self._error = self._error or error
        self._hold(None)
        if self._task:
            self._task.cancel()

    def _end_iteration(self, error: ClosedError) -> Exception:
        """Closing it ends a loop over it. Closing its client must not pass for that."""
        return StopAsyncIteration() if self._error is self._closing else error

    def _check(self) -> None:
        if self._error:
            raise self._error.with_traceback(None)

    def _hold(self, stream: Stream[Any] | None) -> None:
        """Make this the stream that stopping cancels, and cancel the one before."""
        with self._monitor:
            if self._stream:
                self._stream.cancel()
            self._stream = stream
            if stream and self._error:
                stream.cancel()

    def _start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def until_stopped() -> None:
            try:
                await work()
            except Exception as error:
                if not self._error and not isinstance(error, ClosedError):
                    log.error("the %s has stopped: %r", type(self).__name__.lower(), error)
                self._stop(error)

        self._task = self._runtime.spawn(until_stopped())

    async def _sleep(self, pause: float) -> None:
        await self._monitor.wait(lambda: self._error, pause)
        self._check()

    async def _until(self, ready: Callable[[], T], deadline: Deadline, awaited: str) -> T:
        outcome = await self._monitor.wait(lambda: self._error or ready(), deadline.left())
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)
        if not outcome:
            raise DeadlineError(f"the timeout passed before {awaited}")
        return outcome

    async def _tell(self, callback: Callable[..., object], *news: object) -> None:
        try:
            await self._runtime.resolve(callback(*news))
        except Exception:
            log.exception("a callback of the %s failed", type(self).__name__.lower())
