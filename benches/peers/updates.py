"""The Frobenius update against scikit-learn's `mu` solver.

A cost is the CPU time of a long run less that of a one-step run, over the steps between them, so reading
and checking the input cancel. Ours is that of `fit --method mur`. The answers are compared from one start,
which `markov` takes as files.
"""

import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from common import Row, run
from sklearn.decomposition import NMF

AGREEMENT_STEPS = 100
TOLERANCE = 1e-9
REPEATS = 3


@dataclass
class Case:
    rows: int
    cols: int
    rank: int
    timed_steps: int
    density: float = 1.0

    def name(self) -> str:
        kind = "dense" if self.density == 1 else f"sparse ({self.density:.0%} full)"
        return f"Frobenius update, {kind} {self.rows} × {self.cols}, k = {self.rank}"


CASES = [
    Case(200, 50, 5, 20_000),
    Case(20_000, 100, 5, 200),
    Case(2_000, 2_000, 20, 80),
    Case(20_000, 5_000, 20, 100, density=0.01),
    Case(100, 20_000, 5, 200),
    Case(20_000, 100, 1, 500),
    Case(20_000, 100, 30, 80),
]


def measure_cost_per_step(seconds: Callable[[int], float], steps: int) -> float:
    """Return the marginal time of a step, from runs of `steps + 1` steps and of one."""
    long, short = (min(seconds(count) for _ in range(REPEATS)) for count in (steps + 1, 1))
    return (long - short) / steps


def fit_peer(x: Any, rank: int, steps: int, init: str, **start: np.ndarray) -> tuple[np.ndarray, Any]:
    """Run `steps` multiplicative updates in scikit-learn, and return W and the model."""
    model = NMF(rank, solver="mu", init=init, tol=0, max_iter=steps, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # It warns of tol=0, and of NNDSVD with `mu`.
        return model.fit_transform(x, **{name: factor.copy() for name, factor in start.items()}), model


def compute_max_difference(directory: Path, peer: tuple[np.ndarray, Any], *arguments: object) -> float:
    """The largest difference in W and H, or relatively in the error, between `markov` and the peer."""
    output, _ = run("markov", *arguments, "--out", directory)
    w, model = peer
    return max(
        float(np.abs(np.load(directory / "markov-w.npy") - w).max()),
        float(np.abs(np.load(directory / "markov-h.npy") - model.components_).max()),
        abs(output["results"][-1]["error"] / model.reconstruction_err_**2 - 1),
    )


def compute_nndsvd_difference(directory: Path) -> float:
    """Compare one step from NNDSVD. With twelve columns, the peer's randomised SVD is exact."""
    x = np.random.default_rng(2).random((200, 12))
    np.save(directory / "narrow.npy", x)
    flags = ("--rank", 5, "--init", "nndsvd", "--iterations", 1)
    return compute_max_difference(
        directory / "nndsvd", fit_peer(x, 5, 1, "nndsvd"), directory / "narrow.npy", *flags
    )


def compare_case(case: Case, directory: Path, nndsvd: float) -> Row:
    """Time both solvers on one case, and compare their iterates from the same start."""
    rng = np.random.default_rng(1)
    x: Any
    if case.density == 1:
        x, path = rng.random((case.rows, case.cols)), directory / "x.npy"
        np.save(path, x)
    else:
        x = scipy.sparse.random(case.rows, case.cols, case.density, format="csr", random_state=rng)
        path = directory / "x.mtx"
        scipy.io.mmwrite(path, x)
    scale = np.sqrt(x.mean() / case.rank)
    w, h = (scale * rng.uniform(0.1, 1, shape) for shape in [(case.rows, case.rank), (case.rank, case.cols)])
    np.save(directory / "w.npy", w)
    np.save(directory / "h.npy", h)

    def time_ours(steps: int) -> float:
        return run(
            "fit", path, "--method", "mur", "--rank", case.rank, "--iterations", steps, "--restarts", 1
        )[1]

    def time_peer(steps: int) -> float:
        before = time.process_time()
        fit_peer(x, case.rank, steps, "custom", W=w, H=h)
        return time.process_time() - before

    flags = ("--w0", directory / "w.npy", "--h0", directory / "h.npy", "--iterations", AGREEMENT_STEPS)
    iterates = compute_max_difference(
        directory / "out", fit_peer(x, case.rank, AGREEMENT_STEPS, "custom", W=w, H=h), path, *flags
    )
    return Row(
        work=case.name(),
        peer="scikit-learn mu",
        unit="iteration",
        our_cost=measure_cost_per_step(time_ours, case.timed_steps),
        peer_cost=measure_cost_per_step(time_peer, case.timed_steps),
        agrees=max(iterates, nndsvd) <= TOLERANCE,
        agreement=f"W, H and the error within {iterates:.0e} after {AGREEMENT_STEPS} steps; NNDSVD {nndsvd:.0e}",
    )


def compare() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        nndsvd = compute_nndsvd_difference(directory)
        return [compare_case(case, directory, nndsvd) for case in CASES]
