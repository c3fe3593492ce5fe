"""Splits writes into calls that the server takes, and gathers their outcomes."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from berth import pb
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


def fit(pods: Sequence[pb.PodSpec]) -> bool:
    """Whether one call can carry all the pods."""
    return len(pods) <= MAX_ITEMS and sum(map(_pod_bytes, pods)) <= _BATCH_BYTES


def pod_batches(pods: Sequence[pb.PodSpec]) -> Iterator[list[int]]:
    """Yield the indexes of each call's pods. A group travels with its first member, if one call can carry it."""
    parties: dict[object, list[int]] = {}
    for i, pod in enumerate(pods):
        parties.setdefault((pod.namespace or "default", pod.group.name) if pod.HasField("group") else i, []).append(i)
    sizes = [_pod_bytes(pod) for pod in pods]
    batch: list[int] = []
    total = 0
    for party in parties.values():
        # A party begins a new call unless all of it fits this one. One that fits no call goes on into the next.
        count, size = len(party), sum(sizes[i] for i in party)
        for i in party:
            if batch and (len(batch) + count > MAX_ITEMS or total + max(size, sizes[i]) > _BATCH_BYTES):
                yield sorted(batch)
                batch, total = [], 0
            batch.append(i)
            count, size, total = 1, 0, total + sizes[i]
    if batch:
        yield sorted(batch)


def _pod_bytes(pod: pb.PodSpec) -> int:
    return pod.ByteSize() + 2 * _FRAMING_BYTES  # PlacePods wraps each pod once more


def _runs(items: list[Item]) -> Iterator[range]:
    end = 0
    for batch in batches(items):
        yield range(end, end := end + len(batch))


async def write(
    items: list[Item],
    send: Callable[[list[Item]], Awaitable[Sequence[Any]]],
    value: Callable[[Any], Any] = lambda result: result,
    calls: Iterable[Sequence[int]] | None = None,
) -> list[Any]:
    """Return the value of each item's result. Refusals stop nothing, and are raised together at the end.

    calls has the indexes of each call's items, ascending. By default they go in order.
    """
    outcomes: list[Any] = []
    try:
        for indexes in calls or _runs(items):
            batch = [items[i] for i in indexes]
            results = await send(batch)
            if len(results) != len(batch):
                raise Error(f"the server gave {len(results)} results for {len(batch)} items", code="INTERNAL")
            outcomes += [None] * (indexes[-1] + 1 - len(outcomes))
            for i, result in zip(indexes, results, strict=True):
                outcomes[i] = item_error(result.error, items[i], result) if result.HasField("error") else value(result)
    except Error as error:
        error.results = outcomes
        raise
    for first in outcomes:
        if isinstance(first, ItemError):
            refusal = BatchError(first.message, code=first.code, reason=first.reason, field=first.field)
            refusal.item, refusal.result, refusal.results = first.item, first.result, outcomes
            raise refusal
    return outcomes
