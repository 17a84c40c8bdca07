import pytest

from tests.teams import Team, three_daemons


@pytest.fixture(scope="session")
def daemons(admin_dsn, tmp_path_factory):
    with three_daemons(admin_dsn, tmp_path_factory.mktemp("daemons")) as daemons:
        yield daemons


@pytest.fixture
def team(daemons, tmp_path):
    with Team(tmp_path, daemons) as team:
        yield team


@pytest.fixture
def ann(team):
    return team.join("Ann")


@pytest.fixture
def bob(team):
    return team.join("Bob")
