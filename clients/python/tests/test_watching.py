import asyncio

import pytest

import berth
from berth import pb


async def next_events(watch):
    async for update in watch:
        if update.events:
            return [event.placement.name for event in update.events]


def summary(changes):
    return {c.placement.name: (c.before is not None, c.after is not None) for c in changes}


async def test_a_snapshot_of_several_messages_is_one_update(client):
    await client.submit(berth.pod(f"p{i}", annotations={"text": "x" * 4000}, gates=["held"]) for i in range(600))
    update = await anext(client.watch())
    assert (len(update.events), update.snapshot, update.reset) == (600, True, pb.RESET_REASON_UNSPECIFIED)


async def test_a_watch_resumes_by_itself_and_from_its_cursor(connect, server):
    client = connect(server.address)
    watch = client.watch(labels={"seen": "yes"})
    await client.submit(berth.pod("a", labels={"seen": "yes"}))
    assert await next_events(watch) == ["a"]
    cursor = watch.cursor
    server.kill()
    server.start()
    await client.submit([berth.pod("unseen"), berth.pod("b", labels={"seen": "yes"})])
    assert await next_events(watch) == ["b"]
    assert await next_events(client.watch(labels={"seen": "yes"}, cursor=cursor)) == ["b"]


async def test_a_watch_ends_when_closed_refused_or_out_of_time(client):
    watch = client.watch()
    await anext(watch)
    reading = asyncio.ensure_future(next_events(watch))
    await asyncio.sleep(0.05)
    await watch.close()
    assert await reading is None
    with pytest.raises(berth.Error) as refusal:
        await anext(client.watch(cursor="nonsense"))
    assert (refusal.value.reason, refusal.value.field) == ("INVALID_FIELD", "cursor")
    with pytest.raises(berth.DeadlineError):
        await next_events(client.watch(timeout=0.1))


async def test_a_loop_over_a_mirror_ends_with_the_mirror_and_fails_with_the_client(client):
    closed, orphaned = client.mirror(), client.mirror()
    await closed.close()
    await client.close()
    assert [changes async for changes in closed] == []
    with pytest.raises(berth.ClosedError, match="the client is closed"):
        await anext(orphaned)


async def test_a_cancelled_read_loses_nothing(server):
    async with berth.aio.Client(server.address) as client, client.watch() as watch:
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(next_events(watch), 0.2)
        await client.submit(berth.pod("a"))
        assert await next_events(watch) == ["a"]


async def test_a_mirror_gives_net_changes_and_its_callback_all(client):
    heard = []
    await client.place_all([berth.pod("kept"), berth.pod("leaves")])
    async with client.mirror(on_change=heard.extend) as mirror:
        assert summary(await mirror.changes()) == {"kept": (False, True), "leaves": (False, True)}
        await client.release([await client.place("passes"), "leaves"])
        await client.place("comes")
        await mirror.wait(lambda: mirror.get("comes"))
        changes = await mirror.changes()
        assert summary(changes) == {"leaves": (True, False), "comes": (False, True)}
        assert changes[0].removal == pb.REMOVAL_REASON_RELEASED
        with pytest.raises(berth.DeadlineError):
            await mirror.wait(lambda: mirror.get("passes"), timeout=0.05)
    assert summary(heard)["passes"] == (True, False)
    assert [changes async for changes in mirror] == []


async def test_a_mirror_says_what_a_reset_changed(client):
    await client.place_all([berth.pod("same"), berth.pod("returns")])
    backup = [part.data async for part in client.clusters.backup_cluster(pb.BackupClusterRequest())]
    await client.release("returns")
    await client.place("vanishes")
    async with client.mirror() as mirror:
        await mirror.changes()
        await client.clusters.restore_cluster(pb.RestoreClusterRequest(force=True, data=part) for part in backup)
        assert summary(await mirror.changes()) == {"returns": (False, True), "vanishes": (True, False)}


async def test_a_mirror_without_a_snapshot_does_not_pass_for_empty(connect, server):
    server.kill()
    mirror = connect(server.address).mirror()
    with pytest.raises(RuntimeError, match="no snapshot yet"):
        mirror.placements()
    with pytest.raises(berth.DeadlineError):
        await mirror.wait(lambda: True, timeout=0.05)


async def test_a_name_that_passes_to_another_uid_is_two_changes(client):
    def uids(changes):
        return [(c.before and c.before.uid, c.after and c.after.uid) for c in changes]

    first = await client.place("web", uid="first")
    backup = [part.data async for part in client.clusters.backup_cluster(pb.BackupClusterRequest())]
    async with client.mirror() as mirror:
        await mirror.changes()
        await client.release(first)
        await client.place("web", uid="second")
        await mirror.wait(lambda: (web := mirror.get("web")) and web.uid == "second")
        assert uids(await mirror.changes()) == [("first", None), (None, "second")]
        await client.clusters.restore_cluster(pb.RestoreClusterRequest(force=True, data=part) for part in backup)
        assert uids(await mirror.changes()) == [("second", None), (None, "first")]


async def test_a_watch_logs_an_outage_once(connect, server, caplog):
    server.kill()
    with pytest.raises(berth.DeadlineError):
        await anext(connect(server.address).watch(timeout=1))
    assert [server.address in record.message for record in caplog.records if record.name == "berth"] == [True]
