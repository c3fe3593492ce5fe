import math
from datetime import timedelta

import pytest

import berth
from berth import pb

ZONE = "topology.kubernetes.io/zone"


def test_a_pod_from_plain_values():
    requests = {"licences": 2}
    pod = berth.pod(
        "web",
        cpu=0.1 + 0.2,
        memory=1 << 30,
        gpus=0.25,
        zone="a",
        requests=requests,
        node_selector={"disk": "ssd"},
        grace_period=1.5,
        wait_deadline=timedelta(minutes=1),
        ports=[{"port": 80}],
        uid=None,
    )
    assert pod == pb.PodSpec(
        name="web",
        requests={"cpu": "0.3", "memory": "1073741824", "licences": "2"},
        devices=[pb.DeviceRequest(share_milli=250)],
        node_selector={"disk": "ssd", ZONE: "a"},
        grace_period={"seconds": 1, "nanos": 500_000_000},
        wait_deadline={"seconds": 60},
        ports=[pb.HostPort(port=80)],
    )
    assert requests == {"licences": 2}


def test_a_node_from_plain_values():
    assert berth.node("n1", cpu=100.0, memory=1e16, gpus=2, zone="a") == pb.NodeSpec(
        name="n1",
        allocatable={"cpu": "100", "memory": "10000000000000000"},
        devices=[pb.Device(id="gpu-0"), pb.Device(id="gpu-1")],
        labels={ZONE: "a"},
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"memroy": "1Gi"}, "memroy: there is no such field; did you mean memory"),
        ({"gpus": 1.5}, "gpus: cannot grant 1.5"),
        ({"gpus": "1"}, "gpus: cannot grant '1'"),
        ({"labels": {"tier": 1}}, "labels: cannot be"),
        ({"priority": "high"}, "priority: cannot be 'high'"),
        ({"avoid_nodes": "n1"}, "avoid_nodes: 'n1' is one string; give a list"),
        ({"grace_period": "30s"}, "grace_period: '30s' is not a time"),
        ({"grace_period": -1}, "grace_period: -1 is not a length of time"),
        ({"wait_deadline": math.inf}, "wait_deadline: inf is too long"),
    ],
)
def test_a_bad_value_is_named(options, complaint):
    with pytest.raises((TypeError, ValueError), match=f"^pod 'web': {complaint}"):
        berth.pod("web", **options)


@pytest.mark.parametrize("part", ["Client", "Watch", "Mirror", "Source", "Heartbeats"])
def test_both_clients_have_the_same_methods(part):
    def public(module):
        return {name for name in dir(getattr(module, part)) if not name.startswith("_")}

    assert public(berth) == public(berth.aio)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda client: client.place([berth.pod("web")]), "pod: is a list"),
        (lambda client: client.place_again("web", pb.Placement()), "pod: is a str"),
        (lambda client: client.watch("n1"), "filter: is a str"),
        (lambda _: berth.Client("127.0.0.1:1", tls=True), "tls: is a bool"),
    ],
)
def test_a_bad_argument_is_named(call, complaint):
    with berth.Client("127.0.0.1:1", retry_time=0) as client, pytest.raises(TypeError, match=f"^{complaint}"):
        call(client)


def test_a_queue_and_a_group_from_plain_values():
    assert berth.queue("ml", limit={"gpu": 2.5}, min_run_time=0, reclaim="never") == pb.QueueSpec(
        name="ml", limit={"gpu": "2.5"}, min_run_time={}, reclaim=pb.RECLAIM_NEVER
    )
    assert berth.group("job", 2, on_loss="replace", replace_timeout=30) == pb.GroupSpec(
        name="job", min_size=2, on_loss=pb.LOSS_POLICY_REPLACE, replace_timeout={"seconds": 30}
    )
    with pytest.raises(ValueError, match="on_loss: 'halt' is not one; give replace or stop"):
        berth.group("job", 2, on_loss="halt")
    with pytest.raises(TypeError, match="preferred_topology: 'rack' is one string"):
        berth.group("job", 2, preferred_topology="rack")
    with pytest.raises(ValueError, match="not both"):
        berth.pod("web", gpus=2, gpu_memory="10Gi")
