"""One iteration of variational Bayes against scikit-learn's Kullback-Leibler update, which has a similar cost."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from common import Row, run
from scipy.special import xlogy
from sklearn.decomposition import NMF

Array = np.ndarray[Any, Any]


def generate_planted(rows: int, cols: int, rank: int, total: int) -> scipy.sparse.csr_array:
    """Generate a matrix of `total` counts, each drawn from one of `rank` components."""
    rng = np.random.default_rng(1)
    indices = [
        np.concatenate([rng.choice(size, total // rank, p=p) for p in rng.dirichlet([0.5] * size, rank)])
        for size in (rows, cols)
    ]
    return scipy.sparse.csr_array((np.ones(len(indices[0])), tuple(indices)), shape=(rows, cols))


def compute_kl_divergence(counts: scipy.sparse.csr_array, u: Array, v: Array) -> float:
    """Return the generalised Kullback-Leibler divergence of UV from the counts."""
    cells = counts.tocoo()
    rates = np.einsum("ck,kc->c", u[cells.row], v[:, cells.col])
    return float(xlogy(cells.data, cells.data / rates).sum() - cells.data.sum() + u.sum(0) @ v.sum(1))


def fit_peer(data: Any, rank: int, iterations: int) -> tuple[Array, Array, float]:
    """Run scikit-learn's KL update, and return U, V and the CPU seconds."""
    model = NMF(
        rank,
        init="random",
        solver="mu",
        beta_loss="kullback-leibler",
        tol=0,
        max_iter=iterations,
        random_state=1,
    )
    start = time.process_time()
    u = model.fit_transform(data)
    return u, model.components_, time.process_time() - start


def compare_case(work: str, counts: scipy.sparse.csr_array, rank: int, steps: tuple[int, int]) -> Row:
    """Compare the time per iteration. A one-iteration run is subtracted, to cancel reading and setup."""
    sparse = work.startswith("sparse")
    data, (our_steps, peer_steps) = counts if sparse else counts.toarray(), steps
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "x.mtx" if sparse else "x.npy")
        (scipy.io.mmwrite if sparse else np.save)(path, data)

        def time_fit(iterations: int, *flags: object) -> float:
            return run("fit", path, "--rank", rank, "--restarts", 1, "--iterations", iterations, *flags)[1]

        our_cost = (
            min(time_fit(our_steps + 1) for _ in range(3)) - min(time_fit(1) for _ in range(3))
        ) / our_steps
        time_fit(our_steps, "--out", directory)
        u, v = (
            np.loadtxt(Path(directory, name), delimiter=",", skiprows=1)[:, 1:]
            for name in ("fit-u.csv", "fit-v.csv")
        )
    peer_u, peer_v, seconds = fit_peer(data, rank, peer_steps + 1)
    peer_cost = (seconds - fit_peer(data, rank, 1)[2]) / peer_steps
    # The objectives differ by the prior, so the fits are compared by the peer's own loss.
    ratio = compute_kl_divergence(counts, u, v.T) / compute_kl_divergence(counts, peer_u, peer_v)
    agreement = f"its KL loss is {ratio:.3f} of the peer's"
    peer = "scikit-learn KL update"
    return Row(f"VB, {work}, k = {rank}", peer, "iteration", our_cost, peer_cost, ratio < 1.05, agreement)


def compare() -> list[Row]:
    return [
        compare_case("dense 96 × 500", generate_planted(96, 500, 10, 1_500_000), 10, (10_000, 5000)),
        compare_case(
            "sparse 20000 × 5000, 1% full", generate_planted(20_000, 5000, 20, 1_006_000), 20, (200, 40)
        ),
    ]
