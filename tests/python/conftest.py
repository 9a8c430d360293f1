import pytest

import libhalo as halo


@pytest.fixture(scope="session")
def context():
    return halo.Context(parts=4)
