"""Compare nmf-verify with its peers on one core, and print a Markdown table.

Name parts to run only those: sampler, evidence, time_to_error, updates, variational, reading, prover, scaling.
"""

import importlib
import os
import sys
from pathlib import Path

PEERS = ["sampler", "evidence", "time_to_error", "updates", "variational", "reading", "prover"]


def format_two_digits(value: float) -> str:
    """Round to two significant digits, which is as precise as repeated timings are."""
    return f"{float(f'{value:.2g}'):,g}"


def format_duration(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{format_two_digits(seconds * scale)} {unit}"


def compare_with_peers(parts: list[str]) -> bool:
    """Print a table row for each comparison in `parts`, and return whether all the answers agreed."""
    print("| Work | Per | Ours | Peer | | Ratio | Agreement |\n|---|---|--:|---|--:|--:|---|")
    agreed = True
    for part in parts:
        for row in importlib.import_module(part).compare():
            ratio = format_two_digits(row.peer_cost / row.our_cost) if row.agrees else "answers differ"
            costs = [format_duration(row.our_cost), row.peer, format_duration(row.peer_cost)]
            cells = [row.work, row.unit, *costs, ratio, row.agreement]
            print("| " + " | ".join(cells) + " |", flush=True)
            agreed &= row.agrees
    return agreed


def main() -> None:
    parts = sys.argv[1:] or [*PEERS, "scaling"]
    if not set(parts) <= {*PEERS, "scaling"}:
        sys.exit(__doc__)
    # BLAS reads these as it loads, so the parts are imported afterwards. A forced kernel would slow the peers.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for forced in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(forced, None)
    sys.path.insert(0, str(Path(__file__).parent / "peers"))
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    agreed = compare_with_peers([part for part in parts if part in PEERS])
    os.sched_setaffinity(0, cores)
    if "scaling" in parts:
        importlib.import_module("scaling").print_report()
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    main()
