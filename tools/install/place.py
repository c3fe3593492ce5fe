"""Registers a node with the server at the given address, places a pod, and prints its node."""

import sys

import berth

with berth.Client(sys.argv[1]) as client:
    client.register_nodes([berth.node("python", cpu="1")])
    print(client.place("from-python", cpu="1").node)
