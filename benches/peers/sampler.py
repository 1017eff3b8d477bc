"""The sampler against nutpie, and Table 1 against the paper's own protocol."""

import math
import tempfile
import time
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pymc as pm
from common import ROOT, Row, run
from numpy.typing import NDArray

Array = NDArray[np.float64]

# File, n, rank, shape, and our draws and thinning.
CASES = [
    ("4x4-n500", 500, 2, 0.25, 5000, 4),
    ("4x4-n500", 500, 2, 1.0, 5000, 4),
    ("4x4-n1e6", 10**6, 2, 0.25, 5000, 4),
    ("4x4-n1e6", 10**6, 2, 1.0, 5000, 4),
    ("30x20-n1000", 1000, 5, 1.0, 500, 40),
]
# Posterior means of the smallest mass fraction from an independent implementation, accurate to about 1%.
REFERENCE_MIN_FRACTIONS = {("4x4-n500", 0.25): 0.00170, ("4x4-n500", 1.0): 0.0560, ("4x4-n1e6", 1.0): 0.0215}


# The max number of entries of UV whose ESS is computed.
MAX_MONITORED_CELLS = 600


class PosteriorSummary:
    """The permutation-invariant statistics of draws shaped (chain, draw, row, column), with their min ESS."""

    def __init__(self, counts: Array, n: int, u: Array, v: Array) -> None:
        cells = np.random.default_rng(1).permutation(counts.size)[:MAX_MONITORED_CELLS]
        rows, cols = np.unravel_index(cells, counts.shape)
        self.means = np.einsum("cdik,cdki->cdi", u[:, :, rows], v[..., cols])
        masses = u.sum(axis=2) * v.sum(axis=3)
        min_fraction = masses.min(axis=-1) / masses.sum(axis=-1)
        log_likelihood_term = np.array(
            [np.sum(counts * np.log(a @ b), axis=(1, 2)) for a, b in zip(u, v, strict=True)]
        )
        series = [
            log_likelihood_term - n * masses.sum(axis=-1),
            min_fraction,
            *np.moveaxis(self.means, -1, 0),
        ]
        self.ess = min(float(az.ess(values, method="bulk")) for values in series)
        self.min_fraction = float(min_fraction.mean())


def run_nutpie(
    counts: Array, n: int, rank: int, shape: float, rate: float = 1, draws: int = 2000
) -> tuple[PosteriorSummary, float]:
    """Run four NUTS chains, with `draws // 2` tuning steps. The returned CPU time excludes compilation."""
    with pm.Model() as model:
        left = pm.Gamma("left", alpha=shape, beta=rate, shape=(len(counts), rank))
        right = pm.Gamma("right", alpha=shape, beta=rate, shape=(rank, counts.shape[1]))
        expected = float(n) * pm.math.dot(left, right)
        pm.Potential("fit", pm.math.sum(counts * pm.math.log(expected) - expected))
    compiled = nutpie.compile_pymc_model(model)
    start = time.process_time()
    trace = nutpie.sample(
        compiled, draws=draws, tune=draws // 2, chains=4, cores=1, seed=1, progress_bar=False
    )
    seconds = time.process_time() - start
    return PosteriorSummary(
        counts, n, trace.posterior["left"].values, trace.posterior["right"].values
    ), seconds


def compute_max_mean_difference(ours: PosteriorSummary, peer: PosteriorSummary) -> float:
    """The largest difference between the means of an entry of UV, in posterior standard deviations."""
    difference = ours.means.mean(axis=(0, 1)) - peer.means.mean(axis=(0, 1))
    return float(np.max(np.abs(difference) / ours.means.std(axis=(0, 1))))


def compare_on_cohort() -> Row:
    """Compare the default `gibbs` with nutpie on a planted matrix the size of a tumour catalogue."""
    rng, rank = np.random.default_rng(1), 5
    weights = rng.dirichlet(np.ones(rank), 400).T * 4000 * rng.lognormal(0, 0.5, 400)
    counts = rng.poisson(rng.dirichlet(np.full(96, 0.3), rank).T @ weights).astype(float)
    with tempfile.TemporaryDirectory() as directory:
        np.save(path := Path(directory) / "counts.npy", counts)
        output, seconds = run(
            "fit", path, "--method", "gibbs", "--rank", rank, "--save-draws", "--out", directory
        )
        ours = PosteriorSummary(
            counts, 1, *(np.load(Path(directory) / f"{factor}_draws.npy") for factor in "uv")
        )
    result = output["results"][0]
    peer, peer_seconds = run_nutpie(counts, 1, rank, 0.5, result["theta_u"], draws=500)
    difference_in_sd = compute_max_mean_difference(ours, peer)
    return Row(
        "Sampling 96x400, H = 5, default prior",
        "nutpie",
        "effective draw",
        seconds / ours.ess,
        peer_seconds / peer.ess,
        result["converged"] and difference_in_sd < 0.25,
        f"means of UV within {difference_in_sd:.2f} sd; ours converges in {seconds:.0f} s",
    )


def compare_with_nutpie(name: str, n: int, rank: int, shape: float, draws: int, thin: int) -> Row:
    """Compare the CPU time per effective draw on one of CASES."""
    path = ROOT / f"tests/vectors/counts-{name}.csv"
    counts = np.loadtxt(path, delimiter=",")
    with tempfile.TemporaryDirectory() as directory:
        model = ["--n", n, "--rank", rank, "--phi", shape, "--theta", 1]
        chains = ["--chains", 8, "--warmup", 1000, "--draws", draws, "--thin", thin]
        _, seconds = run(
            "fit", path, "--method", "gibbs", *model, *chains, "--save-draws", "--out", directory
        )
        ours = PosteriorSummary(
            counts, n, *(np.load(Path(directory) / f"{factor}_draws.npy") for factor in "uv")
        )
    peer, peer_seconds = run_nutpie(counts, n, rank, shape)
    difference_in_sd = compute_max_mean_difference(ours, peer)
    reference = REFERENCE_MIN_FRACTIONS.get((name, shape))
    return Row(
        f"Sampling {name.split('-')[0]}, H = {rank}, n = {n}, φ = {shape}",
        "nutpie",
        "effective draw",
        seconds / ours.ess,
        peer_seconds / peer.ess,
        difference_in_sd < 0.25 and (reference is None or abs(ours.min_fraction / reference - 1) < 0.05),
        f"means of UV within {difference_in_sd:.2f} sd; smallest fraction {ours.min_fraction:.3g} (peer {peer.min_fraction:.3g}"
        + (f", known {reference})" if reference else ")"),
    )


def compare_with_paper_protocol() -> Row:
    """Compare the CPU time needed for a mean squared standard error of 0.01² over Table 1."""
    (ours, seconds), (baseline, baseline_seconds) = run("table1"), run("table1", "--protocol", "paper")

    def compute_cost(output: dict[str, Any], seconds: float) -> float:
        return seconds * float(np.mean([(row["std_error"] / 0.01) ** 2 for row in output["results"]]))

    max_score = max(
        abs(a["lambda_hat"] - b["lambda_hat"]) / math.hypot(a["std_error"], b["std_error"])
        for a, b in zip(ours["results"], baseline["results"], strict=True)
    )
    costs = compute_cost(ours, seconds), compute_cost(baseline, baseline_seconds)
    agreement = f"cells within {max_score:.1f} standard errors"
    return Row("Table 1", "the paper's protocol", "table at ±0.01", *costs, max_score < 4, agreement)


def compare() -> list[Row]:
    return [
        *(compare_with_nutpie(*case) for case in CASES),
        compare_on_cohort(),
        compare_with_paper_protocol(),
    ]
