from contextlib import ExitStack

import pytest

from tests.support import Server


@pytest.fixture
def database(cluster):
    yield (url := cluster.new_database())
    cluster.drop(url)


@pytest.fixture
def replica(tmp_path, database):
    """Makes replicas of the real program, each with folders of its own, not yet started."""
    with ExitStack() as running:
        yield lambda name, **settings: running.enter_context(
            Server(tmp_path / name, **{"database_url": database} | settings)
        )
