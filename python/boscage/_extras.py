"""Says what to install when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(requirement: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'{error}. For {purpose}, run: pip install "{requirement}"'
        raise ModuleNotFoundError(message, name=error.name) from error
