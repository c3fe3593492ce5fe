"""A real server, real agents and real jobs, in a temporary folder."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

import berth

HERE = Path(__file__).parent
ROOM = 4  # cpus on each node
PATIENCE = 30  # seconds; only a failure takes so long


class Record(NamedTuple):
    event: str
    job: str
    node: str
    used: int


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "what was awaited did not happen"
        time.sleep(0.02)


class Fleet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.address = "127.0.0.1:0"
        self.programs: dict[str, subprocess.Popen[str]] = {}
        (folder / "ledger").touch()

    def start_server(self) -> None:
        flags = ["--listen", self.address, "--data-dir", f"{self.folder}/data", "--log-format=json"]
        server = subprocess.Popen([os.environ["BERTH"], "serve", *flags], stderr=subprocess.PIPE, text=True)
        self.programs["server"] = server
        assert server.stderr
        self.address = next(e["address"] for e in map(json.loads, server.stderr) if e["msg"] == "serving")
        threading.Thread(target=server.stderr.read, daemon=True).start()

    def start_agent(self, node: str) -> None:
        """Starts an agent, whose only programs besides the system's are in FOLDER/NODE-bin."""
        command = self._command("agent.py", node, "--cpu", str(ROOM), "--state", f"{self.folder}/{node}")
        path = f"{self.folder}/{node}-bin:{os.environ['PATH']}"
        self.programs[node] = subprocess.Popen(command, env=os.environ | {"PATH": path}, text=True)

    def kill(self, program: str) -> None:
        victim = self.programs.pop(program)
        victim.kill()
        victim.wait()

    def reboot(self, node: str) -> None:
        """Kills a node's agent and jobs, loses its records, and starts the agent again."""
        self.kill(node)
        for group in (self.folder / node).glob("*/group"):
            os.killpg(int(group.read_text()), signal.SIGKILL)
        shutil.rmtree(self.folder / node)
        self.start_agent(node)

    def job(self, cpus: int, *flags: str, **settings: object) -> dict[str, object]:
        command = [sys.executable, "-IS", f"{HERE}/job.py", str(self.folder), str(cpus), *flags]
        return {"cpu": str(cpus), "command": command, **settings}

    def run(self, **jobs: dict[str, object]) -> subprocess.Popen[str]:
        file = self.folder / f"{next(iter(jobs))}.toml"
        file.write_text(
            "".join(f"{name}.{k} = {json.dumps(v)}\n" for name, job in jobs.items() for k, v in job.items())
        )
        return self.run_file(file)

    def run_file(self, file: Path) -> subprocess.Popen[str]:
        run = subprocess.Popen(self._command("run.py", str(file)), stdout=subprocess.PIPE, text=True)
        self.programs[file.name] = run
        return run

    def let_finish(self, *jobs: str) -> None:
        for job in jobs:
            (self.folder / f"{job}.go").touch()

    def ledger(self) -> list[Record]:
        whole_lines = (self.folder / "ledger").read_text().split("\n")[:-1]
        return [Record(**json.loads(line)) for line in whole_lines]

    def jobs(self, event: str, node: str | None = None) -> list[str]:
        return [r.job for r in self.ledger() if r.event == event and node in (None, r.node)]

    def _command(self, program: str, *arguments: str) -> list[str]:
        return [sys.executable, f"{HERE.parent}/{program}", *arguments, "--server", self.address]


@pytest.fixture
def fleet(tmp_path: Path) -> Iterator[Fleet]:
    """After every test: no node ever ran more than it has room for, and nothing is left."""
    fleet = Fleet(tmp_path)
    try:
        fleet.start_server()
        yield fleet
        assert [r for r in fleet.ledger() if r.used > ROOM] == []
        with berth.Client(fleet.address) as client:
            assert list(client.list_pods()) == []
        until(lambda: not list(tmp_path.glob("*/*/placement")))
    finally:
        (tmp_path / "end").touch()
        for program in list(fleet.programs):
            fleet.kill(program)
