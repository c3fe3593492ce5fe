"""The blocking client. Each method is the protocol's own, with its signature and docstring, run to its end."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

import grpc

from berth import pb
from berth._channel import DEFAULT_ADDRESS, TLS, Channels
from berth._generated.blocking_stubs import Stubs
from berth._protocol import heartbeats, mirror, source, watch
from berth._protocol.activity import Activity
from berth._protocol.client import Operations
from berth._protocol.connection import Connection, OnRetry
from berth._protocol.mirror import Change
from berth._protocol.timing import Seconds, seconds
from berth._protocol.watch import Event, Update
from berth._threads import Threads, finish, iterate

if TYPE_CHECKING:
    from typing_extensions import Self

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")
Inner = TypeVar("Inner", bound=Activity)


def _adapt(method: Callable[Concatenate[Any, P], T], convert: Callable[[T], U]) -> Callable[Concatenate[Any, P], U]:
    @functools.wraps(method)
    def adapted(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        return convert(method(self._inner, *args, **kwargs))

    return adapted


def _blocking(method: Callable[Concatenate[Any, P], Awaitable[T]]) -> Callable[Concatenate[Any, P], T]:
    return _adapt(method, finish)


def _next(step: Awaitable[T]) -> T:
    try:
        return finish(step)
    except StopAsyncIteration:
        raise StopIteration from None


class _Activity(Generic[Inner]):
    def __init__(self, inner: Inner) -> None:
        self._inner = inner

    @property
    def error(self) -> Exception | None:
        """Why it has stopped for good, or None if it has not."""
        return self._inner.error

    def close(self) -> None:
        """Stop it, and wait until it has stopped. Any thread may."""
        finish(self._inner.close())

    def __enter__(self) -> Self:
        finish(self._inner.__aenter__())
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Watch(_Activity[watch.Watch[Event]]):
    """An iterator of updates, with no gap or repeat. It ends when it is closed, and raises if its client is."""

    @property
    def cursor(self) -> str:
        """The cursor of the latest update."""
        return self._inner.cursor

    def __iter__(self) -> Watch[Event]:
        return self

    def __next__(self) -> Update[Event]:
        return _next(anext(self._inner))


class Mirror(_Activity[mirror.Mirror]):
    """Placements that a thread keeps current. Iterating gives what changes() returns."""

    synced = _blocking(mirror.Mirror.synced)
    changes = _blocking(mirror.Mirror.changes)

    @property
    def cursor(self) -> str:
        """The cursor of the latest update. Empty until the first snapshot."""
        return self._inner.cursor

    @property
    def revision(self) -> int:
        """The revision that it reflects."""
        return self._inner.revision

    def get(self, name: str, namespace: str = "default") -> pb.Placement | None:
        """Return a pod's placement, which must not be altered."""
        return self._inner.get(name, namespace)

    def placements(self) -> list[pb.Placement]:
        """Return all the placements, as of one revision. They must not be altered."""
        return self._inner.placements()

    def wait(self, condition: Callable[[], T | None], *, timeout: Seconds | None = None) -> T:
        """Return what condition gives, once that is true. It is called after each update, and must not block."""
        return finish(self._inner.wait(condition, timeout=timeout))

    def __iter__(self) -> Mirror:
        return self

    def __next__(self) -> list[Change]:
        return _next(anext(self._inner))


class Source(_Activity[source.Source]):
    __doc__ = source.Source.__doc__

    send = _blocking(source.Source.send)
    register_nodes = _blocking(source.Source.register_nodes)
    remove_nodes = _blocking(source.Source.remove_nodes)
    submit = _blocking(source.Source.submit)
    report = _blocking(source.Source.report)
    confirm = _blocking(source.Source.confirm)
    reject = _blocking(source.Source.reject)
    stopped = _blocking(source.Source.stopped)
    refuse = _blocking(source.Source.refuse)
    resized = _blocking(source.Source.resized)
    release = _blocking(source.Source.release)
    flush = _blocking(source.Source.flush)
    synced = _blocking(source.Source.synced)
    join = _blocking(source.Source.join)


class Heartbeats(_Activity[heartbeats.Heartbeats]):
    """A thread that sends heartbeats. No failure ends it."""


class Client(Stubs):
    """A connection to one cluster, which threads may share. It connects on first use.

    Writes take one item or any number, and return one result for each. If the server refuses some, they
    raise BatchError. The attributes nodes, pods, placements, clusters, plans and sync have every call of the API.

    Args:
        addresses: HOST:PORT, or those of several replicas, in a list or with commas between.
        cluster: The cluster of every request that names none. Empty means "default".
        source: The source of every request that names none.
        token: A bearer token. It needs tls, unless every address is a loopback one.
        tls: Encrypts the connection.
        retry_time: How long a call is sent again while no server answers. Zero also stops waiting out overload.
        on_retry: Hears of each failure after which a call, a watch or a source tries again.
    """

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
        channels = Channels(grpc, addresses, token, tls)
        limit = seconds(retry_time, "retry_time")
        connection = Connection(Threads(channels), channels.addresses, cluster, source, limit, on_retry)
        super().__init__(connection)
        self._inner = Operations(connection)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    close = _blocking(Operations.close)
    register_nodes = _blocking(Operations.register_nodes)
    remove_nodes = _blocking(Operations.remove_nodes)
    place = _blocking(Operations.place)
    place_all = _blocking(Operations.place_all)
    place_group = _blocking(Operations.place_group)
    place_again = _blocking(Operations.place_again)
    submit = _blocking(Operations.submit)
    report = _blocking(Operations.report)
    confirm = _blocking(Operations.confirm)
    reject = _blocking(Operations.reject)
    stopped = _blocking(Operations.stopped)
    refuse = _blocking(Operations.refuse)
    resized = _blocking(Operations.resized)
    release = _blocking(Operations.release)
    heartbeat = _blocking(Operations.heartbeat)
    get_pod = _blocking(Operations.get_pod)
    get_node = _blocking(Operations.get_node)
    explain = _blocking(Operations.explain)
    explain_group = _blocking(Operations.explain_group)
    set_queues = _blocking(Operations.set_queues)
    remove_queues = _blocking(Operations.remove_queues)
    resync = _blocking(Operations.resync)
    resync_nodes = _blocking(Operations.resync_nodes)
    list_pods = _adapt(Operations.list_pods, iterate)
    list_nodes = _adapt(Operations.list_nodes, iterate)
    list_groups = _adapt(Operations.list_groups, iterate)
    list_queues = _adapt(Operations.list_queues, iterate)
    watch = _adapt(Operations.watch, Watch[pb.PlacementEvent])
    watch_nodes = _adapt(Operations.watch_nodes, Watch[pb.NodeEvent])
    mirror = _adapt(Operations.mirror, Mirror)
    source = _adapt(Operations.source, Source)
    heartbeats = _adapt(Operations.heartbeats, Heartbeats)
