import asyncio
import os
import subprocess
import sys

import pytest
from server import Server, program

import berth


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    for name in ("server", "agent"):
        output(
            *["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
            *["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"],
            *["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"],
        )
    access = folder / "access.yaml"
    access.write_text("callers:\n- {name: agent, certificates: [agent], roles: [{role: viewer, clusters: [default]}]}")
    token = output(program(), "token", "create", "ops", "--role", "admin", "--access-file", access)
    (folder / "token").write_text(token.strip())
    return folder


@pytest.fixture(scope="module")
def secure(files):
    flags = ["--tls-cert", files / "server.crt", "--tls-key", files / "server.key", "--client-ca", files / "agent.crt"]
    with Server(files / "data", *flags, "--access-file", files / "access.yaml") as server:
        yield server.address


async def reason(call):
    with pytest.raises(berth.Error) as refusal:
        await call
    return refusal.value.reason


async def test_a_token_goes_with_calls_and_streams(connect, secure, files):
    tls = berth.TLS(files / "server.crt")
    client = connect(secure, tls=tls, token=(files / "token").read_text())
    await client.register_nodes(berth.node("n1"))
    assert len((await anext(client.watch_nodes())).events) == 1

    stranger = connect(secure, tls=tls, token="wrong")
    assert await reason(stranger.place("web")) == "UNAUTHENTICATED"
    assert await reason(stranger.mirror().__aenter__()) == "UNAUTHENTICATED"
    assert await reason(stranger.source("fleet", list=list).join()) == "UNAUTHENTICATED"


async def test_a_certificate_says_who_calls(connect, secure, files):
    viewer = connect(secure, tls=berth.TLS(files / "server.crt", files / "agent.crt", files / "agent.key"))
    assert await reason(viewer.get_pod("web")) == "POD_NOT_FOUND"
    assert await reason(viewer.place("web")) == "PERMISSION_DENIED"


async def test_a_server_of_another_ca_is_not_trusted(connect, secure, files):
    with pytest.raises(berth.UnavailableError, match=r"(?i)handshake"):
        await connect(secure, tls=berth.TLS(files / "agent.crt"), retry_time=0).get_pod("web")


def test_bad_settings_are_refused_at_once(files):
    for options, complaint in [
        ({"addresses": "localhost"}, "write HOST:PORT"),
        ({"addresses": "http://localhost:7420"}, "write HOST:PORT"),
        ({"addresses": []}, "is empty"),
        ({"addresses": "127.0.0.1:1,berth.invalid:1", "token": "t"}, "berth.invalid:1: a token is never sent"),
        ({"token": "t\n"}, "token: has a space"),
        ({"tls": berth.TLS(files / "token")}, "holds no certificate"),
        ({"tls": berth.TLS(cert=files / "agent.crt")}, "give both or neither"),
        ({"tls": berth.TLS(cert=files / "agent.crt", key=files / "server.key")}, "a certificate and its key"),
        ({"retry_time": -1}, "retry_time: -1"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            berth.Client(**options)


async def test_several_addresses(connect, server, tmp_path):
    with Server(tmp_path / "other") as other:
        await connect(other.address).register_nodes(berth.node("of-the-other"))
        addresses = f"{server.address}, {other.address}"
        client = connect(addresses)
        assert [node async for node in client.list_nodes()] == []
        server.kill()
        assert (await client.place("web")).node == "of-the-other"
        # A call that may be sent only once is not spent on the dead address.
        assert (await connect(addresses).release("web"))[0].changed


async def test_only_what_is_safe_to_repeat_outlasts_an_outage(connect, server):
    client = connect(server.address)
    server.kill()
    submitting = asyncio.ensure_future(client.submit(berth.pod("web")))
    for once in (client.release, client.remove_nodes, client.heartbeat):
        with pytest.raises(berth.UnavailableError, match=server.address):
            await once("name")
    with pytest.raises(berth.DeadlineError, match="the last try gave"):
        await client.get_pod("web", timeout=0.2)
    with pytest.raises(berth.UnavailableError):
        await connect(server.address, retry_time=0.1).get_pod("web")
    server.start()
    assert (await submitting)[0].created


FORKING = """
import os, signal, sys
import berth

with berth.Client(sys.argv[1]) as client:
    client.register_nodes(berth.node("n1"))
    if not os.fork():
        signal.alarm(30)
        for either in (client, berth.Client(sys.argv[1])):
            try:
                either.place("child")
            except RuntimeError as error:
                print(error, flush=True)
        client.close()
        os._exit(0)
    os.wait()
    print(client.place("parent").node)
"""


def test_a_forked_child_is_refused_and_spares_its_parent(server, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    old, new, parent = output(sys.executable, "-c", FORKING, server.address).splitlines()
    assert ("forked" in old, "forked" in new, parent) == (True, True, "n1")
