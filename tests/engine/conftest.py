import pytest

from tests.engine.examples import example


@pytest.fixture
def box():
    return example()
