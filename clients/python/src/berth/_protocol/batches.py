"""Splits writes into calls that the server takes, and gathers their outcomes."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from berth._errors import BatchError, Error, ItemError
from berth._protocol.status import item_error

Item = TypeVar("Item", bound=Message)

MAX_ITEMS = 5000
MAX_REQUEST_BYTES = 16 << 20
# This leaves room in a request for the fields beside its items.
_BATCH_BYTES = MAX_REQUEST_BYTES - (4 << 10)
_FRAMING_BYTES = 8


def batches(items: Iterable[Item], max_bytes: int = _BATCH_BYTES) -> Iterator[list[Item]]:
    """Split items, in order, into runs that each fit one call. One that fits none gets a run of its own."""
    batch: list[Item] = []
    total = 0
    for item in items:
        size = item.ByteSize() + _FRAMING_BYTES
        if batch and (len(batch) == MAX_ITEMS or total + size > max_bytes):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


async def write(
    items: Iterable[Item],
    send: Callable[[list[Item]], Awaitable[Sequence[Any]]],
    value: Callable[[Any], Any] = lambda result: result,
) -> list[Any]:
    """Return the value of each item's result. Refusals stop nothing, and are raised together at the end."""
    outcomes: list[Any] = []
    try:
        for batch in batches(items):
            results = await send(batch)
            if len(results) != len(batch):
                raise Error(f"the server gave {len(results)} results for {len(batch)} items", code="INTERNAL")
            outcomes += (
                item_error(result.error, item, result) if result.HasField("error") else value(result)
                for item, result in zip(batch, results, strict=True)
            )
    except Error as error:
        error.results = outcomes
        raise
    for first in outcomes:
        if isinstance(first, ItemError):
            refusal = BatchError(first.message, code=first.code, reason=first.reason, field=first.field)
            refusal.item, refusal.result, refusal.results = first.item, first.result, outcomes
            raise refusal
    return outcomes
