import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The other libraries are slow on small data when their threads compete for cores."""
    with threadpool_limits(1):
        yield
