import pytest

from tests.support import Person, Server


@pytest.fixture
def person(tmp_path):
    """Makes a person, by name."""
    return lambda name="sato", url=None, **settings: Person(tmp_path / name, url, **settings)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One server without models, shared by a module's tests."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server.start()
