"""What the benchmarks share: their arguments, the referee's workloads, and runs of berth and kube-scheduler."""
import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
MANIFESTS = ROOT / "bin" / "workloads"
BATCHABLE = {"basic", "node-affinity"}  # elsewhere kube-scheduler's default mode is as fast or faster


def run(*command: object, into: IO[bytes] | None = None) -> bytes:
    """Returns what the command prints, unless that goes into a file. Its failure ends the script."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=into or subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"failed: {' '.join(words)}")
    return done.stdout or b""


def arguments(description: str | None, nodes: int | None = 5000) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("berth")
    parser.add_argument("referee")
    parser.add_argument("--seed", type=int, default=1)
    if nodes:
        parser.add_argument("--nodes", type=int, default=nodes)
    return parser


@dataclass(frozen=True)
class Simulation:
    result: Json
    whole_seconds: float  # with reading and printing

    @property
    def rate(self) -> float:
        return float(self.result["stats"]["decided"] / self.result["stats"]["seconds"])


def simulate(berth: str, *files: Path) -> Simulation:
    with tempfile.TemporaryFile() as output:
        start = time.monotonic()
        run(berth, "simulate", *(f"--file={file}" for file in files), "-o", "json", into=output)
        whole_seconds = time.monotonic() - start
        output.seek(0)
        return Simulation(json.load(output), whole_seconds)


def median_simulation(berth: str, manifest: Path, runs: int) -> Simulation:
    return sorted((simulate(berth, manifest) for _ in range(runs)), key=lambda s: s.rate)[runs // 2]


def fastest_mode(workload: str) -> str:
    return "batching" if workload in BATCHABLE else "default"


@dataclass(frozen=True)
class Referee:
    program: str
    seed: int

    def manifest(self, workload: str, nodes: int, pods: int = 0) -> Path:
        """Makes a workload, unless this referee has made it before. With no number of pods, it has its default."""
        path = MANIFESTS / f"{workload}-{nodes}-nodes-{pods or 'default'}-pods-seed-{self.seed}.json"
        if not path.exists() or path.stat().st_mtime < Path(self.program).stat().st_mtime:
            MANIFESTS.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            with open(partial, "wb") as f:
                run(self.program, "workload", "-nodes", nodes, "-pods", pods, "-seed", self.seed, workload, into=f)
                os.fsync(f.fileno())  # or the disk would be busy with it during a measurement
            partial.replace(path)
        return path

    def kube_rate(self, manifest: Path, mode: str, seconds: float) -> float:
        return float(json.loads(run(self.program, "bench", "-mode", mode, "-seconds", seconds, manifest))["podsPerSecond"])

    def audit(self, manifest: Path, placements: list[Json], judged: int) -> Json:
        """Has kube-scheduler judge about so many of the placements. A wrong one ends the script."""
        with tempfile.NamedTemporaryFile("w", suffix=".json") as result:
            json.dump({"placements": placements}, result)
            result.flush()
            report: Json = json.loads(run(self.program, "audit", "-every", len(placements) // judged + 1, manifest, result.name))
        return report
