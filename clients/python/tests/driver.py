"""Works a client for the shared list of behaviours. clients/behaviours/README.md has the protocol."""

import asyncio
import json
import sys
import threading
from datetime import datetime

import either
import grpc
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message import Message

import berth
from berth import pb


def node(available_until=None, **plain):
    # A naive time, which must be read as local.
    return berth.node(**plain, available_until=available_until and datetime.fromtimestamp(available_until))


ARGUMENTS = {
    "pod": lambda plain: berth.pod(**plain),
    "pods": lambda plain: [berth.pod(**one) for one in plain],
    "nodes": lambda plain: [node(**one) for one in plain],
    "queues": lambda plain: [berth.queue(**one) for one in plain],
    "placement": lambda plain: ParseDict(plain, pb.Placement()),
    "placements": lambda plain: [ParseDict(one, pb.Placement()) for one in plain],
    "tls": lambda plain: berth.TLS(**plain),
}


def encode(value):
    if isinstance(value, Message):
        return MessageToDict(value)
    if isinstance(value, berth.Error):
        code = grpc.StatusCode[value.code].value[0]
        return {"code": code, "reason": value.reason, "field": value.field, "message": value.message}
    return {"code": 2, "reason": "", "field": "", "message": repr(value)}


async def items(writing):
    try:
        results = await writing
    except berth.BatchError as refusal:
        results = refusal.results
    return [item(result) for result in results]


def item(result):
    match result:
        case berth.ItemError():
            return {"error": result}
        case pb.Placement():
            return {"placement": result}
        case pb.PodResult():
            return {"placement": result.placement}
    return {}


class Driver:
    """Each public method is an operation, given the request's id, what it is on, and its arguments."""

    def __init__(self, kind):
        self._kind = kind
        self._open = {}
        self._listings = {}
        self._tasks = set()
        self._output = threading.Lock()

    async def _serve_input(self):
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            self._spawn(self._serve(json.loads(line)))
        for opened in list(self._open.values()):
            await opened.close()

    async def _serve(self, request):
        id, operation, on = request.pop("id"), request.pop("op"), self._open.get(request.pop("on", None))
        try:
            arguments = {k: ARGUMENTS.get(k, lambda same: same)(v) for k, v in request.items() if v is not None}
            self._say(id, result=await getattr(self, operation)(id, on, **arguments))
        except Exception as error:
            self._say(id, error=error)

    def _say(self, id, **answer):
        with self._output:
            print(json.dumps({"id": id, **answer}, default=encode), flush=True)

    def _spawn(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _keep(self, id, opened, following):
        async def follow():
            try:
                await following
            except Exception as error:
                self._say(id, event={"error": error})

        self._open[id] = opened
        self._spawn(follow())

    async def connect(self, id, _, on_retry=False, **options):
        if on_retry:
            options["on_retry"] = lambda error: self._say(id, event={"failure": error})
        self._open[id] = either.client(self._kind, **options)

    async def close(self, _, opened):
        await opened.close()

    def register_nodes(self, _, client, nodes=(), **options):
        return items(client.register_nodes(nodes, **options))

    def remove_nodes(self, _, client, names=(), **options):
        return items(client.remove_nodes(names, **options))

    def place(self, _, client, pod, **options):
        return client.place(pod, **options)

    def place_all(self, _, client, pods=(), **options):
        return items(client.place_all(pods, **options))

    def place_group(self, _, client, name, pods=(), **options):
        return client.place_group(name, pods, **options)

    def place_again(self, _, client, pod, placement, **options):
        return client.place_again(pod, placement, **options)

    def submit(self, _, client, pods=(), **options):
        return items(client.submit(pods, **options))

    def confirm(self, _, client, placements=(), **options):
        return items(client.confirm(placements, **options))

    def reject(self, _, client, placements=(), **options):
        return items(client.reject(placements, **options))

    def stopped(self, _, client, placements=(), **options):
        return items(client.stopped(placements, **options))

    def refuse(self, _, client, placements=(), **options):
        return items(client.refuse(placements, **options))

    def resized(self, _, client, placements=(), **options):
        return items(client.resized(placements, **options))

    def release(self, _, client, placements=(), **options):
        return items(client.release(placements, **options))

    def release_names(self, _, client, names=(), **options):
        return items(client.release(names, **options))

    def explain(self, _, client, name, **options):
        return client.explain(name, **options)

    def get_pod(self, _, client, name, **options):
        return client.get_pod(name, **options)

    def get_node(self, _, client, name, **options):
        return client.get_node(name, **options)

    async def list_pods(self, _, client, **options):
        return [pod.spec.name async for pod in client.list_pods(**options)]

    async def list_nodes(self, _, client, **options):
        return [node.spec.name async for node in client.list_nodes(**options)]

    def explain_group(self, _, client, name, **options):
        return client.explain_group(name, **options)

    async def list_groups(self, _, client, **options):
        return [group async for group in client.list_groups(**options)]

    async def list_queues(self, _, client, **options):
        return [queue async for queue in client.list_queues(**options)]

    def set_queues(self, _, client, queues=(), **options):
        return client.set_queues(queues, **options)

    def remove_queues(self, _, client, names=(), **options):
        return client.remove_queues(names, **options)

    def get_cluster(self, _, client, **options):
        return client.clusters.get_cluster(pb.GetClusterRequest(), **options)

    async def watch(self, id, client, **options):
        async def follow():
            async for update in watch:
                reset = pb.ResetReason.Name(update.reset).removeprefix("RESET_REASON_") if update.reset else ""
                self._say(id, event=vars(update) | {"reset": reset})

        watch = client.watch(**options)
        self._keep(id, watch, follow())

    async def mirror(self, id, client, **options):
        async def follow():
            async for changes in mirror:
                for change in changes:
                    self._say(id, event={"name": change.placement.name, "gone": change.after is None})

        mirror = client.mirror(**options)
        self._keep(id, mirror, follow())

    async def mirror_wait(self, _, mirror, name, **options):
        await mirror.wait(lambda: mirror.get(name), **options)
        return mirror.placements()

    async def source(self, id, client, name="", nodes=(), pods=()):
        listing = [*nodes, *pods]
        source = client.source(
            name,
            list=listing.copy,
            on_resync=lambda result, error: self._say(id, event={"failure": error} if error else {"resync": result}),
            on_failure=lambda error: self._say(id, event={"failure": error}),
        )
        self._listings[source] = listing
        self._keep(id, source, source.join())

    async def source_list(self, _, source, nodes=(), pods=()):
        self._listings[source][:] = [*nodes, *pods]

    async def source_send(self, _, source, nodes=(), pods=(), **options):
        await source.register_nodes(nodes, **options)
        await source.submit(pods, **options)
        await source.flush(**options)

    async def heartbeats(self, id, client, nodes, **options):
        self._open[id] = client.heartbeats(nodes, **options)


if __name__ == "__main__":
    asyncio.run(Driver(sys.argv[1])._serve_input())
