"""Lets one coroutine work either client, so that the tests and the driver are written once."""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor

import berth

KINDS = ("blocking", "asyncio")

_threads = ThreadPoolExecutor(256)
_END = object()


def client(kind, *args, **options):
    return berth.aio.Client(*args, **options) if kind == "asyncio" else Threaded(berth.Client(*args, **options))


def _in_thread(function, *args, **options):
    return asyncio.wrap_future(_threads.submit(function, *args, **options))


class Threaded:
    """Gives a part of the blocking client the shape of its asyncio twin, by calling it in threads."""

    def __init__(self, inner):
        self._inner = inner

    def __getattr__(self, name):
        member = getattr(self._inner, name)
        if type(member).__name__.endswith("Service"):
            return Threaded(member)
        if not callable(member):
            return member
        if inspect.isasyncgenfunction(getattr(self._twin(), name)):
            return lambda *args, **options: _drained(member(*args, **options))
        if inspect.iscoroutinefunction(getattr(self._twin(), name)):
            return lambda *args, **options: _in_thread(member, *args, **options)
        return lambda *args, **options: _shaped(member(*args, **options))

    def __aiter__(self):
        return self

    async def __anext__(self):
        if (item := await _in_thread(next, self._inner, _END)) is _END:
            raise StopAsyncIteration
        return item

    async def __aenter__(self):
        await _in_thread(self._inner.__enter__)
        return self

    async def __aexit__(self, *exception):
        await _in_thread(self._inner.__exit__, *exception)

    def _twin(self):
        name = type(self._inner).__name__
        return getattr(berth.aio, name, None) or getattr(berth._generated.aio_stubs, name)


async def _drained(listing):
    # A hop between threads for each item would take longer than the listing.
    for item in await _in_thread(list, listing):
        yield item


def _shaped(value):
    lasting = isinstance(value, berth.Watch | berth.Mirror | berth.Source | berth.Heartbeats)
    return Threaded(value) if lasting or inspect.isgenerator(value) else value
