"""The benchmark's data: seeded synthetic tables with a non-linear signal, and public sets from files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

BATCH_ROWS = 100_000
SIGNAL_COLUMNS = 20


@dataclass(frozen=True)
class Data:
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    X_batch: Any  # what batch prediction is timed on
    weights: np.ndarray | None = None


def take(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _signal(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bends, steps and products of random columns, each weaker than the last; mean 0 and variance 1."""
    shapes = (
        lambda a, b: a,
        lambda a, b: np.sin(2 * a),
        lambda a, b: np.abs(a) * (b > 0),
        lambda a, b: a * b / 2,
        lambda a, b: (a > 0.5) ^ (b < 0),
    )
    total = np.zeros(len(X), np.float32)
    for term in range(min(X.shape[1], SIGNAL_COLUMNS)):
        a, b = rng.choice(X.shape[1], 2, replace=False)
        total += shapes[term % len(shapes)](X[:, a], X[:, b]) * float(rng.choice([-1, 1]) / (1 + term) ** 0.5)
    return (total - total.mean()) / total.std()


def _dense(kind: str, rows: int, columns: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    latent = rng.standard_normal((rows, columns), np.float32)
    if kind == "missing":
        return np.where(rng.random(latent.shape, np.float32) < 0.2, np.float32("nan"), latent), latent
    if kind == "few_valued":  # 2 to 12 values a column
        levels = rng.choice([2, 2, 2, 3, 5, 12], columns).astype(np.float32)
        return np.clip(np.floor((latent / 4 + 0.5) * levels), 0, levels - 1), latent
    if kind == "skewed":  # log-normal, and zero in up to nine rows of ten
        return np.where(latent > rng.uniform(-2, 1.3, columns), np.exp(2 * latent), np.float32(0)), latent
    return latent, latent


def _zipf(levels: int, size: Any, rng: np.random.Generator) -> np.ndarray:
    share = 1 / (np.arange(levels) + 5)
    return rng.choice(levels, size, p=share / share.sum())


def _categories(rows: int, columns: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Half of the columns are categories of 10 to 5,000 levels."""
    latent = rng.standard_normal((rows, columns), np.float32)
    frame = pd.DataFrame(latent.copy(), columns=[f"x{column}" for column in range(columns)])
    for column, levels in enumerate(np.geomspace(10, 5000, columns // 2).astype(int)):
        codes = _zipf(levels, rows, rng)
        latent[:, column] = rng.standard_normal(levels)[codes]
        frame[f"x{column}"] = pd.Categorical.from_codes(codes, [f"level {code}" for code in range(levels)])
    return frame, latent


def _sparse(rows: int, columns: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Word counts: 50 words a row. The commonest words carry the signal."""
    words = _zipf(columns, rows * 50, rng).astype(np.int32)
    starts = np.arange(0, len(words) + 1, 50, dtype=np.int32)
    X = scipy.sparse.csr_matrix((np.ones(len(words), np.float32), words, starts), shape=(rows, columns))
    X.sum_duplicates()
    return X, X[:, : 2 * SIGNAL_COLUMNS].toarray() - np.float32(0.3)


def synthetic(kind: str, rows: int, columns: int, classes: int, scale: float) -> Data:
    rng = np.random.default_rng(0)
    rows = max(int(rows * scale), 500)
    test_rows = BATCH_ROWS if kind == "sparse" else min(BATCH_ROWS, 20_000_000 // columns)
    total = rows + max(int(test_rows * scale), 500)
    if kind == "sparse":
        X, latent = _sparse(total, columns, rng)
    elif kind == "categories":
        X, latent = _categories(total, columns, rng)
    else:
        X, latent = _dense(kind, total, columns, rng)
    if classes == 0:
        y = _signal(latent, rng) + 0.5 * rng.standard_normal(total)
    elif classes == 2:
        y = (2 * _signal(latent, rng) > rng.logistic(size=total)).astype(np.int64)
    else:
        y = np.argmax([2 * _signal(latent, rng) + rng.gumbel(size=total) for _ in range(classes)], axis=0)
        y[:classes] = range(classes)
    weights = rng.lognormal(sigma=0.5, size=rows) if kind == "weighted" else None
    X_test = take(X, slice(rows, None))
    return Data(take(X, slice(rows)), y[:rows], X_test, y[rows:], X_test, weights)


def public(path: Path, classes: int, scale: float) -> Data:
    """A shuffled 80/20 split of a Parquet file with a `target` column. The batch repeats the test rows."""
    frame = pd.read_parquet(path).sample(frac=1, random_state=0)
    frame = frame.iloc[: max(int(len(frame) * scale), 1000)].reset_index(drop=True)
    target = frame.pop("target").to_numpy()
    y = np.unique(target, return_inverse=True)[1] if classes else target.astype(float)
    for name in frame.select_dtypes("category"):
        # CatBoost refuses a missing category, so every library gets it as a level.
        frame[name] = (
            frame[name].cat.add_categories("missing").fillna("missing").cat.remove_unused_categories()
        )
    rows = len(frame) * 4 // 5
    X_test = frame.iloc[rows:]
    batch = X_test.iloc[np.arange(max(int(BATCH_ROWS / 2 * scale), 500)) % len(X_test)]
    return Data(frame.iloc[:rows], y[:rows], X_test, y[rows:], batch)
