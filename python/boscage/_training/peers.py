"""The other workers of a fit, as its Python code sees them."""

import warnings
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Peers:
    """A worker that is alone. Every worker of a fit makes the same calls, in the same order."""

    def gather(self, value: T) -> list[T]:
        """Each worker's value, in the same order on all of them."""
        return [value]

    def warn(self, message: str, stacklevel: int) -> None:
        """To the user, who may be on another machine."""
        warnings.warn(message, stacklevel=stacklevel + 1)


ALONE = Peers()


def steady(value: Any) -> Any:
    """Drops the last bits of a result, which depend on the order in which workers added its terms."""
    mantissa, exponent = np.frexp(value)
    return np.ldexp(np.float32(mantissa).astype(np.float64), exponent)
