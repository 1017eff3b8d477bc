"""The time that `fit --method hals` needs to reach the error of scikit-learn's and RcppML's default fits.

Ours is the whole process, reading included, at the smallest `--iterations` that reaches the peer's error. The
peer's is its fit alone. RcppML is timed if `Rscript`, or the program that RSCRIPT names, can load it.
"""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from common import Row, run
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer

REPEATS = 3
MAX_ITERATIONS = 2048
# The relative tolerance within which the peer's error must be reached.
ERROR_TOLERANCE = 1e-4
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
RCPPML = """
suppressMessages({library(Matrix); library(RcppML)})
given <- commandArgs(TRUE); size <- as.integer(given[-1]); setRcppMLthreads(1)
x <- if (endsWith(given[1], "mtx")) as(readMM(given[1]), "CsparseMatrix") else
  matrix(readBin(given[1], "double", size[1] * size[2]), size[1], byrow = TRUE)
for (seed in seq_len(size[4])) {
  spent <- system.time(fit <- nmf(x, size[3], seed = seed, verbose = FALSE))
  w <- fit$w %*% diag(fit$d)
  rest <- sum(crossprod(w) * tcrossprod(fit$h)) - 2 * sum(w * as.matrix(x %*% t(fit$h)))
  cat(format(1 + rest / sum(x^2), digits = 15), spent[1] + spent[2], "\\n")
}
"""


def generate_smooth_images(
    rng: np.random.Generator, image_size: int = 50, columns: int = 450, blob_count: int = 40
) -> np.ndarray:
    """Generate images that mix broad Gaussian blobs, with 2% noise. Each image is a column."""
    grid = np.indices((image_size, image_size)).reshape(2, -1, 1) / image_size
    distances = ((grid - rng.random((2, 1, blob_count))) ** 2).sum(axis=0)
    blobs = np.exp(-distances / (2 * rng.uniform(0.06, 0.25, blob_count) ** 2))
    x: np.ndarray = blobs @ rng.gamma(2, 1, (blob_count, columns))
    return np.abs(x + rng.normal(0, 0.02 * x.mean(), x.shape))


def generate_tf_idf(
    rng: np.random.Generator, documents: int = 6_000, words: int = 12_000, topics: int = 40
) -> Any:
    """Generate the tf-idf matrix of documents that mix topics over a Zipf vocabulary."""
    distributions = rng.gamma(0.15, 1, (topics, words)) / (np.arange(words) + 20)
    lengths = rng.lognormal(4.6, 0.6, (documents, 1))
    uses = rng.poisson(lengths * rng.dirichlet(np.full(topics, 0.05), documents))
    rows = np.concatenate([np.repeat(np.arange(documents), use) for use in uses.T])
    columns = np.concatenate(
        [
            rng.choice(words, use.sum(), p=distribution / distribution.sum())
            for use, distribution in zip(uses.T, distributions, strict=True)
        ]
    )
    counts = scipy.sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(documents, words))
    return TfidfTransformer().fit_transform(counts)


def generate_planted(
    rng: np.random.Generator, rows: int = 20_000, columns: int = 100, rank: int = 5
) -> np.ndarray:
    """Generate a product of gamma factors, with 10% noise."""
    x = rng.gamma(1, 1, (rows, rank)) @ rng.gamma(1, 1, (rank, columns))
    return np.abs(x + rng.normal(0, 0.1 * x.mean(), x.shape))


CASES: list[tuple[str, int, Callable[[np.random.Generator], Any]]] = [
    ("digits", 16, lambda _: load_digits().data),
    ("smooth", 22, generate_smooth_images),
    ("sparse tf-idf", 24, generate_tf_idf),
    ("planted", 5, generate_planted),
]


def save_matrix(x: Any, stem: Path) -> Path:
    """Save `x` as .mtx or .npy and return the path. A dense matrix is also saved as raw bytes, for R."""
    if scipy.sparse.issparse(x):
        scipy.io.mmwrite(stem.with_suffix(".mtx"), x)
        return stem.with_suffix(".mtx")
    x.tofile(stem.with_suffix(".raw"))
    np.save(stem.with_suffix(".npy"), np.ascontiguousarray(x))
    return stem.with_suffix(".npy")


def time_scikit_learn(x: Any, rank: int, repeats: int = REPEATS) -> tuple[float, float]:
    """Return the relative squared error of scikit-learn's default fit, and its median CPU seconds."""
    seconds = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It often stops at its limit of iterations.
        for _ in range(repeats):
            before = time.process_time()
            model = NMF(rank, random_state=0).fit(x)
            seconds.append(time.process_time() - before)
    squares = x.multiply(x) if scipy.sparse.issparse(x) else x * x
    return model.reconstruction_err_**2 / squares.sum(), statistics.median(seconds)


def time_rcppml(path: Path, shape: tuple[int, int], rank: int, repeats: int = REPEATS) -> tuple[float, float]:
    """Return the median relative squared error and CPU seconds over RcppML's random starts."""
    source = path if path.suffix == ".mtx" else path.with_suffix(".raw")
    command = [RSCRIPT, "-", source, *shape, rank, repeats]
    process = subprocess.run(
        list(map(str, command)), input=RCPPML, capture_output=True, text=True, check=True
    )
    error, seconds = np.median(np.loadtxt(process.stdout.splitlines(), ndmin=2), axis=0)
    return error, seconds


def has_rcppml() -> bool:
    probe = [RSCRIPT, "-e", "library(RcppML)"]
    return (
        bool(shutil.which(RSCRIPT)) and not subprocess.run(probe, check=False, capture_output=True).returncode
    )


def time_hals(path: Path, rank: int, *flags: object) -> tuple[float, float]:
    """Return the relative squared error and the CPU seconds of `fit --method hals`."""
    output, seconds = run("fit", path, "--method", "hals", "--rank", rank, *flags)
    return output["results"][0]["relative_error"], seconds


def compare_time_to_error(
    work: str, path: Path, rank: int, peer: str, peer_result: tuple[float, float]
) -> Row:
    """Find an iteration count that reaches the peer's error, and time a fit with that count."""
    error, steps = peer_result[0] * (1 + ERROR_TOLERANCE), 1
    while time_hals(path, rank, "--restarts", 1, "--iterations", steps)[0] > error and steps < MAX_ITERATIONS:
        steps += 1 + steps // 4
    timed_runs = [time_hals(path, rank, "--restarts", 1, "--iterations", steps) for _ in range(REPEATS)]
    default_error, default_seconds = time_hals(path, rank)
    return Row(
        work=work,
        peer=peer,
        unit="fit",
        our_cost=statistics.median(seconds for _, seconds in timed_runs),
        peer_cost=peer_result[1],
        agrees=timed_runs[0][0] <= error,
        agreement=f"its error in {steps} iterations; our default fit ends at {default_error / peer_result[0]:.4f} "
        f"of it, {peer_result[1] / default_seconds:.1f} times as fast",
    )


def compare() -> list[Row]:
    rows, with_r = [], has_rcppml()
    with tempfile.TemporaryDirectory() as directory:
        for name, rank, generate in CASES:
            x = generate(np.random.default_rng(2))
            path = save_matrix(x, Path(directory) / "x")
            work = f"`hals`, {name} {x.shape[0]} × {x.shape[1]}, k = {rank}"
            rows.append(compare_time_to_error(work, path, rank, "scikit-learn", time_scikit_learn(x, rank)))
            if with_r:
                rows.append(
                    compare_time_to_error(work, path, rank, "RcppML", time_rcppml(path, x.shape, rank))
                )
    return rows
