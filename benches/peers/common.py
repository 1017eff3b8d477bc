"""Shared by all comparisons: running the binary, and the result row."""

import json
import os
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("NMF_VERIFY", str(ROOT / "target/release/nmf-verify"))


@dataclass
class Row:
    """One comparison. Costs are CPU seconds per `unit`, so lower is better."""

    work: str
    peer: str
    unit: str
    our_cost: float
    peer_cost: float
    agrees: bool
    agreement: str


def get_children_cpu_seconds() -> float:
    """Return the user and system time of all terminated child processes."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*arguments: object, threads: int = 1) -> tuple[dict[str, Any], float]:
    """Run one nmf-verify command, and return its JSON output and the CPU seconds of the process."""
    command = [BINARY, *map(str, arguments), "--format", "json", "--threads", str(threads)]
    before = get_children_cpu_seconds()
    process = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True)
    return json.loads(process.stdout), get_children_cpu_seconds() - before
