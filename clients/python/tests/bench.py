"""Measure pods/s from building a pod to seeing its node on a watch, against a server that stores each one."""

import argparse
import asyncio
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from server import Server

import berth

TARGET = 5000


def nodes(options):
    cores = -(-options.pods // options.nodes)
    return [berth.node(f"n{i}", cpu=cores, memory=f"{cores}Gi", zone=f"z{i % 3}") for i in range(options.nodes)]


def batches(options):
    for first in range(0, options.pods, options.batch):
        numbers = range(first, min(first + options.batch, options.pods))
        yield [berth.pod(f"p{i}", cpu="500m", memory="512Mi", labels={"app": "bench"}) for i in numbers]


def placed(update):
    return (event.placement.name for event in update.events if event.placement.node)


def blocking(address, options):
    def follow():
        seen = set()
        while len(seen) < options.pods:
            seen.update(placed(next(watch)))

    with ThreadPoolExecutor(1) as threads, berth.Client(address) as client:
        client.register_nodes(nodes(options))
        next(watch := client.watch())
        began, following = time.perf_counter(), threads.submit(follow)
        for batch in batches(options):
            client.submit(batch)
        following.result()
        return time.perf_counter() - began


async def with_asyncio(address, options):
    async def follow():
        seen = set()
        while len(seen) < options.pods:
            seen.update(placed(await anext(watch)))

    async with berth.aio.Client(address) as client:
        await client.register_nodes(nodes(options))
        await anext(watch := client.watch())
        began, following = time.perf_counter(), asyncio.create_task(follow())
        for batch in batches(options):
            await client.submit(batch)
        await following
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=100_000)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=500, help="pods to a call")
    options = parser.parse_args()
    print(f"{options.pods:,} pods on {options.nodes:,} nodes, {options.batch:,} to a call")
    rates = []
    for name, run in (("blocking", blocking), ("asyncio", lambda *args: asyncio.run(with_asyncio(*args)))):
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            rates.append(options.pods / run(server.address, options))
        print(f"{name:8} {rates[-1]:7,.0f} pods/s")
    if min(rates) < TARGET:
        sys.exit(f"below the target of {TARGET:,} pods/s")


if __name__ == "__main__":
    main()
