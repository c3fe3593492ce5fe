"""Submits the jobs of a file, and tells what becomes of them until all have ended."""

import argparse
import json
import math
import tomllib
import uuid
from pathlib import Path

import berth
from berth import pb


def read_jobs(file: Path, owner: str) -> list[pb.PodSpec]:
    pods = []
    for name, job in tomllib.loads(file.read_text()).items():
        if not isinstance(job, dict) or "command" not in job:
            raise ValueError(f'job {name!r} has no command; give one, such as command = ["sleep", "1"]')
        annotations = {"command": json.dumps(job.pop("command"))}
        pods.append(berth.pod(name, owners=[owner], annotations=annotations, **job))
    return pods


def run(client: berth.Client, pods: list[pb.PodSpec], owner: str) -> bool:
    """Returns whether every job ran."""
    with client.watch(owner=owner) as watch:
        next(watch)  # the snapshot, after which no job can come and go unseen
        try:
            client.submit(pods)
            refused = {}
        except berth.BatchError as batch:
            refused = batch.errors
        for index, error in refused.items():
            print(f"{pods[index].name}: refused: {error}")

        all_ran = not refused
        left = {pod.name for index, pod in enumerate(pods) if index not in refused}
        while left:
            update = next(watch)
            if update.snapshot:
                for name in left - {event.placement.name for event in update.events}:
                    print(f"{name}: gone, and berth no longer knows why")
                    left.remove(name)
                    all_ran = False
            for event in update.events:
                print(f"{event.placement.name}: {describe(event)}", flush=True)
                if event.removal:
                    left.discard(event.placement.name)
                    all_ran &= event.removal == pb.REMOVAL_REASON_RELEASED
        return all_ran


def describe(event: pb.PlacementEvent) -> str:
    if event.removal == pb.REMOVAL_REASON_RELEASED:
        return "ended"
    if event.removal:
        why = pb.RemovalReason.Name(event.removal).removeprefix("REMOVAL_REASON_").lower()
        return f"given up, {why}: {event.message!r}"
    state = pb.PodState.Name(event.placement.state).removeprefix("POD_STATE_").lower()
    return f"{state} on {event.placement.node}" if event.placement.node else state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the jobs, in TOML")
    parser.add_argument("--server", default="127.0.0.1:7420", help="berth's addresses (default: %(default)s)")
    args = parser.parse_args()

    owner = f"run-{uuid.uuid4()}"
    try:
        pods = read_jobs(args.file, owner)
    except (OSError, TypeError, ValueError) as error:
        raise SystemExit(f"{args.file}: {error}") from None
    with berth.Client(args.server, retry_time=math.inf) as client:
        raise SystemExit(0 if run(client, pods, owner) else 1)


if __name__ == "__main__":
    main()
