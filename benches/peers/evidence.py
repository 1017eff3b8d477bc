"""The free energy against nautilus, a nested sampler, on sizes that it can finish."""

import tempfile
import time
from pathlib import Path

import numpy as np
from common import Row, run
from nautilus import Sampler
from numpy.typing import NDArray
from scipy.special import gammaln

# Rows, columns, rank and n. Shapes and rates are 1, so that the peer's prior transform is a logarithm.
SETTINGS = [(2, 3, 2, 10)]
PEER_LIVE_POINTS = 500


def run_nested_sampling(counts: NDArray[np.int64], rank: int, n: int) -> tuple[float, float, float]:
    """Return the free energy by nautilus, its standard error, and the CPU seconds."""
    rows, cols = counts.shape
    constant = gammaln(counts + 1).sum()

    def log_likelihood(entries: NDArray[np.float64]) -> NDArray[np.float64]:
        u, v = entries[:, : rows * rank], entries[:, rows * rank :]
        means = n * u.reshape(-1, rows, rank) @ v.reshape(-1, rank, cols)
        return np.asarray((counts * np.log(means) - means).sum(axis=(1, 2)) - constant)

    start = time.process_time()
    sampler = Sampler(
        lambda cube: -np.log1p(-cube),
        log_likelihood,
        n_dim=(rows + cols) * rank,
        n_live=PEER_LIVE_POINTS,
        vectorized=True,
        seed=1,
    )
    # Without the exploration's points, its estimate is plain importance sampling, with this error.
    sampler.run(discard_exploration=True)
    return -sampler.log_z, sampler.n_eff**-0.5, time.process_time() - start


def compare() -> list[Row]:
    """Compare the CPU time needed for a standard error of 0.01 in the free energy."""
    comparisons = []
    for rows, cols, rank, n in SETTINGS:
        rng = np.random.default_rng(1)
        counts = rng.poisson(n * rng.uniform(0.5, 1.5, (rows, 1)) @ rng.uniform(0.5, 1.5, (1, cols)))
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "counts.npy"
            np.save(path, counts)
            output, seconds = run(
                "fit", path, *f"--method smc --rank {rank} --n {n} --phi 1 --theta 1".split()
            )
        ours, error = (output["results"][0][key] for key in ("free_energy", "std_error"))
        peer, peer_error, peer_seconds = run_nested_sampling(counts, rank, n)
        comparisons.append(
            Row(
                work=f"Free energy, {rows}×{cols}, H = {rank}, n = {n}",
                peer="nautilus",
                unit="standard error of 0.01",
                our_cost=seconds * (error / 0.01) ** 2,
                peer_cost=peer_seconds * (peer_error / 0.01) ** 2,
                agrees=abs(ours - peer) < 4 * np.hypot(error, peer_error),
                agreement=f"{ours:.3f} ± {error:.3f} (peer {peer:.3f} ± {peer_error:.3f})",
            )
        )
    return comparisons
