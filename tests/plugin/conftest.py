import pytest


@pytest.fixture(autouse=True)
def _own_database(mongodb):
    yield
    import fiftyone as fo

    fo.delete_datasets("*")


@pytest.fixture
def dataset():
    from tests.datasets import digits_dataset

    return digits_dataset()
