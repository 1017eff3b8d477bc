"""Reading a 100 MB CSV beside pandas, and a sparse .h5ad beside anndata.

Our time is that of the whole `inspect` process, and the peer's that of its call alone.
"""

import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import anndata
import numpy as np
import pandas as pd
from common import Row, run
from scipy import sparse

CSV_BYTES = 100_000_000
COLUMNS = 1000
BLOCK_ROWS = 1000
REPEAT_COUNT = 3
CELLS = 20_000
GENES = 20_000
NONZEROS_PER_CELL = 1000


def write_table(path: Path, draw: Callable[[tuple[int, int]], np.ndarray]) -> None:
    """Write a labelled CSV of CSV_BYTES as pandas does, repeating one block of rows under new labels."""
    block = pd.DataFrame(draw((BLOCK_ROWS, COLUMNS))).to_csv(header=False, index=False).splitlines()
    with path.open("w") as file:
        size = file.write("gene," + ",".join(f"s{column}" for column in range(COLUMNS)) + "\n")
        row = 0
        while size < CSV_BYTES:
            size += file.write(f"g{row},{block[row % BLOCK_ROWS]}\n")
            row += 1


def write_h5ad(path: Path, rng: np.random.Generator, compression: Literal["gzip"] | None) -> None:
    """Write random counts as a float32 CSR matrix, as scanpy stores them."""
    step = GENES // NONZEROS_PER_CELL
    genes = np.arange(NONZEROS_PER_CELL) * step + rng.integers(0, step, (CELLS, NONZEROS_PER_CELL))
    counts = rng.geometric(0.5, genes.size).astype(np.float32)
    row_offsets = np.arange(CELLS + 1) * NONZEROS_PER_CELL
    matrix = sparse.csr_matrix((counts, genes.ravel(), row_offsets), shape=(CELLS, GENES))
    anndata.AnnData(matrix).write_h5ad(path, compression=compression)


def time_readers(work: str, path: Path, peer: str, load: Callable[[Path], Any]) -> Row:
    """Time `inspect` and `load` on one file, by the minimum over the repeats, and compare the results."""
    our_cost = peer_cost = math.inf
    for _ in range(REPEAT_COUNT):
        document, seconds = run("inspect", path)
        our_cost = min(our_cost, seconds)
        start = time.process_time()
        loaded = load(path)
        peer_cost = min(peer_cost, time.process_time() - start)
    ours = document["results"][0]
    values = loaded.X.data if isinstance(loaded, anndata.AnnData) else loaded.to_numpy()
    same_total = math.isclose(ours["total"], values.sum(dtype=np.float64), rel_tol=1e-10)
    shape = loaded.shape[::-1] if isinstance(loaded, anndata.AnnData) else loaded.shape
    agrees = same_total and (ours["rows"], ours["cols"]) == shape
    return Row(work, peer, "file", our_cost, peer_cost, agrees, "same shape and total")


def compare() -> list[Row]:
    rng = np.random.default_rng(1)
    tables: dict[str, Callable[[tuple[int, int]], np.ndarray]] = {
        "counts": lambda shape: rng.poisson(rng.gamma(0.5, 40.0, shape)),
        "reals": lambda shape: rng.gamma(0.5, 40.0, shape),
    }
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for name, draw in tables.items():
            write_table(path, draw)
            read_csv = partial(pd.read_csv, index_col=0)
            rows.append(time_readers(f"reading a 100 MB CSV of {name}", path, "pandas read_csv", read_csv))
        path = Path(directory) / "cells.h5ad"
        compressions: dict[str, Literal["gzip"] | None] = {"compressed": "gzip", "plain": None}
        for name, compression in compressions.items():
            write_h5ad(path, rng, compression)
            work = f"reading a {name} .h5ad of 20 million counts"
            rows.append(time_readers(work, path, "anndata read_h5ad", anndata.read_h5ad))
    return rows
