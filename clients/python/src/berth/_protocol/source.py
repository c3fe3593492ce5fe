"""Keeps the cluster in step with one source's state.

A listing must never undo a change. So a resync first has all earlier changes acknowledged, and keeps later
ones back until its commit. Leaving those to since_revision would not do: a change that finds nothing to
alter, as when berth has drifted, leaves no revision for the server to go by.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from berth import pb
from berth._errors import ClosedError, Error, ItemError
from berth._protocol.activity import Activity
from berth._protocol.backlog import Backlog
from berth._protocol.batches import MAX_REQUEST_BYTES
from berth._protocol.connection import Connection, log
from berth._protocol.resync import Lister, StateStream, chunks
from berth._protocol.runtime import T, Task
from berth._protocol.status import is_break, item_error
from berth._protocol.timing import Backoff, Deadline, Seconds
from berth._values import Cause, NamedNode, NamedPod, Some, node_removals, pod_releases, rejection, reports, specs

OnResync = Callable[[pb.ResyncResult | None, Exception | None], object]
OnFailure = Callable[[ItemError], object]

# Beyond any valid item. It keeps a wrong one from ending the stream.
_MAX_ITEM_BYTES = MAX_REQUEST_BYTES // 2
_LEAST_PATIENCE = 1.0
# After any other refusal the listing itself was at fault, and would be the same if taken again at once.
_PASSING_REFUSALS = ("REVISION_TOO_OLD", "LIMIT_REACHED")


@dataclass(frozen=True)
class SourceConfig:
    name: str
    lister: Lister
    interval: Seconds | None
    ignore_placements: bool
    max_unacknowledged: int
    on_resync: OnResync | None
    on_failure: OnFailure | None


@dataclass
class _Link:
    """A source's life on one stream."""

    stream: StateStream
    answer: pb.StreamStateResponse
    broken: Exception | None = None


class Source(Activity):
    """Streams changes in order, sends again those that a break left in doubt, and resyncs after every connect.

    Its writes return once the changes are queued, and wait only while too many are unacknowledged. A change
    may be applied twice, so name pods and nodes with their uids; a source makes none.
    """

    def __init__(self, connection: Connection, config: SourceConfig) -> None:
        if not callable(config.lister):
            raise TypeError("list: is not a function; give one that lists the source's state")
        if config.max_unacknowledged < 1:
            raise ValueError("max_unacknowledged: leaves room for no change; give 1 or more")
        if config.interval is not None and not Deadline(config.interval).cap(1):
            raise ValueError("interval: is zero; give None to resync only on connecting")
        super().__init__(connection)
        self._config = config
        self._backlog = Backlog(config.max_unacknowledged)
        self._held_up = 0  # callers that wait for an acknowledgement
        self._reconnects = Backoff()
        self._patience = _LEAST_PATIENCE
        self._listing = False
        self._lister: Task | None = None
        self._synced = False
        self._start(self._run)

    async def send(self, items: Some[pb.StateItem], *, timeout: Seconds | None = None) -> None:
        """Queue any changes, which must not be altered afterwards. After a timeout, the first may be queued."""
        deadline, unqueued = Deadline(timeout), specs(items, pb.StateItem)
        for i, item in enumerate(unqueued):
            if (size := item.ByteSize()) > _MAX_ITEM_BYTES:
                raise ValueError(f"change {i} takes {size} bytes, so none was sent; shorten it to {_MAX_ITEM_BYTES}")
        while True:
            with self._monitor:
                self._check()
                room = self._backlog.room()
                self._backlog.add(unqueued[:room])
            if not (unqueued := unqueued[room:]):
                return
            await self._hold_up(self._backlog.room, deadline, "there was room for the changes")

    async def register_nodes(self, nodes: Some[pb.NodeSpec], *, timeout: Seconds | None = None) -> None:
        """Send nodes that are new, or have changed."""
        await self.send([pb.StateItem(register_node=node) for node in specs(nodes, pb.NodeSpec)], timeout=timeout)

    async def remove_nodes(self, nodes: Some[NamedNode], *, timeout: Seconds | None = None) -> None:
        """Send that nodes are gone."""
        await self.send([pb.StateItem(remove_node=removal) for removal in node_removals(nodes)], timeout=timeout)

    async def submit(self, pods: Some[pb.PodSpec], *, timeout: Seconds | None = None) -> None:
        """Send new pods."""
        await self.send([pb.StateItem(submit_pod=pod) for pod in specs(pods, pb.PodSpec)], timeout=timeout)

    async def report(self, reports: Some[pb.PodReport], *, timeout: Seconds | None = None) -> None:
        """Send what became of assignments."""
        await self.send([pb.StateItem(report_pod=report) for report in specs(reports, pb.PodReport)], timeout=timeout)

    async def confirm(
        self, placements: Some[pb.Placement], *, ready: bool = True, timeout: Seconds | None = None
    ) -> None:
        """Send that pods run."""
        await self.report(reports(placements, pb.OUTCOME_RUNNING, not_ready=not ready), timeout=timeout)

    async def reject(
        self,
        placements: Some[pb.Placement],
        message: str = "",
        *,
        cause: Cause = "node_busy",
        timeout: Seconds | None = None,
    ) -> None:
        """Send that pods could not be started."""
        why = rejection(message, cause)
        await self.report(reports(placements, pb.OUTCOME_REJECTED, rejection=why), timeout=timeout)

    async def stopped(self, placements: Some[pb.Placement], *, timeout: Seconds | None = None) -> None:
        """Send that pods have stopped, and must run again."""
        await self.report(reports(placements, pb.OUTCOME_STOPPED), timeout=timeout)

    async def refuse(self, placements: Some[pb.Placement], *, timeout: Seconds | None = None) -> None:
        """Send that pods will not be stopped as their evictions ask."""
        await self.report(reports(placements, pb.OUTCOME_REFUSED), timeout=timeout)

    async def resized(self, placements: Some[pb.Placement], *, timeout: Seconds | None = None) -> None:
        """Send that pods have the sizes that their resizes ask for."""
        await self.report(reports(placements, pb.OUTCOME_RESIZED), timeout=timeout)

    async def release(self, pods: Some[NamedPod], *, timeout: Seconds | None = None) -> None:
        """Send that pods are gone."""
        await self.send([pb.StateItem(release_pod=release) for release in pod_releases(pods)], timeout=timeout)

    async def flush(self, *, timeout: Seconds | None = None) -> None:
        """Wait until every change that was queued before is durable, or has been given to on_failure."""
        added = self._backlog.added
        await self._hold_up(lambda: self._backlog.acknowledged >= added, Deadline(timeout), "the changes were durable")

    async def synced(self, *, timeout: Seconds | None = None) -> None:
        """Wait until a resync has succeeded."""
        await self._until(lambda: self._synced, Deadline(timeout), "a resync succeeded")

    async def join(self, *, timeout: Seconds | None = None) -> None:
        """Wait until it has stopped for good, and raise the cause unless it was closed."""
        with suppress(ClosedError):
            await self._until(lambda: False, Deadline(timeout), "the source stopped")

    async def _hold_up(self, ready: Callable[[], object], deadline: Deadline, awaited: str) -> None:
        with self._monitor:
            self._held_up += 1
        try:
            await self._until(ready, deadline, awaited)
        finally:
            with self._monitor:
                self._held_up -= 1

    def _stop(self, error: Exception) -> None:
        super()._stop(error)
        if self._lister:
            self._lister.cancel()

    async def _run(self) -> None:
        while True:
            try:
                await self._connect()
            except Error as error:
                if not is_break(error):
                    raise
                with self._monitor:
                    self._backlog.rewind()
                await self._connection.tell_of_retry(error)
                await self._sleep(self._reconnects.next(error.retry_after))

    async def _connect(self) -> None:
        stream = await StateStream.open(self._connection, pb.OpenStream(source=self._config.name), Deadline(None))
        self._hold(stream)
        receiver = None
        try:
            link = _Link(stream, await stream.receive())
            receiver = self._runtime.spawn(self._receive(link))
            await self._send(link)
        finally:
            self._hold(None)
            if receiver:
                await receiver.join()

    async def _receive(self, link: _Link) -> None:
        try:
            while True:
                answer = await link.stream.receive()
                with self._monitor:
                    refusals = self._backlog.refusals(answer)
                for refusal in refusals:
                    await self._tell(self._config.on_failure or _log_failure, refusal)
                with self._monitor:
                    self._backlog.acknowledge(answer.sequence)
                    link.answer = answer
        except Exception as error:
            with self._monitor:
                link.broken = error

    async def _while_linked(self, link: _Link, ready: Callable[[], T], timeout: float | None = None) -> None:
        await self._monitor.wait(lambda: self._error or link.broken or ready(), timeout)
        self._check()
        if link.broken:
            raise link.broken

    async def _send(self, link: _Link) -> None:
        due, delays = Deadline(0), Backoff(0.25, 60)
        while True:
            self._send_changes(link)
            if self._listing:
                await self._while_linked(link, lambda: self._backlog.unsent() or not self._listing)
            elif due.left() != 0:
                await self._while_linked(link, self._backlog.unsent, due.left())
            elif await self._resync(link):
                delays.reset()
                due = Deadline(self._config.interval)
            else:
                due = Deadline(delays.next())

    def _send_changes(self, link: _Link) -> None:
        with self._monitor:
            while self._backlog.unsent():
                link.stream.send(items=pb.StateItems(items=self._backlog.launch(link.stream.sequence)))

    async def _answer(self, link: _Link) -> pb.StreamStateResponse:
        """Wait for the acknowledgement of all that has been sent."""
        await self._while_linked(link, lambda: link.answer.sequence == link.stream.sequence - 1)
        return link.answer

    async def _resync(self, link: _Link) -> bool:
        """Return whether the next can wait for the interval."""
        on_resync = self._config.on_resync or _log_resync
        link.stream.send(items=pb.StateItems())
        revision = (await self._answer(link)).revision
        listing = await self._take_listing(link)
        if isinstance(listing, Exception):
            await self._tell(on_resync, None, listing)
            return False
        options = pb.ResyncOptions(since_revision=revision, ignore_placements=self._config.ignore_placements)
        link.stream.send_listing(options, listing)
        result = (await self._answer(link)).resync
        self._reconnects.reset()
        refusal = item_error(result.error, result=result) if result.HasField("error") else None
        await self._tell(on_resync, result, refusal)
        with self._monitor:
            self._synced = self._synced or refusal is None
        return refusal is None or refusal.reason not in _PASSING_REFUSALS

    async def _take_listing(self, link: _Link) -> list[pb.Listing] | Exception:
        """Call the user's function, unless it holds callers up for too long.

        It may be waiting for a lock that one of them holds. The next call gets twice as long, so that one
        which is merely slow succeeds in the end.
        """
        outcome: list[pb.Listing] | Exception = Error(
            "the listing was given up, as changes were waiting behind it; it will be taken again", code="ABORTED"
        )

        async def take() -> None:
            nonlocal outcome
            try:
                outcome = chunks(await self._runtime.resolve(self._config.lister()))
            except Exception as error:
                outcome = error
            finally:
                with self._monitor:
                    self._listing = False

        began, self._listing = time.monotonic(), True
        self._lister = self._runtime.spawn(take())
        while True:
            await self._while_linked(link, lambda: not self._listing, self._patience)
            if not self._listing or self._held_up:
                self._patience = max(_LEAST_PATIENCE, 2 * (time.monotonic() - began))
                return outcome


def _log_failure(error: ItemError) -> None:
    log.warning("the server refused a source's change: %r", error)


def _log_resync(_: pb.ResyncResult | None, error: Exception | None) -> None:
    if error:
        log.warning("a resync failed: %r", error)
