"""Registers nodes, and keeps saying that they are alive."""

from collections.abc import Awaitable, Callable, Sequence

from berth import pb
from berth._errors import BatchError, ClosedError, ItemError
from berth._generated import methods
from berth._protocol.activity import Activity
from berth._protocol.batches import write
from berth._protocol.connection import Connection, log
from berth._protocol.timing import Backoff, Deadline
from berth._values import NamedNode, Some, listed, node_ref

Beating = Some[NamedNode | pb.NodeHeartbeat]
BeatingNow = Callable[[], Beating | Awaitable[Beating]]

# However short the interval, a heartbeat gets this long to arrive.
_LEAST_TIMEOUT = 5.0


def _heartbeats(nodes: Beating) -> list[pb.NodeHeartbeat]:
    given: list[NamedNode | pb.NodeHeartbeat] = listed(nodes)
    return [one if isinstance(one, pb.NodeHeartbeat) else pb.NodeHeartbeat(node=node_ref(one)) for one in given]


def _check_heartbeats(nodes: list[NamedNode | pb.NodeHeartbeat]) -> None:
    for node, heartbeat in zip(nodes, _heartbeats(nodes), strict=True):
        if isinstance(node, pb.NodeSpec) and not node.heartbeats:
            raise ValueError(f"node {heartbeat.node.name!r}: heartbeats: is not set; register it with heartbeats=True")


async def register(connection: Connection, nodes: list[pb.NodeSpec], deadline: Deadline) -> list[pb.NodeResult]:
    async def send(batch: list[pb.NodeSpec]) -> Sequence[pb.NodeResult]:
        request = pb.RegisterNodesRequest(nodes=batch)
        return (await connection.call(methods.REGISTER_NODES, request, deadline, repeat=True)).results

    return await write(nodes, send)


async def beat(connection: Connection, nodes: Beating, deadline: Deadline) -> list[pb.HeartbeatResult]:
    async def send(batch: list[pb.NodeHeartbeat]) -> Sequence[pb.HeartbeatResult]:
        request = pb.HeartbeatRequest(heartbeats=batch)
        return (await connection.call(methods.HEARTBEAT, request, deadline, repeat=False)).results

    return await write(_heartbeats(nodes), send)


class Heartbeats(Activity):
    """A background loop of heartbeats. No failure ends it."""

    def __init__(
        self,
        connection: Connection,
        nodes: Beating | BeatingNow,
        interval: float,
        on_error: Callable[[Exception], object] | None,
    ) -> None:
        if interval <= 0:
            raise ValueError("interval: is zero; give the time between heartbeats")
        fixed: list[NamedNode | pb.NodeHeartbeat] = [] if callable(nodes) else listed(nodes)
        _check_heartbeats(fixed)
        super().__init__(connection)
        self._nodes: BeatingNow = nodes if callable(nodes) else lambda: fixed
        self._interval = interval
        self._on_error = on_error or (lambda error: log.warning("a heartbeat failed: %r", error))
        self._start(self._loop)

    async def _loop(self) -> None:
        backoff = Backoff(longest=self._interval)
        while True:
            due = Deadline(self._interval)
            try:
                await self._beat(listed(await self._runtime.resolve(self._nodes())))
                backoff.reset()
            except ClosedError:
                raise
            except Exception as error:
                await self._tell(self._on_error, error)
                due = Deadline(backoff.next())
            await self._sleep(due.cap(self._interval))

    async def _beat(self, nodes: list[NamedNode | pb.NodeHeartbeat]) -> None:
        timeout = max(self._interval, _LEAST_TIMEOUT)
        unknown = []
        for i, error in (await _refusals(beat(self._connection, nodes, Deadline(timeout)))).items():
            if error.reason == "NODE_NOT_FOUND" and isinstance(node := nodes[i], pb.NodeSpec):
                unknown.append(node)
            else:
                await self._tell(self._on_error, error)
        for error in (await _refusals(register(self._connection, unknown, Deadline(timeout)))).values():
            await self._tell(self._on_error, error)


async def _refusals(writing: Awaitable[object]) -> dict[int, ItemError]:
    try:
        await writing
    except BatchError as refusal:
        return refusal.errors
    return {}
