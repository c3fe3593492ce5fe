"""A job's process, which outlives the agent that started it and can be found again.

Each has a folder, and all that is known of it is there:

    placement   what it was started for; written before anything runs
    lock        inherited by the job, so the kernel holds it until the last of its processes is gone
    group       its process group, for signals
    status      its exit status, written only if it ended by itself
"""

import contextlib
import fcntl
import math
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from berth import pb

# The shell keeps the records, since the agent may be dead when the job ends. A signal to the
# group ends the shell too, so a job that was stopped leaves no status.
WRAPPER = 'echo $$ > "$0/group"; "$@"; echo $? > "$0/status"'


class Process:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.placement = pb.Placement.FromString((folder / "placement").read_bytes())
        self.alive = False
        self._deadline = math.inf
        self._last_signal: signal.Signals | None = None

    @classmethod
    def create(cls, root: Path, placement: pb.Placement) -> "Process":
        """Records an attempt, whole or not at all, and runs nothing yet."""
        folder = Path(tempfile.mkdtemp(prefix=f"{placement.assignment_id}-", dir=root))
        (folder / "draft").write_bytes(placement.SerializeToString())
        (folder / "draft").rename(folder / "placement")
        return cls(folder)

    @classmethod
    def recover(cls, root: Path, on_exit: Callable[[], None]) -> Iterator["Process"]:
        """Finds what an earlier agent left, running or not."""
        for record in root.glob("*/placement"):
            process = cls(record.parent)
            process._follow(None, on_exit)
            yield process

    def start(self, command: list[str], on_exit: Callable[[], None]) -> None:
        if not shutil.which(command[0]):
            raise FileNotFoundError(f"{command[0]!r} is not installed on {self.placement.node}")
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            shell = subprocess.Popen(
                ["/bin/sh", "-c", WRAPPER, self.folder, *command],
                env=os.environ | {"JOB_NAME": self.placement.name, "JOB_NODE": self.placement.node},
                stdin=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        self._follow(shell, on_exit)

    def _follow(self, shell: subprocess.Popen[bytes] | None, on_exit: Callable[[], None]) -> None:
        def wait() -> None:
            if shell:
                shell.wait()
            with (self.folder / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
            self.alive = False
            on_exit()

        self.alive = True
        threading.Thread(target=wait, daemon=True).start()

    def stop(self, deadline: float) -> None:
        """Asks the job to stop, once. A call after the earliest deadline kills it."""
        self._deadline = min(self._deadline, deadline)
        number = signal.SIGTERM if time.time() < self._deadline else signal.SIGKILL
        if number != self._last_signal and (group := self._read("group")):
            self._last_signal = number
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, number)

    @property
    def status(self) -> int | None:
        return self._read("status")

    def forget(self) -> None:
        (self.folder / "placement").unlink()
        shutil.rmtree(self.folder)

    def _read(self, name: str) -> int | None:
        try:
            return int((self.folder / name).read_text())
        except (FileNotFoundError, ValueError):
            return None
