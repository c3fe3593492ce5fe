"""What the generated stubs do."""

from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from copy import copy
from typing import Any

from berth._protocol.connection import Connection
from berth._protocol.runtime import Method, Response
from berth._protocol.timing import Deadline, Seconds


async def call(connection: Connection, method: Method[Response], request: Any, timeout: Seconds | None) -> Response:
    if method.streams_requests:
        return await connection.attempt(method, _filled(connection, request), Deadline(timeout))
    return await connection.call(method, copy(request), Deadline(timeout), repeat=method.read_only)


async def stream(
    connection: Connection, method: Method[Response], request: Any, timeout: Seconds | None
) -> AsyncGenerator[Response, None]:
    responses = await connection.open(method, _filled(connection, request), Deadline(timeout))
    try:
        while (response := await responses.receive()) is not None:
            yield response
    finally:
        responses.cancel()


def _filled(connection: Connection, request: Any) -> object:
    if isinstance(request, AsyncIterable):
        return (connection.fill(copy(one)) async for one in request)
    if isinstance(request, Iterable):
        return (connection.fill(copy(one)) for one in request)
    return connection.fill(copy(request))
