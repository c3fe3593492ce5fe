"""A local copy of some placements."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from berth import pb
from berth._errors import ClosedError
from berth._protocol.activity import Activity
from berth._protocol.connection import Connection
from berth._protocol.runtime import T
from berth._protocol.timing import Deadline, Seconds
from berth._protocol.watch import Update, Watch

Key = tuple[str, str]


@dataclass(frozen=True)
class Change:
    """How one pod changed. A name that passes to another uid is two changes: one pod left, and another came.

    Attributes:
        before: None if the pod is new to the mirror.
        after: None if the pod has left it.
        removal: Why it left. Zero if it did not, or if that was only learnt from a snapshot.
        message: More about the removal, for people.
    """

    before: pb.Placement | None
    after: pb.Placement | None
    removal: pb.RemovalReason.ValueType = pb.REMOVAL_REASON_UNSPECIFIED
    message: str = ""

    @property
    def placement(self) -> pb.Placement:
        """The latest that is known: after, or else before."""
        placement = self.after or self.before
        assert placement is not None
        return placement


def apply(pods: dict[Key, pb.Placement], update: Update[pb.PlacementEvent]) -> list[Change]:
    """Bring pods up to date, and return what that changed."""
    changes = []
    if update.snapshot:
        kept = {(event.placement.namespace, event.placement.name) for event in update.events}
        changes = [Change(pods.pop(key), None) for key in list(pods) if key not in kept]
    for event in update.events:
        key = (event.placement.namespace, event.placement.name)
        before = pods.get(key)
        if event.removal:
            if before is not None:
                changes.append(Change(pods.pop(key), None, event.removal, event.message))
        elif before is None or before != event.placement:
            if before is not None and before.uid != event.placement.uid:
                changes.append(Change(before, None))
                before = None
            # A part of a message would keep all of the message in memory.
            pods[key] = after = pb.Placement()
            after.CopyFrom(event.placement)
            changes.append(Change(before, after))
    return changes


class Mirror(Activity):
    """Placements that a watch keeps current in the background. Iterating gives what changes() returns."""

    def __init__(
        self,
        connection: Connection,
        watch: Watch[pb.PlacementEvent],
        on_change: Callable[[list[Change]], object] | None,
    ) -> None:
        super().__init__(connection)
        self._watch, self._on_change = watch, on_change
        self._pods: dict[Key, pb.Placement] = {}
        self._unread: dict[tuple[str, str, str], Change] = {}
        self._cursor, self._revision = "", 0
        self._start(self._follow)

    @property
    def cursor(self) -> str:
        """The cursor of the latest update. Empty until the first snapshot."""
        return self._cursor

    @property
    def revision(self) -> int:
        """The revision that it reflects."""
        return self._revision

    def get(self, name: str, namespace: str = "default") -> pb.Placement | None:
        """Return a pod's placement, which must not be altered."""
        return self._read(lambda: self._pods.get((namespace or "default", name)))

    def placements(self) -> list[pb.Placement]:
        """Return all the placements, as of one revision. They must not be altered."""
        return self._read(lambda: list(self._pods.values()))

    async def synced(self, *, timeout: Seconds | None = None) -> None:
        """Wait for the first snapshot."""
        await self._until(lambda: self._cursor, Deadline(timeout), "the mirror had a snapshot")

    async def wait(self, condition: Callable[[], T | None], *, timeout: Seconds | None = None) -> T:
        """Return what condition gives, once that is true. It is called after each update, and must not block."""

        def met() -> tuple[T] | None:
            return (value,) if self._cursor and (value := condition()) else None

        found = await self._until(met, Deadline(timeout), "the mirror met the condition")
        assert found is not None
        return found[0]

    async def changes(self, *, timeout: Seconds | None = None) -> list[Change]:
        """Wait for changes, and return the net change of each pod since the last call."""
        await self._until(lambda: bool(self._unread), Deadline(timeout), "the mirror changed")
        with self._monitor:
            unread, self._unread = self._unread, {}
        return list(unread.values())

    async def __aenter__(self) -> Mirror:
        try:
            await self.synced()
        except BaseException:
            await self.close()
            raise
        return self

    def __aiter__(self) -> Mirror:
        return self

    async def __anext__(self) -> list[Change]:
        try:
            return await self.changes()
        except ClosedError as error:
            raise self._end_iteration(error) from None

    def _read(self, look: Callable[[], T]) -> T:
        # An agent that took "not yet known" for "nothing here" would stop all that it runs.
        if not self._cursor:
            self._check()
            raise RuntimeError("the mirror has no snapshot yet; enter it using `with`, or wait for synced()")
        return self._monitor.read(look)

    def _stop(self, error: Exception) -> None:
        super()._stop(error)
        self._watch._stop(error)

    async def _follow(self) -> None:
        async for update in self._watch:
            with self._monitor:
                changes = apply(self._pods, update)
                for change in changes:
                    self._note(change)
                self._cursor, self._revision = update.cursor, update.revision
            if changes and self._on_change:
                await self._tell(self._on_change, changes)

    def _note(self, change: Change) -> None:
        # One entry for a pod, and none for one that came and went, bounds what a slow reader leaves.
        key = (change.placement.namespace, change.placement.name, change.placement.uid)
        if earlier := self._unread.pop(key, None):
            change = replace(change, before=earlier.before)
        if change.before is not None or change.after is not None:
            self._unread[key] = change
