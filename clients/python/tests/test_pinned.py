"""Holds the public names to pinned/python.txt. With PIN=1, adds the new ones."""

import dataclasses
import inspect
import os
import re
from pathlib import Path

import pytest

import berth
from berth import _values

PINNED = Path(__file__).parents[3] / "pinned" / "python.txt"
PROTOCOLS = {"__enter__", "__aenter__", "__iter__", "__aiter__", "__next__", "__anext__"}


def function_lines(path, function):
    """Required parameters share a line, since a new one breaks callers. Each of the others has its own."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = []
    for position, p in enumerate(parameters, 1):
        if p.kind is p.VAR_KEYWORD:
            options = getattr(_values, re.fullmatch(r"Unpack\[(\w+)\]", p.annotation)[1])
            yield from (f"{path} takes {name}" for name in options.__annotations__)
        elif p.default is p.empty:
            required.append(f"{p.name}=" if p.kind is p.KEYWORD_ONLY else p.name)
        else:
            yield f"{path} takes {p.name}={p.default!r}"
            if p.kind is not p.KEYWORD_ONLY:
                yield f"{path} takes {p.name} as argument {position}"
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    yield f"{path}({', '.join(required)}){' async' if is_async else ''}"


def class_lines(path, cls, instance):
    yield path
    for base in cls.__mro__[1:]:
        if issubclass(base, berth.Error):
            yield f"{path} extends {base.__name__}"
    if instance is not None:
        yield from function_lines(path, cls)
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    for name in {*dir(cls if instance is None else instance), *fields}:
        if (name.startswith("_") and name not in PROTOCOLS) or hasattr(Exception, name):
            continue
        if inspect.isfunction(member := getattr(cls, name, None)):
            yield from function_lines(f"{path}.{name}", member)
        else:
            yield f"{path}.{name}"


def public_lines(instances):
    made = {type(one): one for one in instances}
    for module in berth, berth.aio:
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value):
                yield from class_lines(path, value, made.get(value))
            else:
                yield from function_lines(path, value) if callable(value) else [path]


async def test_all_that_is_pinned_is_still_public():
    # Users make these themselves, and only an instance has all of its attributes. No call is made, so none connects.
    present = set(public_lines([berth.Client(), berth.aio.Client(), berth.TLS(), berth.Error("")]))
    if gone := [line for line in PINNED.read_text().splitlines() if line not in present]:
        advice = "pins these, which are gone or have changed; keep them, and add the new beside them"
        pytest.fail("\n\t".join([f"{PINNED} {advice}:", *gone]), pytrace=False)
    if os.environ.get("PIN"):
        PINNED.write_text("".join(f"{line}\n" for line in sorted(present)))
