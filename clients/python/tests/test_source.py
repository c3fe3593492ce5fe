import asyncio
import threading

import pytest
from server import Server

import berth
from berth import pb


def pod(name):
    return berth.pod(name, uid=name, gates=["held"])


async def pods(client):
    return [pod.spec.name async for pod in client.list_pods()]


async def test_a_source_resyncs_streams_and_tells_of_refusals(client):
    failures = []
    async with client.source("fleet", list=lambda: [pod("a")], max_unacknowledged=2, on_failure=failures.append) as s:
        await s.synced()
        await s.submit([pod("b"), berth.pod("bad", cpu="lots"), pod("c"), pod("d")])
        await s.release(pod("c"))
        await s.flush()
        assert [(error.item.submit_pod.name, error.field) for error in failures] == [("bad", "requests.cpu")]
    assert await pods(client) == ["a", "b", "d"]
    with pytest.raises(berth.ClosedError):
        await s.submit(pod("e"))


async def test_changes_outlast_an_outage(connect, server):
    # No listing can cordon a node, so only the change itself can have done it.
    client = connect(server.address, source="fleet")
    source = client.source(list=list)
    await source.synced()
    server.kill()
    await source.send(pb.StateItem(update_node=pb.NodeUpdate(node=pb.NodeRef(name="n1"), cordoned=True)))
    with pytest.raises(berth.DeadlineError):
        await source.flush(timeout=0.1)
    with Server(server.folder) as meanwhile, berth.Client(meanwhile.address) as other:
        other.register_nodes(berth.node("n1"))
    server.start()
    await source.flush()
    assert (await client.get_node("n1")).overrides.cordoned


async def test_a_listing_that_fails_is_taken_again(client):
    listings, errors = iter([None, ["no spec"], [pod("a")]]), []
    source = client.source("fleet", list=lambda: next(listings), on_resync=lambda _, error: errors.append(type(error)))
    await source.synced()
    assert errors == [TypeError, TypeError, type(None)]
    assert await pods(client) == ["a"]


async def test_an_interval_repairs_drift(client):
    async with client.source("fleet", list=lambda: [berth.pod("a")], interval=0.02), client.mirror() as mirror:
        version = (await mirror.wait(lambda: mirror.get("a"))).version
        await client.release("a")
        assert await mirror.wait(lambda: (again := mirror.get("a")) and again.version > version)


async def test_a_newer_stream_stops_a_source(client):
    older = client.source("fleet", list=list)
    await older.synced()
    await client.resync("fleet", list=list, dry_run=True)
    await older.release("a")
    await older.flush()
    await client.resync("fleet", list=list)
    with pytest.raises(berth.Error) as stopped:
        await older.join()
    assert stopped.value.reason == older.error.reason == "STREAM_REPLACED"


def test_a_listing_neither_undoes_nor_deadlocks_a_sender(server):
    lock, listing_began, state = threading.Lock(), threading.Event(), []

    def listing():
        stale = list(state)
        listing_began.set()
        with lock:
            return stale

    with berth.Client(server.address) as client:
        with lock:
            source = client.source("fleet", list=listing)
            listing_began.wait()
            state.append(pod("a"))
            source.submit(state)
            source.flush(timeout=30)
        source.synced(timeout=30)
        assert client.get_pod("a").source == "fleet"


async def test_callbacks_may_be_coroutines_and_may_close_the_client(server):
    client, closed = berth.aio.Client(server.address), asyncio.Event()

    async def listing():
        await client.register_nodes(berth.node("n1"))
        return pb.Listing(pods=[pod("a")])

    async def on_resync(result, _):
        assert result.missing == 1
        await client.close()
        closed.set()

    await client.source("fleet", list=listing, on_resync=on_resync).join()
    await closed.wait()


async def test_a_resync_is_guarded(client):
    assert (await client.resync("fleet", list=lambda: [pod(f"p{i}") for i in range(50)])).missing == 50
    with pytest.raises(berth.ItemError) as refusal:
        await client.resync("fleet", list=list)
    assert (refusal.value.reason, refusal.value.result.redundant) == ("TOO_MANY_REMOVALS", 50)
    await client.resync("fleet", list=list, force=True)
    assert await pods(client) == []


async def test_a_resync_of_nodes_adopts_what_runs_and_wipes_no_spec(client):
    placed = await client.place("placed", node_name="n1", priority=7)
    running = [berth.pod("found", running={"node": "n1"}), berth.pod("placed", uid=placed.uid, running={"node": "n1"})]
    await client.resync_nodes("n1", list=lambda: running)
    known = {pod.spec.name: (pod.placement.state, pod.spec.priority) async for pod in client.list_pods()}
    assert known == {"found": (pb.POD_STATE_RUNNING, 0), "placed": (pb.POD_STATE_RUNNING, 7)}
