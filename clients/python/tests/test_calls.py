import asyncio

import pytest

import berth
from berth import pb


async def names(listing):
    return [item.spec.name async for item in listing]


async def test_a_pod_is_placed_confirmed_and_released(client):
    placement = await client.place("web", cpu="500m", gpus=1, zone="z2")
    assert (placement.node, len(placement.devices)) == ("n2", 1)
    await client.confirm(placement)
    assert await names(client.list_pods(states=[pb.POD_STATE_RUNNING], node="n2")) == ["web"]
    await client.release(placement)
    with pytest.raises(berth.Error) as gone:
        await client.get_pod("web")
    assert (gone.value.code, gone.value.reason) == ("NOT_FOUND", "POD_NOT_FOUND")


async def test_place_raises_the_reason(client):
    with pytest.raises(berth.NoNodeFitsError, match="too little cpu"):
        await client.place("big", cpu=5)
    assert (await client.explain(berth.pod("big", cpu=5))).never_fits
    assert await names(client.list_pods()) == []


async def test_place_again_moves_on(client):
    pod = berth.pod("web", cpu=1)
    first = await client.place(pod)
    second = await client.place_again(pod, first, "no disk", cause="node_fault")
    assert second.node != first.node
    assert (second.uid, pod.uid) == (first.uid, "")
    with pytest.raises(berth.ItemError) as stale:
        await client.confirm(first)
    assert stale.value.reason == "STALE_ASSIGNMENT"


async def test_a_refusal_loses_no_other_result(client):
    pods = [berth.pod("a", cpu=1), berth.pod("b", memory="2GB"), berth.pod("c", cpu=9)]
    with pytest.raises(berth.BatchError, match=r"^2 of 3 items refused; item 1: requests\.memory: ") as refusal:
        await client.place_all(pods)
    assert refusal.value.results[0].node
    assert {i: error.reason for i, error in refusal.value.errors.items()} == {1: "INVALID_FIELD", 2: "NO_NODE_FITS"}


async def test_a_write_may_be_larger_than_a_call(client):
    pods = [berth.pod(f"p{i:04}", gates=["held"]) for i in range(5001)]
    results = await client.submit(pods)
    assert [result.placement.name for result in results] == await names(client.list_pods()) == [p.name for p in pods]


async def test_placements_that_overflow_a_reply_are_completed(client):
    ports = [pb.HostPort(port=port, name=f"port-{port:058}") for port in range(1, 257)]
    results = await client.submit(berth.pod(f"p{i}", ports=ports, gates=["held"]) for i in range(250))
    assert sum(result.ByteSize() for result in results) > 4 << 20
    assert [(r.placement.name, len(r.placement.ports)) for r in results] == [(f"p{i}", 256) for i in range(250)]


async def test_a_cancelled_place_releases_only_the_pods_whose_uids_it_made(server):
    pods = [berth.pod("made", cpu=1), berth.pod("own", cpu=1, uid="u"), berth.pod("big", cpu=9)]
    async with berth.aio.Client(server.address) as client, client.mirror() as mirror:
        await client.register_nodes(berth.node("n1", cpu=2))
        placing = asyncio.create_task(client.place_all(pods, wait=60))
        await mirror.wait(lambda: sum(bool(placement.node) for placement in mirror.placements()) == 2)
        placing.cancel()
        with pytest.raises(asyncio.CancelledError):
            await placing
        assert await names(client.list_pods()) == ["own"]


async def test_closing_ends_a_call(client):
    mirror = client.mirror()
    placing = asyncio.ensure_future(client.place("big", cpu=9, uid="u", wait=60))
    await mirror.wait(lambda: mirror.get("big"))
    await client.close()
    for call in (placing, client.get_pod("big"), mirror.wait(lambda: False)):
        with pytest.raises(berth.ClosedError):
            await call


async def test_an_eviction_is_refused_or_obeyed(client):
    await client.confirm([await client.place(f"p{i}", node_name="n1", requeue=True) for i in (1, 2)])
    await client.nodes.drain_nodes(pb.DrainNodesRequest(nodes=[pb.NodeRef(name="n1")], force=True))
    async with client.mirror() as mirror:
        await mirror.wait(lambda: all(p.state == pb.POD_STATE_EVICTING for p in mirror.placements()))
        (refused,), (stopped,) = await client.refuse(mirror.get("p1")), await client.stopped(mirror.get("p2"))
    assert (refused.placement.state, stopped.placement.state) == (pb.POD_STATE_RUNNING, pb.POD_STATE_PENDING)


async def test_a_resize_is_confirmed(client):
    await client.confirm(await client.place("web", cpu=2))
    update = pb.PodUpdate(pod=pb.PodRef(name="web"), set_requests={"cpu": "1"})
    await client.pods.update_pods(pb.UpdatePodsRequest(updates=[update]))
    await client.resized((await client.get_pod("web")).placement)
    assert (await client.get_pod("web")).placement.requests["cpu"] == "1"


async def test_overload_is_waited_out(client, connect, shared_server):
    settings = pb.ClusterSettings(max_items_per_second=20)
    cluster = (await client.clusters.update_cluster(pb.UpdateClusterRequest(settings=settings))).cluster.name
    hasty = connect(shared_server.address, cluster=cluster, retry_time=0)

    async def flood():
        while True:
            await hasty.release(f"p{i}" for i in range(25))

    with pytest.raises(berth.Error) as refusal:
        await flood()
    assert (refusal.value.reason, refusal.value.retry_after > 0) == ("OVERLOADED", True)
    assert len(await client.release("by-name")) == 1


async def test_stubs_stream_both_ways_and_alter_no_request(client):
    request = pb.BackupClusterRequest()
    parts = [part.data async for part in client.clusters.backup_cluster(request)]
    await client.remove_nodes(["n1", "n2"])
    await client.clusters.restore_cluster(pb.RestoreClusterRequest(data=part) for part in parts)
    assert await names(client.list_nodes({"topology.kubernetes.io/zone": "z1"})) == ["n1"]
    assert request == pb.BackupClusterRequest()


async def test_heartbeats_register_a_spec_and_report_a_name(client):
    errors = []
    nodes = [berth.node("n3", heartbeats=True), "n4"]
    async with client.heartbeats(nodes, interval=0.02, on_error=errors.append), client.watch_nodes() as watch:
        async for update in watch:
            if any(event.node.spec.name == "n3" for event in update.events):
                break
    assert {(error.item.node.name, error.reason) for error in errors} == {("n4", "NODE_NOT_FOUND")}
