"""A source's changes that are not yet known to be durable."""

from collections import deque

from berth import pb
from berth._errors import Error, ItemError
from berth._protocol.batches import batches
from berth._protocol.status import item_error


class Backlog:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unsent: deque[pb.StateItem] = deque()
        self._flights: dict[int, list[pb.StateItem]] = {}  # by sequence, oldest first
        # Both count from the first change that it was ever given.
        self.added = 0
        self.acknowledged = 0

    def room(self) -> int:
        return self._limit - (self.added - self.acknowledged)

    def add(self, items: list[pb.StateItem]) -> None:
        self._unsent += items
        self.added += len(items)

    def unsent(self) -> int:
        return len(self._unsent)

    def launch(self, sequence: int) -> list[pb.StateItem]:
        """Return the oldest unsent changes, as the message of this sequence."""
        batch = next(batches(self._unsent))
        for _ in batch:
            self._unsent.popleft()
        self._flights[sequence] = batch
        return batch

    def refusals(self, answer: pb.StreamStateResponse) -> list[ItemError]:
        errors = []
        for failure in answer.failures:
            items = self._flights.get(failure.sequence, [])
            if not 0 <= failure.index < len(items):
                raise Error(f"the server refused item {failure.index} of a message of {len(items)}", code="INTERNAL")
            errors.append(item_error(failure.error, items[failure.index]))
        return errors

    def acknowledge(self, sequence: int) -> None:
        for landed in [flight for flight in self._flights if flight <= sequence]:
            self.acknowledged += len(self._flights.pop(landed))

    def rewind(self) -> None:
        """Make unsent again what a broken stream left in doubt."""
        while self._flights:
            self._unsent.extendleft(reversed(self._flights.popitem()[1]))
