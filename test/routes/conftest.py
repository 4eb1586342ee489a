import pytest
from support.route_scenes import teach_test_route


@pytest.fixture(scope="session")
def taught_route(tmp_path_factory):
    return teach_test_route(tmp_path_factory.mktemp("taught"))
