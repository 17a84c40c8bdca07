"""Whatever is done to a store, and in whatever order, it holds what the model says: no less and no more."""

import random

import pytest

from e2e.sequences.steps import STEPS, Run
from tests import servers
from tests.daemons import database

RUNS = [(1, 3), *(pytest.param(seed, 8, marks=pytest.mark.full) for seed in range(2, 22))]


@pytest.fixture(scope="module")
def admin_dsn():
    with servers.postgres() as dsn:
        yield dsn


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(("seed", "rounds"), RUNS)
def test_a_random_sequence_loses_nothing(admin_dsn, tmp_path, seed, rounds):
    with database(admin_dsn) as dsn, Run(dsn, tmp_path, random.Random(seed)) as run:
        run.start()
        taken = set()
        for _ in range(rounds):
            taken |= run.round()
    assert taken == set(STEPS), "some steps never had anything to act on"
