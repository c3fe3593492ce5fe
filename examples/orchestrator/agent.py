"""A node's agent: runs the jobs that berth places on its node, as processes.

It makes no plan and keeps no queue. Whenever a placement or a process changes, it compares the
two and does what is missing, so a start after a crash is just one more comparison.
"""

import argparse
import contextlib
import fcntl
import json
import logging
import math
import threading
import time
from pathlib import Path

import berth
from berth import pb
from process import Process

GRACE = 30  # seconds for a job to stop in, when no eviction gives a deadline

log = logging.getLogger()


class Agent:
    def __init__(self, client: berth.Client, node: pb.NodeSpec, state: Path) -> None:
        self.client, self.node, self.state = client, node, state
        self.wake = threading.Event()
        self.processes = list(Process.recover(state, self.wake.set))

    def run(self) -> None:
        # In this order, a server that has never heard of the node counts its jobs before it sends more.
        self.resync()
        self.client.register_nodes(self.node)
        with (
            self.client.heartbeats(self.node),
            self.client.mirror(node=self.node.name, on_change=lambda _: self.wake.set()) as mirror,
        ):
            while not mirror.error:
                self.wake.clear()
                self.reconcile(mirror.placements())
                self.wake.wait(timeout=0.5)  # deadlines pass unannounced
            raise mirror.error

    def resync(self) -> None:
        # A resync forgets what is not listed, so jobs that vanished with their records are put back first.
        for pod in self.client.list_pods(node=self.node.name, states=[pb.POD_STATE_RUNNING]):
            if not any(is_for(process, pod.placement) for process in self.processes):
                with contextlib.suppress(berth.ItemError):
                    self.client.stopped(pod.placement)
        # For the same reason, those that have ended are listed too. How they ended is told later.
        drift = self.client.resync_nodes(self.node.name, list=lambda: [as_running(p) for p in self.processes])
        log.info("resynced: %d as expected, %d adopted, %d strays", drift.unchanged, drift.missing, drift.strays)

    def reconcile(self, placements: list[pb.Placement]) -> None:
        """The placements may be a little old. berth then refuses a report, and they catch up."""
        crowded = False
        for process in list(self.processes):
            placement = next((p for p in placements if is_for(process, p)), None)
            if placement:
                placements.remove(placement)
            with contextlib.suppress(berth.ItemError):
                if process.alive:
                    self.tend(process, placement)
                    crowded |= placement is None
                else:
                    self.settle(process, placement)
        if crowded:
            return  # a process is dying in room that berth may have given away
        for placement in placements:
            with contextlib.suppress(berth.ItemError):
                if placement.state == pb.POD_STATE_ASSIGNED:
                    self.start(placement)
                else:
                    self.client.stopped(placement)

    def start(self, placement: pb.Placement) -> None:
        process = Process.create(self.state, placement)
        self.processes.append(process)
        try:
            process.start(command_of(placement), self.wake.set)
        except (OSError, ValueError) as error:
            log.warning("rejected %r: %s", placement.name, error)
            self.client.reject(placement, str(error), cause="pod_fault")
        else:
            log.info("started %r", placement.name)
            self.client.confirm(placement)

    def tend(self, process: Process, placement: pb.Placement | None) -> None:
        if placement is None:
            process.stop(deadline=time.time() + GRACE)
        elif placement.state == pb.POD_STATE_EVICTING:
            process.stop(deadline=placement.eviction.deadline.ToMilliseconds() / 1000)
        elif placement.state != pb.POD_STATE_RUNNING:
            self.client.confirm(placement)

    def settle(self, process: Process, placement: pb.Placement | None) -> None:
        """Frees the room of a process that is gone, and not a moment before."""
        if process.status is not None:
            self.client.release(process.placement)
        if placement is None:
            # Only now: until the mirror has caught up, the record keeps the job from starting twice.
            log.info("%r ended with status %s", process.placement.name, process.status)
            process.forget()
            self.processes.remove(process)
        elif process.status is None:
            self.client.stopped(placement)


def is_for(process: Process, placement: pb.Placement) -> bool:
    ours = process.placement
    same_pod = (ours.namespace, ours.name, ours.uid) == (placement.namespace, placement.name, placement.uid)
    # A pod that a resync adopted runs under a new assignment, which it was never ASSIGNED.
    return same_pod and (ours.assignment_id == placement.assignment_id or placement.state != pb.POD_STATE_ASSIGNED)


def as_running(process: Process) -> pb.PodSpec:
    p = process.placement
    running = pb.Running(node=p.node, assignment_id=p.assignment_id)
    return berth.pod(
        p.name, namespace=p.namespace, uid=p.uid, requests=p.requests, annotations=p.annotations, running=running
    )


def command_of(placement: pb.Placement) -> list[str]:
    match json.loads(placement.annotations.get("command", "null")):
        case [_, *_] as words:
            return [str(word) for word in words]
    raise ValueError('annotations.command: give a JSON list, such as ["sleep", "1"]')


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the jobs that berth places on one node.")
    parser.add_argument("node", help="the node's name")
    parser.add_argument("--cpu", required=True, help="its room for jobs, such as 4")
    parser.add_argument("--memory", default="4Gi", help="likewise (default: %(default)s)")
    parser.add_argument("--state", required=True, type=Path, help="a folder for the records of its processes")
    parser.add_argument("--server", default="127.0.0.1:7420", help="berth's addresses (default: %(default)s)")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="{name}: {message}", style="{")
    log.name = args.node

    args.state.mkdir(parents=True, exist_ok=True)
    node = berth.node(args.node, cpu=args.cpu, memory=args.memory, heartbeats=True)
    with berth.Client(args.server, retry_time=math.inf) as client, (args.state / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            Agent(client, node, args.state.resolve()).run()
        except BlockingIOError:
            raise SystemExit(f"{args.state}: another agent is using it; give each node its own --state") from None
        except berth.Error as error:
            raise SystemExit(f"{args.node}: {error}") from None
        except KeyboardInterrupt:
            log.info("stopped; the jobs run on")


if __name__ == "__main__":
    main()
