import pytest

from tests.reports import open_study


@pytest.fixture(scope="module")
def study(qapp, tmp_path_factory):
    return open_study(tmp_path_factory.mktemp("study"), AccessionNumber="ACC-99")
