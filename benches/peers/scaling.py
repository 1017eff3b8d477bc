"""Two threads against one, a sweep's cost against n, and every command on a small and a large input."""

import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from common import ROOT, run


def measure_wall_seconds(command: str, threads: int) -> float:
    start = time.perf_counter()
    run(*command.split(), threads=threads)
    return time.perf_counter() - start


def write_inputs(directory: Path) -> None:
    """Write dense Poisson counts of rank 5 in several shapes, and one sparse matrix."""
    rng = np.random.default_rng(1)
    shapes = {"small": (96, 64), "large": (960, 640), "tall": (60000, 10), "wide": (10, 60000)}
    for name, (rows, cols) in {**shapes, "square": (2000, 2000), "gillis": (100, 200)}.items():
        u = rng.gamma(0.5, size=(rows, 5))
        np.save(directory / f"{name}.npy", rng.poisson(u @ rng.gamma(1, 4, size=(5, cols))))
        np.save(directory / f"{name}-u.npy", u)
    sparse = scipy.sparse.random_array((20000, 5000), density=0.01, rng=rng)
    sparse.data = 1.0 + rng.poisson(2, sparse.nnz)
    scipy.io.mmwrite(directory / "sparse.mtx", sparse, field="integer")


# In a command, `@` stands for the directory of the generated inputs.
THREADED_COMMANDS = [
    "table1",
    "gap --phi 1/4,1/2,1,2",
    "select @small.npy --ranks 1..20",
    "fit @sparse.mtx --rank 20 --iterations 400 --restarts 1",
    "fit @square.npy --rank 20 --iterations 300 --restarts 1",
    "fit @sparse.mtx --method mur --rank 20 --iterations 500 --restarts 1",
    "fit @square.npy --method mur --rank 20 --iterations 500 --restarts 1",
]
TIMED_COMMANDS = [
    "bounds",
    "bounds --rows 10..19 --cols 10..109 --rank 5..14 --true-rank 1..5 --phi 1/4,2",
    "prove builtin:appendix-c.claims",
    "rlct x^4 x^2*y x*y^3 y^4",
    "rlct --model regression --rows 3 --cols 3 --rank 3",
    "rlct x^2-y^3 --estimate",
    "search --bound H*(M+N)/2 --cases 10",
    "estimate --n 1e9",
    "estimate --n 1e9 --phi 0.05",
    "estimate --n 1e9 --rank 1 --rows 40 --cols 40",
    "estimate --n 1e9 --rows 40 --cols 40 --replicates 8",
    "estimate --n 1e9 --rows 400 --replicates 8",
    "estimate --n 1e9 --rank 30 --replicates 2",
    "gap",
    "gap --rows 12 --cols 12 --rank 4 --true-rank 2",
    "gap --rows 40 --cols 40",
    "inspect @sparse.mtx",
    *(f"fit @{name}.npy --rank 5" for name in ("small", "large", "tall", "wide")),
    "fit @large.npy --rank 1",
    "fit @large.npy --rank 30",
    "fit @large.npy --rank 5 --phi 0.05",
    "fit @small.npy --rank 5 --out @out",
    *(
        f"fit @{name}.npy --rank 5 --method {method}"
        for method in ("mur", "hals")
        for name in ("small", "large")
    ),
    *(f"fit @{name}.npy --fixed-u @{name}-u.npy" for name in ("small", "large")),
    "fit @small.npy --rank 5 --method gibbs",
    "fit @small.npy --rank 5 --method smc",
    *(f"select @{name}.npy" for name in ("small", "large")),
    *(f"select @{name}.npy --criterion held-out" for name in ("small", "large")),
    *(f"markov @{name}.npy --rank 5 --iterations 100" for name in ("small", "large", "tall")),
    "markov @gillis.npy --rank 5 --iterations 100 --preprocess gillis",
]


def measure_sweep_seconds(directory: Path, n: int) -> float:
    """Return the CPU seconds per Gibbs sweep on a 4 × 4 matrix that is the sum of `n` observations."""
    counts = np.loadtxt(ROOT / "tests/vectors/counts-4x4-n1e6.csv", delimiter=",")
    means = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() / 1e6
    np.save(directory / "sums.npy", np.random.default_rng(1).poisson(n * means))
    flags = f"--rank 2 --n {n} --phi 0.5 --theta 1 --method gibbs --warmup 1000 --draws 100 --thin 2000"
    return run("fit", directory / "sums.npy", *flags.split())[1] / 201_000


def print_report() -> None:
    """Print the timings as Markdown tables."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_inputs(directory)
        print("\n| Command | One thread | Two threads | Ratio |\n|---|--:|--:|--:|")
        for command in THREADED_COMMANDS:
            expanded = command.replace("@", f"{directory}/")
            one_thread, two_threads = (
                min(measure_wall_seconds(expanded, threads) for _ in range(2)) for threads in (1, 2)
            )
            print(
                f"| `{command.replace('@', '')}` | {one_thread:.2f} s | {two_threads:.2f} s | {one_thread / two_threads:.2f} |",
                flush=True,
            )
        small, huge = (measure_sweep_seconds(directory, n) * 1e6 for n in (500, 10**12))
        print(f"\nA sweep of eight 4×4 chains takes {small:.2f} µs at n = 500 and {huge:.2f} µs at n = 10¹².")
        print("\n| Command | CPU time |\n|---|--:|")
        for command in TIMED_COMMANDS:
            _, seconds = run(*command.replace("@", f"{directory}/").split())
            print(f"| `{command.replace('@', '')}` | {seconds:.3g} s |", flush=True)
