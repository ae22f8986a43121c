"""Training and test rows, and seeded synthetic tables with a non-linear signal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

BATCH_ROWS = 100_000
SIGNAL_COLUMNS = 20


def take(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


@dataclass(frozen=True)
class Data:
    X: Any
    y: np.ndarray
    classes: int  # 0 for regression
    X_test: Any = None
    y_test: Any = None
    X_batch: Any = None  # what batch prediction is timed on
    weights: np.ndarray | None = None

    def split(self, trained: Any, tested: Any) -> "Data":
        """Divides the training rows."""
        X_test = take(self.X, tested)
        return Data(take(self.X, trained), self.y[trained], self.classes, X_test, self.y[tested], X_test)

    def repeat_test_rows(self, count: int) -> Any:
        return take(self.X_test, np.arange(count) % len(self.y_test))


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


def synthetic(kind: str, rows: int, columns: int, classes: int, test_rows: int) -> Data:
    rng = np.random.default_rng(0)
    total = rows + test_rows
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
    return replace(Data(X, y, classes).split(slice(rows), slice(rows, None)), weights=weights)
