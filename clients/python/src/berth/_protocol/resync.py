"""The state stream, and resyncs that are made once."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from berth import pb
from berth._errors import Error
from berth._generated import methods
from berth._protocol.batches import batches
from berth._protocol.connection import Connection, receive
from berth._protocol.runtime import Outbox, Stream
from berth._protocol.status import item_error
from berth._protocol.timing import Deadline
from berth._values import specs

Listed = pb.Listing | Iterable[pb.NodeSpec | pb.PodSpec]
Lister = Callable[[], Listed | Awaitable[Listed]]
PodLister = Callable[[], Iterable[pb.PodSpec] | Awaitable[Iterable[pb.PodSpec]]]

# Small, so that the server reads one chunk while the client encodes the next.
_CHUNK_BYTES = 256 << 10


def chunks(listed: Listed) -> list[pb.Listing]:
    """Copy a listing into messages of a size to send."""
    objects = [*listed.nodes, *listed.pods] if isinstance(listed, pb.Listing) else list(listed)
    nodes = [one for one in objects if isinstance(one, pb.NodeSpec)]
    pods = [one for one in objects if isinstance(one, pb.PodSpec)]
    if len(nodes) + len(pods) < len(objects):
        raise TypeError("the listing has something that is neither a NodeSpec nor a PodSpec; list only those")
    return [
        *(pb.Listing(nodes=batch) for batch in batches(nodes, _CHUNK_BYTES)),
        *(pb.Listing(pods=batch) for batch in batches(pods, _CHUNK_BYTES)),
    ]


class StateStream:
    """A call of StreamState that numbers its messages."""

    def __init__(self, outbox: Outbox, responses: Stream[pb.StreamStateResponse]) -> None:
        self._outbox, self._responses = outbox, responses
        self.sequence = 0  # of the next message

    @classmethod
    async def open(cls, connection: Connection, opening: pb.OpenStream, deadline: Deadline) -> "StateStream":
        outbox = connection.runtime.outbox()
        stream = cls(outbox, await connection.open(methods.STREAM_STATE, outbox, deadline))
        stream.send(open=connection.fill(opening))
        return stream

    def send(self, **message: Any) -> None:
        self._outbox.put(pb.StreamStateRequest(sequence=self.sequence, **message))
        self.sequence += 1

    def send_listing(self, options: pb.ResyncOptions, listing: list[pb.Listing]) -> None:
        self.send(resync_begin=options)
        for chunk in listing:
            self.send(resync_chunk=chunk)
        self.send(resync_commit=pb.ResyncCommit())

    async def receive(self) -> pb.StreamStateResponse:
        return await receive(self._responses)

    def cancel(self) -> None:
        self._responses.cancel()
        self._outbox.put(None)


async def resync(
    connection: Connection, source: str, lister: Lister, options: pb.ResyncOptions, deadline: Deadline
) -> pb.ResyncResult:
    async def attempt() -> pb.ResyncResult:
        stream = await StateStream.open(connection, pb.OpenStream(source=source, read_only=options.dry_run), deadline)
        try:
            options.since_revision = (await stream.receive()).revision
            stream.send_listing(options, chunks(await connection.runtime.resolve(lister())))
            while not (answer := await stream.receive()).HasField("resync"):
                pass
            return answer.resync
        finally:
            stream.cancel()

    retries = connection.retries(deadline, repeat=True)
    while True:
        try:
            result = await attempt()
        except Error as error:
            await retries.pause_or_raise(error)
        else:
            return _accepted(result)


async def resync_nodes(
    connection: Connection, nodes: list[str], lister: PodLister, options: pb.ResyncOptions, deadline: Deadline
) -> pb.ResyncResult:
    cluster = await connection.call(methods.GET_CLUSTER, pb.GetClusterRequest(), deadline, repeat=True)
    options.since_revision = cluster.revision
    pods = specs(list(await connection.runtime.resolve(lister())), pb.PodSpec)
    request = connection.fill(pb.ResyncNodesRequest(nodes=nodes, pods=pods, options=options))
    # Without one, an agent's sketches would replace the specs of all the pods that have no source either.
    request.source = request.source or "agents"
    return _accepted((await connection.call(methods.RESYNC_NODES, request, deadline, repeat=True)).result)


def _accepted(result: pb.ResyncResult) -> pb.ResyncResult:
    if result.HasField("error"):
        raise item_error(result.error, result=result)
    return result
