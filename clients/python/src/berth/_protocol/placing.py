"""Brings pods into the cluster. Each new one gets a uid, which makes its call safe to repeat."""

import os
from collections.abc import Sequence

from berth import pb
from berth._errors import BatchError, Error
from berth._generated import methods
from berth._protocol.batches import write
from berth._protocol.connection import Connection
from berth._protocol.timing import Deadline, Seconds
from berth._values import duration, pod_ref, pod_releases

# Bounds the release after a failed place, which outlives the caller's timeout.
_ABANDON_TIME = 5.0
# With these the server turned a call down before it looked at any pod.
_REFUSED_WHOLE = ("INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED", "PERMISSION_DENIED")


async def submit(connection: Connection, pods: list[pb.PodSpec], deadline: Deadline) -> list[pb.PodResult]:
    async def send(batch: list[pb.PodSpec]) -> Sequence[pb.PodResult]:
        response = await connection.call(methods.SUBMIT_PODS, pb.SubmitPodsRequest(pods=batch), deadline, repeat=True)
        await _complete(connection, batch, response.results, deadline)
        return response.results

    return await write(map(_with_uid, pods), send)


async def place(
    connection: Connection, items: list[pb.PodToPlace], wait: Seconds, deadline: Deadline
) -> list[pb.Placement]:
    """Place items, which it may alter."""
    wait = duration(wait, "wait").ToNanoseconds() / 1e9
    waiting = Deadline(wait)
    made = set()
    for item in items:
        if not item.pod.uid:
            item.pod.uid = _new_uid()
            made.add(item.pod.uid)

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
        return await write(items, send, lambda result: result.placement)
    except Error as error:
        if error.code not in _REFUSED_WHOLE and (failure := await _abandon(connection, unheard, made)):
            error.message += f"; the pods could not be released either, and may hold room until they are: {failure}"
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
