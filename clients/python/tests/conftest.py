"""Every test that asks for a client runs twice: on the blocking one and on the asyncio one."""

import asyncio
import inspect
import itertools

import either
import pytest
from server import Server

import berth
from berth import pb

TEST_TIME = 60
_clusters = (f"test-{i}" for i in itertools.count())


def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None

    async def run():
        try:
            arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
            await asyncio.wait_for(test(**arguments), TEST_TIME)
        finally:
            for client in pyfuncitem.funcargs.get("clients", ()):
                await client.close()

    asyncio.run(run())
    return True


@pytest.fixture
def clients():
    return []


@pytest.fixture(params=either.KINDS)
def connect(request, clients):
    def connect(*args, **options):
        clients.append(either.client(request.param, *args, **options))
        return clients[-1]

    return connect


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture
def server(tmp_path):
    """A server of the test's own, to kill."""
    with Server(tmp_path / "data") as server:
        yield server


@pytest.fixture
def client(connect, shared_server):
    """A client of a new cluster, with the nodes n1 and n2 of 4 cores each."""
    cluster = next(_clusters)
    with berth.Client(shared_server.address, cluster=cluster) as admin:
        admin.clusters.create_cluster(pb.CreateClusterRequest())
        admin.register_nodes(berth.node(f"n{i}", cpu=4, memory="8Gi", gpus=2, zone=f"z{i}") for i in (1, 2))
    return connect(shared_server.address, cluster=cluster)
