"""Messages from plain values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from berth import pb
from berth._generated.fields import NodeSpecFields, PodSpecFields
from berth._protocol.timing import Seconds, seconds

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")
M = TypeVar("M", bound=Message)

_PLACE_LABELS = {"zone": "topology.kubernetes.io/zone", "region": "topology.kubernetes.io/region"}
_PLAIN_NAMES = ("cpu", "memory", "gpus", "gpu_memory", "gpu_model", *_PLACE_LABELS)
_LONGEST_DURATION = 315_576_000_000  # seconds; protobuf's limit

Some: TypeAlias = T | Iterable[T]
NamedPod = str | pb.Placement | pb.PodSpec | pb.PodRef
NamedNode = str | pb.NodeSpec | pb.NodeRef
Cause = Literal["node_busy", "node_fault", "pod_fault"]


class PodOptions(PodSpecFields, total=False):
    cpu: str | float | None
    memory: str | int | None
    gpus: float | None
    gpu_memory: str | int | None
    gpu_model: Some[str] | None
    zone: str | None
    region: str | None


class NodeOptions(NodeSpecFields, total=False):
    cpu: str | float | None
    memory: str | int | None
    gpus: int | None
    gpu_memory: str | int | None
    gpu_model: str | None
    zone: str | None
    region: str | None


class GroupOptions(TypedDict, total=False):
    max_size: int | None
    required_topology: str | None
    preferred_topology: Iterable[str] | None
    on_loss: Literal["replace", "stop"] | None
    replace_timeout: Seconds | None


class QueueOptions(TypedDict, total=False):
    parent: str | None
    guarantee: Mapping[str, str | float] | None
    limit: Mapping[str, str | float] | None
    weight: int | None
    min_run_time: Seconds | None
    reclaim: Literal["fair_share", "guarantee", "never"] | None


class FilterOptions(TypedDict, total=False):
    namespace: str
    node: str
    owner: str
    group: str
    queue: str
    labels: Mapping[str, str]


def pod(name: str, **options: Unpack[PodOptions]) -> pb.PodSpec:
    """Describe a pod, by any of PodSpec's fields and these.

    Args:
        cpu: Cores, as a number or a quantity such as "500m".
        memory: Bytes, as a number or a quantity such as "1Gi".
        gpus: A number of whole GPUs, or a share of one such as 0.25.
        gpu_memory: Instead, a share of one GPU by its memory, such as "10Gi".
        gpu_model: The model that its GPUs must be, or a list to choose from.
        zone: The zone that its node must be in.
        region: The region that its node must be in.
    """
    fields: dict[str, Any] = dict(options, name=name)
    fields["requests"] = _resources(fields, "requests")
    if licences := fields.get("cluster_requests"):
        fields["cluster_requests"] = _quantities(licences)
    gpus, gpu_memory, model = fields.pop("gpus", None), fields.pop("gpu_memory", None), fields.pop("gpu_model", None)
    if gpus or gpu_memory is not None:
        request = _gpu_request(name, gpus, gpu_memory)
        if model:
            request.selector.add(key="model", operator=pb.OPERATOR_IN, values=listed(model))
        fields["devices"] = [*(fields.get("devices") or ()), request]
    elif model:
        raise ValueError(f"pod {name!r}: gpu_model: has no effect without gpus; say how many")
    _move_place(fields, "node_selector")
    return _build(pb.PodSpec, f"pod {name!r}", fields)


def node(name: str, **options: Unpack[NodeOptions]) -> pb.NodeSpec:
    """Describe a node, by any of NodeSpec's fields and these.

    Args:
        cpu: Cores, as a number or a quantity such as "500m".
        memory: Bytes, as a number or a quantity such as "64Gi".
        gpus: How many GPUs it has. Their ids are gpu-0, gpu-1 and so on.
        gpu_memory: How much each of those has, such as "80Gi".
        gpu_model: What each of those is.
        zone: The zone that it is in.
        region: The region that it is in.
    """
    fields: dict[str, Any] = dict(options, name=name)
    fields["allocatable"] = _resources(fields, "allocatable")
    gpu_memory, model = fields.pop("gpu_memory", None), fields.pop("gpu_model", None)
    if gpus := fields.pop("gpus", None):
        if not isinstance(gpus, int) or gpus < 0:
            raise ValueError(f"node {name!r}: gpus: {gpus!r} is not a count; give a whole number")
        facts = {} if gpu_memory is None else {"memory": pb.Attribute(quantity=_quantity(gpu_memory))}
        if model:
            facts["model"] = pb.Attribute(text=model)
        devices = (pb.Device(id=f"gpu-{i}", attributes=facts) for i in range(gpus))
        fields["devices"] = [*(fields.get("devices") or ()), *devices]
    elif model or gpu_memory is not None:
        idle = "gpu_model" if model else "gpu_memory"
        raise ValueError(f"node {name!r}: {idle}: has no effect without gpus; say how many")
    _move_place(fields, "labels")
    return _build(pb.NodeSpec, f"node {name!r}", fields)


def group(name: str, min_size: int, **options: Unpack[GroupOptions]) -> pb.GroupSpec:
    """Describe a group by GroupSpec's fields, for its members' `group`. None is placed until min_size can be."""
    return _build(pb.GroupSpec, f"group {name!r}", dict(options, name=name, min_size=min_size))


def queue(name: str, **options: Unpack[QueueOptions]) -> pb.QueueSpec:
    """Describe a queue by QueueSpec's fields. Amounts are numbers or quantities, as in limit={"gpu": 8}."""
    fields: dict[str, Any] = dict(options, name=name)
    for field in ("guarantee", "limit"):
        fields[field] = _quantities(fields.get(field) or {})
    return _build(pb.QueueSpec, f"queue {name!r}", fields)


def _move_place(fields: dict[str, Any], field: str) -> None:
    for short, label in _PLACE_LABELS.items():
        if place := fields.pop(short, None):
            fields[field] = {**(fields.get(field) or {}), label: place}


def _resources(fields: dict[str, Any], field: str) -> dict[str, str]:
    amounts = dict(fields.get(field) or {})
    for resource in ("cpu", "memory"):
        if (amount := fields.pop(resource, None)) is not None:
            amounts[resource] = amount
    return _quantities(amounts)


def _quantities(amounts: Mapping[str, object]) -> dict[str, str]:
    return {resource: _quantity(amount) for resource, amount in amounts.items()}


def _quantity(amount: object) -> str:
    # Rounding keeps 0.1 + 0.2 from asking for more than 300m.
    return format(Decimal(repr(round(amount, 9))).normalize(), "f") if isinstance(amount, float) else str(amount)


def _gpu_request(name: str, gpus: object, memory: object) -> pb.DeviceRequest:
    if memory is not None:
        if gpus:
            raise ValueError(f"pod {name!r}: gpu_memory: is a share of one GPU; give it or gpus, not both")
        return pb.DeviceRequest(memory=_quantity(memory))
    if isinstance(gpus, int | float):
        if 0.001 <= gpus < 1:
            return pb.DeviceRequest(share_milli=round(gpus * 1000))
        if gpus >= 1 and gpus % 1 == 0:
            return pb.DeviceRequest(count=int(gpus))
    raise ValueError(f"pod {name!r}: gpus: cannot grant {gpus!r}; give a whole number, or a share from 0.001 to 1")


def _build(kind: type[M], subject: str, fields: dict[str, Any]) -> M:
    known = kind.DESCRIPTOR.fields_by_name
    for name, value in fields.items():
        if name not in known:
            close = get_close_matches(name, [*known, *_PLAIN_NAMES], 1)
            remedy = f"did you mean {close[0]}?" if close else f"see {kind.__name__} for those that there are"
            raise TypeError(f"{subject}: {name}: there is no such field; {remedy}")
        inner = known[name].message_type
        if inner and inner.full_name == "google.protobuf.Duration" and not isinstance(value, Duration | None):
            fields[name] = duration(value, f"{subject}: {name}")
        elif inner and inner.full_name == "google.protobuf.Timestamp" and isinstance(value, datetime):
            # protobuf would read a naive time as UTC, where Python means local time.
            fields[name] = Timestamp()
            fields[name].FromDatetime(value.astimezone())
        elif (enum := known[name].enum_type) and isinstance(value, str):
            fields[name] = _choice(enum, value, f"{subject}: {name}")
        elif isinstance(value, str) and known[name].default_value == []:
            # protobuf would take each letter for an element.
            raise TypeError(f"{subject}: {name}: {value!r} is one string; give a list")
    try:
        return kind(**fields)
    except (TypeError, ValueError, AttributeError):
        # protobuf does not say which field was at fault.
        for name, value in fields.items():
            try:
                kind(**{name: value})
            except (TypeError, ValueError, AttributeError) as error:
                raise TypeError(f"{subject}: {name}: cannot be {value!r}: {error}; see {kind.__name__}") from None
        raise


def _choice(enum: Any, word: str, name: str) -> int:
    unspecified, *choices = enum.values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    numbers: dict[str, int] = {choice.name.removeprefix(prefix).lower(): choice.number for choice in choices}
    if word not in numbers:
        raise ValueError(f"{name}: {word!r} is not one; give {' or '.join(numbers)}")
    return numbers[word]


def duration(value: Seconds, name: str) -> Duration:
    if (amount := seconds(value, name)) > _LONGEST_DURATION:
        raise ValueError(f"{name}: {value!r} is too long to send; give a finite time")
    message = Duration()
    message.FromTimedelta(timedelta(seconds=amount))
    return message


def listed(some: Some[T]) -> list[T]:
    return list(some) if isinstance(some, Iterable) and not isinstance(some, str) else [some]


def specs(some: Some[M], kind: type[M]) -> list[M]:
    messages = listed(some)
    for i, message in enumerate(messages):
        if not isinstance(message, kind):
            raise TypeError(f"item {i} is a {type(message).__name__}; give a {kind.__name__}")
    return messages


def pod_ref(pod: NamedPod) -> pb.PodRef:
    if isinstance(pod, str):
        return pb.PodRef(name=pod)
    if not isinstance(pod, NamedPod):
        raise TypeError(f"a {type(pod).__name__} does not name a pod; give a name, Placement, PodSpec or PodRef")
    return pb.PodRef(namespace=pod.namespace, name=pod.name, uid=pod.uid)


def node_ref(node: NamedNode) -> pb.NodeRef:
    if isinstance(node, str):
        return pb.NodeRef(name=node)
    if not isinstance(node, NamedNode):
        raise TypeError(f"a {type(node).__name__} does not name a node; give a name, NodeSpec or NodeRef")
    return pb.NodeRef(name=node.name, uid=node.uid)


def pod_releases(pods: Some[NamedPod]) -> list[pb.PodRelease]:
    given: list[NamedPod] = listed(pods)
    return [pb.PodRelease(pod=pod_ref(pod)) for pod in given]


def node_removals(nodes: Some[NamedNode]) -> list[pb.NodeRemoval]:
    given: list[NamedNode] = listed(nodes)
    return [pb.NodeRemoval(node=node_ref(node)) for node in given]


def pod_filter(base: pb.PodFilter | None, options: FilterOptions) -> pb.PodFilter:
    if not isinstance(base, pb.PodFilter | None):
        raise TypeError(f"filter: is a {type(base).__name__}; give a PodFilter, or keywords such as node=")
    fields: dict[str, Any] = dict(options)
    if labels := fields.pop("labels", None):
        fields["selector"] = pb.LabelSelector(match_labels=labels)
    picked = _build(pb.PodFilter, "filter", fields)
    if base is not None:
        picked.MergeFrom(base)
    return picked


def selector(labels: pb.LabelSelector | Mapping[str, str] | None) -> pb.LabelSelector | None:
    return pb.LabelSelector(match_labels=labels) if isinstance(labels, Mapping) else labels


def rejection(message: str, cause: Cause) -> pb.Rejection:
    name = f"REJECTION_CAUSE_{cause.upper()}"
    if name not in pb.RejectionCause.keys():  # noqa: SIM118 (it is no dict)
        raise ValueError(f"cause: {cause!r} is not one; give node_busy, node_fault or pod_fault")
    return pb.Rejection(cause=pb.RejectionCause.Value(name), message=message)


def reports(placements: Some[pb.Placement], outcome: pb.Outcome.ValueType, **details: Any) -> list[pb.PodReport]:
    return [
        pb.PodReport(
            pod=pod_ref(placement),
            assignment_id=placement.assignment_id,
            outcome=outcome,
            eviction_id=placement.eviction.id if outcome == pb.OUTCOME_REFUSED else 0,
            resize_id=placement.resize.id if outcome == pb.OUTCOME_RESIZED else 0,
            **details,
        )
        for placement in specs(placements, pb.Placement)
    ]
