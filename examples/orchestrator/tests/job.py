"""A job that records what really runs on its node, and knows nothing of berth or the agent.

    job.py FOLDER CPUS [stubborn]

It holds a lock for as long as it lives, so the kernel says which jobs run, however they end and
whoever started them. Use only rises when a job starts, so the starts' records hold every peak.
It finishes once FOLDER/NAME.go exists.
"""

import fcntl
import json
import os
import signal
import sys
import time
from pathlib import Path

folder, cpus = Path(sys.argv[1]), int(sys.argv[2])
name, node = os.environ["JOB_NAME"], os.environ["JOB_NODE"]


def is_held(path: Path) -> bool:
    with path.open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def record(event: str) -> None:
    with (folder / "ledger").open("a") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        used = sum(int(lock.read_text()) for lock in folder.glob(f"{node}.*.cpus") if is_held(lock))
        print(json.dumps({"event": event, "job": name, "node": node, "used": used}), file=ledger)


def linger(*_: object) -> None:
    """Takes its time to stop, in which an agent that frees the room too soon would be caught."""
    record("asked to stop")
    if "stubborn" not in sys.argv:
        time.sleep(0.5)
        sys.exit(0)


signal.signal(signal.SIGTERM, linger)
draft = folder / f"{node}.{name}.{os.getpid()}.draft"
with draft.open("w") as held:
    fcntl.flock(held, fcntl.LOCK_EX)
    print(cpus, file=held, flush=True)
    draft.rename(draft.with_suffix(".cpus"))
    record("start")
    while not (folder / f"{name}.go").exists():
        if (folder / "end").exists():
            sys.exit(1)
        time.sleep(0.05)
    record("finish")
