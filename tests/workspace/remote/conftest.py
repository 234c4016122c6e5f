import pytest

from support.remote import box, server, sshd  # noqa: F401


@pytest.fixture(scope="module", autouse=True)
def disconnected_afterwards(pool):
    yield
    pool.remotes.close()
