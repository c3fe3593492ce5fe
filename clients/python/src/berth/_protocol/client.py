"""What a client can do."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.message import Message

from berth import _values as values
from berth import pb
from berth._generated import methods
from berth._protocol import heartbeats, placing, resync
from berth._protocol.batches import Item, write
from berth._protocol.connection import Connection
from berth._protocol.heartbeats import Beating, BeatingNow, Heartbeats
from berth._protocol.mirror import Change, Mirror
from berth._protocol.resync import Lister, PodLister
from berth._protocol.runtime import Method
from berth._protocol.source import OnFailure, OnResync, Source, SourceConfig
from berth._protocol.timing import Deadline, Seconds, seconds
from berth._protocol.watch import Watch
from berth._values import Cause, FilterOptions, GroupOptions, NamedNode, NamedPod, PodOptions, Some, listed, specs

if TYPE_CHECKING:
    from typing_extensions import Unpack

Page = TypeVar("Page", pb.ListPodsResponse, pb.ListNodesResponse, pb.ListQueuesResponse, pb.ListGroupsResponse)


class Operations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def close(self) -> None:
        """End the client's calls, watches, mirrors, sources and heartbeats."""
        await self._connection.close()

    async def register_nodes(self, nodes: Some[pb.NodeSpec], *, timeout: Seconds | None = None) -> list[pb.NodeResult]:
        """Add nodes, or replace what they reported before. It makes no uids: a new one would replace the node."""
        return await heartbeats.register(self._connection, specs(nodes, pb.NodeSpec), Deadline(timeout))

    async def remove_nodes(self, nodes: Some[NamedNode], *, timeout: Seconds | None = None) -> list[pb.NodeResult]:
        """Remove nodes, whose pods become LOST. It is sent again after an outage only if the nodes have uids."""
        items = values.node_removals(nodes)
        repeat = all(item.node.uid for item in items)
        return await self._write(
            methods.REMOVE_NODES, items, lambda b: pb.RemoveNodesRequest(removals=b), timeout, repeat=repeat
        )

    async def place(
        self, pod: str | pb.PodSpec, *, wait: Seconds = 0, timeout: Seconds | None = None, **options: Unpack[PodOptions]
    ) -> pb.Placement:
        """Return where a pod is to run. It is a spec, or a name with the options of berth.pod.

        One that fits nowhere waits for room for `wait`, then raises NoNodeFitsError and leaves nothing behind.
        A pod without a uid is given one, and is released if the call fails or is interrupted.
        """
        return await placing.place_one(
            self._connection, pb.PodToPlace(pod=_spec(pod, options)), wait, Deadline(timeout)
        )

    async def place_all(
        self, pods: Iterable[pb.PodSpec], *, wait: Seconds = 0, timeout: Seconds | None = None
    ) -> list[pb.Placement]:
        """Place each pod as place does. If some fail, the others stay placed, and are in BatchError.results."""
        items = [pb.PodToPlace(pod=pod) for pod in specs(pods, pb.PodSpec)]
        return await placing.place(self._connection, items, wait, Deadline(timeout))

    async def place_group(
        self,
        name: str,
        pods: Iterable[pb.PodSpec],
        *,
        min_size: int | None = None,
        wait: Seconds = 0,
        timeout: Seconds | None = None,
        **options: Unpack[GroupOptions],
    ) -> list[pb.Placement]:
        """Make pods the members of a group, send them in one call, and return their placements in order.

        By default all must fit. Members beyond min_size wait for room too, and are left out if they get none.
        If the minimum finds no room, or any member is refused, it raises that and releases those that it placed.
        """
        members = specs(pods, pb.PodSpec)
        group = values.group(name, len(members) if min_size is None else min_size, **options)
        return await placing.place_group(self._connection, group, members, wait, Deadline(timeout))

    async def place_again(
        self,
        pod: pb.PodSpec,
        failed: pb.Placement,
        message: str = "",
        *,
        cause: Cause = "node_busy",
        wait: Seconds = 0,
        timeout: Seconds | None = None,
    ) -> pb.Placement:
        """Reject a placement that did not work, and return the next. The pod is the one that was placed."""
        why = values.rejection(message, cause)
        if not isinstance(pod, pb.PodSpec):
            raise TypeError(f"pod: is a {type(pod).__name__}; give the spec that was placed, as berth.pod makes it")
        item = pb.PodToPlace(pod=pod, rejected_assignment_id=failed.assignment_id, rejection=why)
        item.pod.uid = failed.uid
        return await placing.place_one(self._connection, item, wait, Deadline(timeout))

    async def submit(self, pods: Some[pb.PodSpec], *, timeout: Seconds | None = None) -> list[pb.PodResult]:
        """Queue pods, whose placements then arrive on a watch.

        A pod without a uid is a new pod and is given one, unless it is running already. So submitting it
        twice fails with POD_EXISTS.
        """
        return await placing.submit(self._connection, specs(pods, pb.PodSpec), Deadline(timeout))

    async def report(self, reports: Some[pb.PodReport], *, timeout: Seconds | None = None) -> list[pb.PodResult]:
        """Say what became of assignments."""
        items = specs(reports, pb.PodReport)
        return await self._write(methods.REPORT_PODS, items, lambda b: pb.ReportPodsRequest(reports=b), timeout)

    async def confirm(
        self, placements: Some[pb.Placement], *, ready: bool = True, timeout: Seconds | None = None
    ) -> list[pb.PodResult]:
        """Say that pods run. After STALE_ASSIGNMENT or POD_NOT_FOUND, stop that copy."""
        return await self.report(values.reports(placements, pb.OUTCOME_RUNNING, not_ready=not ready), timeout=timeout)

    async def reject(
        self,
        placements: Some[pb.Placement],
        message: str = "",
        *,
        cause: Cause = "node_busy",
        timeout: Seconds | None = None,
    ) -> list[pb.PodResult]:
        """Say that pods could not be started."""
        why = values.rejection(message, cause)
        return await self.report(values.reports(placements, pb.OUTCOME_REJECTED, rejection=why), timeout=timeout)

    async def stopped(self, placements: Some[pb.Placement], *, timeout: Seconds | None = None) -> list[pb.PodResult]:
        """Say that pods have stopped, and must run again."""
        return await self.report(values.reports(placements, pb.OUTCOME_STOPPED), timeout=timeout)

    async def refuse(self, placements: Some[pb.Placement], *, timeout: Seconds | None = None) -> list[pb.PodResult]:
        """Say that pods will not be stopped as their evictions ask."""
        return await self.report(values.reports(placements, pb.OUTCOME_REFUSED), timeout=timeout)

    async def resized(self, placements: Some[pb.Placement], *, timeout: Seconds | None = None) -> list[pb.PodResult]:
        """Say that pods have the sizes that their resizes ask for."""
        return await self.report(values.reports(placements, pb.OUTCOME_RESIZED), timeout=timeout)

    async def release(self, pods: Some[NamedPod], *, timeout: Seconds | None = None) -> list[pb.PodResult]:
        """Forget pods and free their room. It is sent again after an outage only if the pods have uids."""
        return await placing.release(self._connection, values.pod_releases(pods), Deadline(timeout))

    async def heartbeat(self, nodes: Beating, *, timeout: Seconds | None = None) -> list[pb.HeartbeatResult]:
        """Say once that nodes are alive. It is not sent again after an outage: the next has fresher news."""
        return await heartbeats.beat(self._connection, nodes, Deadline(timeout))

    async def get_pod(self, pod: NamedPod, *, timeout: Seconds | None = None) -> pb.Pod:
        """Return all that berth knows of a pod."""
        request = pb.GetPodRequest(pod=values.pod_ref(pod))
        return (await self._connection.call(methods.GET_POD, request, Deadline(timeout), repeat=True)).pod

    async def get_node(self, name: str, *, timeout: Seconds | None = None) -> pb.Node:
        """Return all that berth knows of a node."""
        request = pb.GetNodeRequest(name=name)
        return (await self._connection.call(methods.GET_NODE, request, Deadline(timeout), repeat=True)).node

    async def explain(self, pod: NamedPod, *, timeout: Seconds | None = None) -> pb.ExplainPodResponse:
        """Judge a pod in the cluster, or a PodSpec that is not, and change nothing. It has the first 500 verdicts."""
        if isinstance(pod, pb.PodSpec):
            request = pb.ExplainPodRequest(spec=pod)
        else:
            request = pb.ExplainPodRequest(pod=values.pod_ref(pod))
        return await self._connection.call(methods.EXPLAIN_POD, request, Deadline(timeout), repeat=True)

    async def explain_group(
        self, name: str, namespace: str = "default", *, timeout: Seconds | None = None
    ) -> pb.ExplainPodResponse:
        """Explain a group's oldest pending member. The reply's `group` says how many members would fit."""
        request = pb.ExplainPodRequest(group=pb.GroupRef(namespace=namespace, name=name))
        return await self._connection.call(methods.EXPLAIN_POD, request, Deadline(timeout), repeat=True)

    async def set_queues(self, queues: Some[pb.QueueSpec], *, timeout: Seconds | None = None) -> list[str]:
        """Add or replace queues, all of them or none, and return the names of those that changed."""
        request = pb.SetQueuesRequest(queues=specs(queues, pb.QueueSpec))
        return list((await self._connection.call(methods.SET_QUEUES, request, Deadline(timeout), repeat=True)).changed)

    async def remove_queues(self, names: Some[str], *, timeout: Seconds | None = None) -> list[str]:
        """Remove queues, all of them or none, and return the names of those that there were. It is not sent again."""
        request = pb.RemoveQueuesRequest(names=listed(names))
        response = await self._connection.call(methods.REMOVE_QUEUES, request, Deadline(timeout), repeat=False)
        return list(response.changed)

    async def list_queues(self, *, timeout: Seconds | None = None) -> AsyncGenerator[pb.Queue, None]:
        """Yield queues by name, each with its use, backlog and share."""
        async for page in self._pages(methods.LIST_QUEUES, pb.ListQueuesRequest(), timeout):
            for queue in page.queues:
                yield queue

    async def list_groups(
        self, namespace: str = "", *, timeout: Seconds | None = None
    ) -> AsyncGenerator[pb.Group, None]:
        """Yield the groups of a namespace, or of all, by name."""
        async for page in self._pages(methods.LIST_GROUPS, pb.ListGroupsRequest(namespace=namespace), timeout):
            for group in page.groups:
                yield group

    async def list_pods(
        self,
        filter: pb.PodFilter | None = None,
        *,
        states: Iterable[pb.PodState.ValueType] = (),
        timeout: Seconds | None = None,
        **options: Unpack[FilterOptions],
    ) -> AsyncGenerator[pb.Pod, None]:
        """Yield pods by namespace and name. Each page is read at its own revision, and has the whole timeout."""
        request = pb.ListPodsRequest(filter=values.pod_filter(filter, options), states=states)
        async for page in self._pages(methods.LIST_PODS, request, timeout):
            for pod in page.pods:
                yield pod

    async def list_nodes(
        self, labels: pb.LabelSelector | Mapping[str, str] | None = None, *, timeout: Seconds | None = None
    ) -> AsyncGenerator[pb.Node, None]:
        """Yield nodes by name. Each page is read at its own revision, and has the whole timeout."""
        request = pb.ListNodesRequest(selector=values.selector(labels))
        async for page in self._pages(methods.LIST_NODES, request, timeout):
            for node in page.nodes:
                yield node

    def watch(
        self,
        filter: pb.PodFilter | None = None,
        *,
        cursor: str = "",
        timeout: Seconds | None = None,
        **options: Unpack[FilterOptions],
    ) -> Watch[pb.PlacementEvent]:
        """Follow placements: from a snapshot or, given a cursor, from there. It outlasts any outage."""
        request = pb.WatchPlacementsRequest(filter=values.pod_filter(filter, options), cursor=cursor)
        return Watch(self._connection, methods.WATCH_PLACEMENTS, request, Deadline(timeout))

    def watch_nodes(
        self,
        labels: pb.LabelSelector | Mapping[str, str] | None = None,
        *,
        cursor: str = "",
        timeout: Seconds | None = None,
    ) -> Watch[pb.NodeEvent]:
        """Follow nodes, as watch follows placements."""
        request = pb.WatchNodesRequest(selector=values.selector(labels), cursor=cursor)
        return Watch(self._connection, methods.WATCH_NODES, request, Deadline(timeout))

    def mirror(
        self,
        filter: pb.PodFilter | None = None,
        *,
        on_change: Callable[[list[Change]], object] | None = None,
        **options: Unpack[FilterOptions],
    ) -> Mirror:
        """Keep a local copy of placements. Entering it with `with` waits for the first snapshot, as synced() does.

        on_change hears every change of each update, and holds the mirror up.
        """
        return Mirror(self._connection, self.watch(filter, **options), on_change)

    def heartbeats(
        self,
        nodes: Beating | BeatingNow,
        *,
        interval: Seconds = 10,
        on_error: Callable[[Exception], object] | None = None,
    ) -> Heartbeats:
        """Keep saying that nodes are alive, which must have registered with heartbeats=True.

        A node that is given by its spec is registered again if berth does not have it. Give a function to send
        live numbers and pressures, or a changing set of nodes. on_error hears of each failure.
        """
        return Heartbeats(self._connection, nodes, seconds(interval, "interval"), on_error)

    async def resync(
        self,
        source: str = "",
        *,
        list: Lister,
        dry_run: bool = False,
        force: bool = False,
        ignore_placements: bool = False,
        timeout: Seconds | None = None,
    ) -> pb.ResyncResult:
        """Make the cluster agree once with all that a source has, and return the drift.

        After an outage it calls list again. Unless it is a dry run, it ends any other stream of the source.
        """
        options = pb.ResyncOptions(dry_run=dry_run, force=force, ignore_placements=ignore_placements)
        return await resync.resync(self._connection, source, list, options, Deadline(timeout))

    async def resync_nodes(
        self,
        nodes: Some[str],
        *,
        list: PodLister,
        dry_run: bool = False,
        force: bool = False,
        timeout: Seconds | None = None,
    ) -> pb.ResyncResult:
        """Make the cluster agree with what runs on some nodes. list returns those pods, each with `running`.

        A RUNNING pod that is not listed is removed. The listing's source is the client's, or else "agents". A pod
        of that same source gets the listed spec, and any other keeps its own.
        """
        options = pb.ResyncOptions(dry_run=dry_run, force=force)
        return await resync.resync_nodes(self._connection, listed(nodes), list, options, Deadline(timeout))

    def source(
        self,
        name: str = "",
        *,
        list: Lister,
        interval: Seconds | None = None,
        ignore_placements: bool = False,
        max_unacknowledged: int = 50_000,
        on_resync: OnResync | None = None,
        on_failure: OnFailure | None = None,
    ) -> Source:
        """Begin to keep a source in step, which ends any other stream of that source.

        Args:
            name: Empty means the client's source.
            list: Returns all the nodes and pods that the source has now, with every change given to it so far.
            interval: The time between resyncs. None means only on connecting.
            ignore_placements: list knows which pods should exist, but not where they run.
            max_unacknowledged: How many changes may be on their way before a write waits.
            on_resync: Hears each resync's result, if it has one, and its error, if it has one.
            on_failure: Hears of each change that the server refused. Neither may wait on the source.
        """
        config = SourceConfig(name, list, interval, ignore_placements, max_unacknowledged, on_resync, on_failure)
        return Source(self._connection, config)

    async def _pages(self, method: Method[Page], request: Any, timeout: Seconds | None) -> AsyncGenerator[Page, None]:
        while True:
            page = await self._connection.call(method, request, Deadline(timeout), repeat=True)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def _write(
        self,
        method: Method[Any],
        items: list[Item],
        request: Callable[[list[Item]], Message],
        timeout: Seconds | None,
        *,
        repeat: bool = True,
    ) -> list[Any]:
        deadline = Deadline(timeout)

        async def send(batch: list[Item]) -> Sequence[Any]:
            return list((await self._connection.call(method, request(batch), deadline, repeat=repeat)).results)

        return await write(items, send)


def _spec(pod: str | pb.PodSpec, options: PodOptions) -> pb.PodSpec:
    if isinstance(pod, str):
        return values.pod(pod, **options)
    if not isinstance(pod, pb.PodSpec):
        raise TypeError(f"pod: is a {type(pod).__name__}; give a name or a PodSpec, or use place_all for many")
    if options:
        raise TypeError(f"pod {pod.name!r}: {', '.join(options)}: cannot be added to a spec; give them to berth.pod")
    return pod
