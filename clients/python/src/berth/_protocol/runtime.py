"""All that the protocol needs from the world."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from google.protobuf.message import Message

T = TypeVar("T")
Response = TypeVar("Response", bound=Message)
Received = TypeVar("Received", bound=Message, covariant=True)


@dataclass(frozen=True)
class Method(Generic[Response]):
    path: str
    response: type[Response]
    streams_requests: bool
    read_only: bool


class Stream(Protocol[Received]):
    async def receive(self) -> Received | None:
        """Return the next message, or None at a clean end. Any other end raises an Error."""

    def cancel(self) -> None: ...


class Outbox(Protocol):
    """The requests of a stream. Putting never waits, so the sender must bound them."""

    def put(self, message: Message | None) -> None:
        """Send a message. None is the end."""


class Monitor(Protocol):
    """Guards shared state. Change it inside `with`, which wakes those who wait, and never await there."""

    def __enter__(self) -> None: ...

    def __exit__(self, *exception: object) -> None: ...

    def read(self, look: Callable[[], T]) -> T:
        """Return what look gives while nothing changes, and wake nobody."""

    async def wait(self, ready: Callable[[], T], timeout: float | None = None) -> T:
        """Return what ready gives, once that is true or the time is up."""


class Task(Protocol):
    def cancel(self) -> None:
        """Interrupt it, if the runtime can."""

    async def join(self) -> None:
        """Wait for its end, unless it is the caller."""


class Runtime(Protocol):
    async def call(self, address: str, method: Method[Response], request: object, timeout: float | None) -> Response:
        """Make one attempt. A failure raises an Error."""

    def open(
        self, address: str, method: Method[Response], request: object, timeout: float | None
    ) -> Stream[Response]: ...

    def outbox(self) -> Outbox: ...

    def monitor(self) -> Monitor: ...

    def spawn(self, work: Coroutine[Any, Any, None]) -> Task: ...

    async def resolve(self, returned: T | Awaitable[T]) -> T:
        """Return the value of what a user's function returned."""

    async def close(self) -> None: ...
