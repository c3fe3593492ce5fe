"""Brings pods into the cluster. Each new one gets a uid, which makes its call safe to repeat."""

import os
from collections.abc import Callable, Sequence

from berth import pb
from berth._errors import BatchError, Error, NoNodeFitsError
from berth._generated import methods
from berth._protocol.batches import MAX_ITEMS, MAX_REQUEST_BYTES, fit, pod_batches, write
from berth._protocol.connection import Connection
from berth._protocol.timing import Deadline, Seconds
from berth._values import T, duration, pod_ref, pod_releases

# Bounds the release after a failed place, which outlives the caller's timeout.
_ABANDON_TIME = 5.0
_NOT_RELEASED = "; the pods could not be released either, and may hold room until they are"
# With these the server turned a call down before it looked at any pod.
_REFUSED_WHOLE = ("INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED", "PERMISSION_DENIED")


async def submit(connection: Connection, pods: list[pb.PodSpec], deadline: Deadline) -> list[pb.PodResult]:
    async def send(batch: list[pb.PodSpec]) -> Sequence[pb.PodResult]:
        response = await connection.call(methods.SUBMIT_PODS, pb.SubmitPodsRequest(pods=batch), deadline, repeat=True)
        await _complete(connection, batch, response.results, deadline)
        return response.results

    identified = [_with_uid(pod) for pod in pods]
    return await write(identified, send, calls=pod_batches(identified))


async def place(
    connection: Connection, items: list[pb.PodToPlace], wait: Seconds, deadline: Deadline
) -> list[pb.Placement]:
    """Place items, which it may alter."""
    return await _place(connection, items, _identify(items), wait, deadline, lambda result: result.placement)


async def place_group(
    connection: Connection, group: pb.GroupSpec, pods: list[pb.PodSpec], wait: Seconds, deadline: Deadline
) -> list[pb.Placement]:
    items = [pb.PodToPlace(pod=pod) for pod in pods]
    for item in items:
        item.pod.group.CopyFrom(group)
    made = _identify(items)
    _check_members(group.name, [item.pod for item in items])
    try:
        return [result.placement for result in await _place(connection, items, made, wait, deadline, lambda r: r)]
    except BatchError as refusal:
        refusals = refusal.errors.values()
        placed = [result for result in refusal.results if isinstance(result, pb.PodResult)]
    # A member that is at fault explains why the others found no room.
    faults = [error for error in refusals if not isinstance(error, NoNodeFitsError)]
    if not faults and len(placed) >= group.min_size:
        return [result.placement for result in placed]
    added = {result.placement.uid for result in placed if result.created or result.placement.uid in made}
    cause = [*faults, *refusals][0]
    if failure := await _abandon(connection, items, added):
        cause.message += f"{_NOT_RELEASED}: {failure}"
    raise cause


def _check_members(name: str, pods: list[pb.PodSpec]) -> None:
    if not pods:
        fault = "has no members; give at least one pod"
    elif len({pod.namespace or "default" for pod in pods}) > 1:
        fault = "has members in several namespaces; give them all the same"
    elif not fit(pods):
        limits = f"{MAX_ITEMS} pods and {MAX_REQUEST_BYTES >> 20} MiB"
        fault = f"is too large for one call, which takes {limits}; submit its members and watch them instead"
    else:
        return
    raise Error(f"group {name!r} {fault}", code="INVALID_ARGUMENT", reason="INVALID_FIELD", field="pods")


def _identify(items: list[pb.PodToPlace]) -> set[str]:
    """Give a uid to each pod that has none, and return those."""
    made = set()
    for item in items:
        if not item.pod.uid:
            item.pod.uid = _new_uid()
            made.add(item.pod.uid)
    return made


async def _place(
    connection: Connection,
    items: list[pb.PodToPlace],
    made: set[str],
    wait: Seconds,
    deadline: Deadline,
    value: Callable[[pb.PodResult], T],
) -> list[T]:
    wait = duration(wait, "wait").ToNanoseconds() / 1e9
    waiting = Deadline(wait)

    async def attempts(batch: list[pb.PodToPlace]) -> Sequence[pb.PodResult]:
        request = connection.fill(pb.PlacePodsRequest(items=batch))
        retries = connection.retries(deadline, repeat=True)
        while True:
            request.wait.CopyFrom(duration(waiting.cap(wait), "wait"))
            try:
                return (await connection.attempt(methods.PLACE_PODS, request, deadline)).results
            except Error as error:
                await retries.pause_or_raise(error)

    answered: list[pb.PodToPlace] = []
    unheard: list[pb.PodToPlace] = []

    async def send(batch: list[pb.PodToPlace]) -> Sequence[pb.PodResult]:
        unheard.extend(batch)
        results = await attempts(batch)
        for result in results:
            if result.HasField("error"):
                # The caller gave a pod, as to submit, and never saw the item around it.
                result.error.field = result.error.field.removeprefix("pod.")
        await _complete(connection, [item.pod for item in batch], results, deadline)
        answered.extend(batch)
        unheard.clear()
        return results

    try:
        return await write(items, send, value, pod_batches([item.pod for item in items]))
    except Error as error:
        if error.code not in _REFUSED_WHOLE and (failure := await _abandon(connection, unheard, made)):
            error.message += f"{_NOT_RELEASED}: {failure}"
        raise
    except BaseException:
        # A cancellation or an interrupt carries no results, so nobody hears of the earlier batches either.
        await _abandon(connection, answered + unheard, made)
        raise


async def place_one(connection: Connection, item: pb.PodToPlace, wait: Seconds, deadline: Deadline) -> pb.Placement:
    try:
        return (await place(connection, [item], wait, deadline))[0]
    except BatchError as refusal:
        raise refusal.errors[0] from None


async def release(connection: Connection, pods: list[pb.PodRelease], deadline: Deadline) -> list[pb.PodResult]:
    async def send(batch: list[pb.PodRelease]) -> Sequence[pb.PodResult]:
        # By name alone, a second try could release the name's next holder.
        repeat = all(item.pod.uid for item in batch)
        request = pb.ReleasePodsRequest(releases=batch)
        return (await connection.call(methods.RELEASE_PODS, request, deadline, repeat=repeat)).results

    return await write(pods, send)


async def _abandon(connection: Connection, items: list[pb.PodToPlace], made: set[str]) -> Error | None:
    # The server remembers released uids, so a call that is still on its way cannot place them afterwards.
    try:
        await release(connection, pod_releases(i.pod for i in items if i.pod.uid in made), Deadline(_ABANDON_TIME))
    except BatchError:
        pass  # Those names have other holders.
    except Error as error:
        return error
    return None


async def _complete(
    connection: Connection, pods: list[pb.PodSpec], results: Sequence[pb.PodResult], deadline: Deadline
) -> None:
    """Fill in the placements that the server abridged to fit a reply in one message."""
    for pod, result in zip(pods, results, strict=False):
        placement = result.placement
        whole = placement.name and len(placement.ports) == len(pod.ports)
        if whole or result.HasField("error") or not result.HasField("placement"):
            continue
        try:
            response = await connection.call(methods.GET_POD, pb.GetPodRequest(pod=pod_ref(pod)), deadline, repeat=True)
        except Error as error:
            if error.reason not in ("POD_NOT_FOUND", "UID_MISMATCH"):
                raise
            # Someone has released it since.
            placement.namespace, placement.name, placement.uid = pod.namespace or "default", pod.name, pod.uid
            continue
        now = response.pod.placement
        placement.namespace, placement.name, placement.uid = now.namespace, now.name, now.uid
        del placement.ports[:]
        placement.ports.extend(now.ports)
        if now.assignment_id == placement.assignment_id:
            del placement.devices[:]
            placement.devices.extend(now.devices)


def _with_uid(pod: pb.PodSpec) -> pb.PodSpec:
    if pod.uid or pod.HasField("running"):
        return pod
    identified = pb.PodSpec(uid=_new_uid())
    identified.MergeFrom(pod)
    return identified


def _new_uid() -> str:
    return os.urandom(16).hex()
