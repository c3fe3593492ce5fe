"""How to reach a server: addresses, credentials and gRPC's settings."""

import ipaddress
import os
import re
import ssl
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import grpc

from berth._errors import ClosedError, Error
from berth._protocol.runtime import Method
from berth._protocol.status import call_error
from berth._protocol.timing import LONGEST_PAUSE

DEFAULT_ADDRESS = "127.0.0.1:7420"

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<host>[\w.-]+)):(?P<port>\d{1,5})")
_OPTIONS = {
    # Pings find a server that vanished without closing the connection.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    # gRPC's own pauses grow to two minutes, by when a watch's cursor may be too old.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": int(LONGEST_PAUSE * 1000),
    # Otherwise a new client inherits the pauses of any other in the process.
    "grpc.use_local_subchannel_pool": 1,
}


@dataclass(frozen=True)
class TLS:
    """PEM files for an encrypted connection, which are read when a client is made.

    Attributes:
        ca: The CAs to trust. None means the public ones that gRPC trusts.
        cert: A certificate to present.
        key: That certificate's key.
    """

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None


class Channels:
    """One channel to each address, made on first use. library is grpc or grpc.aio."""

    _connected: ClassVar["weakref.WeakSet[Channels]"] = weakref.WeakSet()
    # A child has its parent's sockets without gRPC's threads. Any call would hang, and could break the parent's.
    _forked: ClassVar[bool] = False

    def __init__(self, library: Any, addresses: str | Iterable[str], token: str | None, tls: TLS | None) -> None:
        given = addresses.split(",") if isinstance(addresses, str) else addresses
        self.addresses = [address.strip() for address in given]
        if not self.addresses:
            raise ValueError("addresses: is empty; give at least one HOST:PORT")
        for address in self.addresses:
            if not _is_loopback(address) and token and not tls:
                raise ValueError(f"{address}: a token is never sent beyond loopback unencrypted; add tls=berth.TLS()")
        if token and not re.fullmatch(r"[!-~]+", token):
            raise ValueError("token: has a space or a sign that no token has; give it alone, as it was made")
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._credentials = _credentials(tls) if tls else None
        self._library = library
        self._lock = threading.Lock()
        self._channels: dict[str, Any] = {}
        self.closed = False

    def start(self, address: str, method: Method[Any], request: object, timeout: float | None, *, streams: bool) -> Any:
        shape = f"{'stream' if method.streams_requests else 'unary'}_{'stream' if streams else 'unary'}"
        try:
            call = getattr(self._channel(address), shape)(method.path, _encode, method.response.FromString)
            return call(request, timeout=timeout, metadata=self._metadata)
        except ValueError:
            if self.closed:
                raise ClosedError("the client is closed") from None
            raise

    def take_all(self) -> list[Any]:
        """Return the channels for closing, and make no more."""
        if self._forked:
            self.closed = True
            return []
        with self._lock:
            self.closed = True
            self._connected.discard(self)
            channels, self._channels = self._channels, {}
        return list(channels.values())

    @classmethod
    def note_fork(cls) -> None:
        cls._forked = cls._forked or bool(cls._connected)

    def _channel(self, address: str) -> Any:
        if self._forked:
            raise RuntimeError("this process was forked while a client was connected; fork first, or use spawn")
        with self._lock:
            if self.closed:
                raise ClosedError("the client is closed")
            if address not in self._channels:
                self._connected.add(self)
                # A proxy from the environment would carry a token beyond loopback.
                options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not _is_loopback(address)))]
                target = f"dns:///{address}"
                self._channels[address] = (
                    self._library.secure_channel(target, self._credentials, options)
                    if self._credentials
                    else self._library.insecure_channel(target, options)
                )
            return self._channels[address]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Channels.note_fork)


def failure(error: Any) -> Error:
    """Translate a grpc.RpcError."""
    status = b"".join(value for key, value in error.trailing_metadata() or () if key == "grpc-status-details-bin")
    return call_error(error.code().name, error.details() or error.code().name, status)


def _encode(message: Any) -> bytes:
    encoded: bytes = message.SerializeToString()
    return encoded


def _is_loopback(address: str) -> bool:
    # No name is looked up, since the answer could differ by the time of the connection.
    parts = _ADDRESS.fullmatch(address)
    if not parts or not 0 < int(parts["port"]) < 65536:
        raise ValueError(f"addresses: {address!r} is not an address; write HOST:PORT, such as {DEFAULT_ADDRESS}")
    try:
        return parts["host"] == "localhost" or ipaddress.ip_address(parts["ipv6"] or parts["host"]).is_loopback
    except ValueError:
        return False


def _credentials(tls: TLS) -> Any:
    if not isinstance(tls, TLS):
        raise TypeError(f"tls: is a {type(tls).__name__}; give berth.TLS(), or berth.TLS(ca=...) for your own CA")
    if bool(tls.cert) != bool(tls.key):
        raise ValueError("tls: has only one of cert and key; give both or neither")
    ca, key, cert = (Path(file).read_bytes() if file else None for file in (tls.ca, tls.key, tls.cert))
    # gRPC takes any bytes, and then fails every connection without saying why.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if tls.ca:
            context.load_verify_locations(tls.ca)
    except ssl.SSLError:
        raise ValueError(f"tls: {tls.ca} holds no certificate; give the CA's, in PEM") from None
    try:
        if tls.cert:
            context.load_cert_chain(tls.cert, tls.key, password="")
    except ssl.SSLError:
        raise ValueError(f"tls: cannot use {tls.cert} with {tls.key}; give a certificate and its key, in PEM") from None
    return grpc.ssl_channel_credentials(ca, key, cert)
