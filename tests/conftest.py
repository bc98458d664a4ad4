import gc
import os
import shutil

import pytest
from hypothesis import settings

from teamrecall.config import Settings
from teamrecall.language.models.loading import Models, load_embedder, load_reranker
from teamrecall.state.opening import open_state
from tests.postgres import Cluster
from tests.support import Person, Server, Team

OTHER_PROGRAMS = {"server", "running", "person", "cluster", "browser", "running_provider"}  # fixtures that start one

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

for name in list(os.environ):
    if name.startswith("TEAMRECALL_") and name != "TEAMRECALL_CACHE_DIR":
        del os.environ[name]


@pytest.fixture(scope="session")
def models():
    """The real default models. The first run on a machine downloads and converts them."""
    return Models(load_embedder(Settings()), load_reranker(Settings()))


@pytest.fixture(scope="session")
def migrated_state(tmp_path_factory):
    """An empty state.db to copy, since the migrations take a third of a small test's time."""
    state = open_state(tmp_path_factory.mktemp("migrated"))
    state.close()
    return state.file


@pytest.fixture(scope="module", autouse=True)
def frozen_imports():
    """Keeps the garbage collector from going through all imported modules again and again, as the server does."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as cluster:
        yield cluster


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out what starts other programs, or is marked slow.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=list(filter(_is_slow, items)))
        items[:] = [item for item in items if not _is_slow(item)]


def _is_slow(item):
    is_on_postgresql = hasattr(item, "callspec") and item.callspec.params.get("storage") == "postgresql"
    return is_on_postgresql or item.get_closest_marker("slow") or OTHER_PROGRAMS.intersection(item.fixturenames)


def pytest_generate_tests(metafunc):
    """Whatever uses `team` or `plain` runs on both stores, unless it is marked `files_only`."""
    if "storage" in metafunc.fixturenames:
        files_only = metafunc.definition.get_closest_marker("files_only")
        metafunc.parametrize("storage", ["files"] if files_only else ["files", "postgresql"], indirect=True)


@pytest.fixture
def storage(request, tmp_path, migrated_state):
    """The settings that choose a store."""
    if request.param == "files":
        (tmp_path / "data").mkdir(mode=0o700)
        shutil.copy(migrated_state, tmp_path / "data")
        yield {}
        return
    cluster = request.getfixturevalue("cluster")
    yield {"database_url": (url := cluster.new_database(with_tables=True))}
    cluster.drop(url)


@pytest.fixture
def team(tmp_path, models, storage):
    with Team(tmp_path, models, **storage) as team:
        yield team


@pytest.fixture
def plain(tmp_path, storage):
    """A server without models, for where meaning plays no part."""
    with Team(tmp_path, **storage) as team:
        yield team


@pytest.fixture
def server(tmp_path):
    """The real program, not yet started."""
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def person(tmp_path):
    """Makes a person, by name."""
    return lambda name="sato", url=None, **settings: Person(tmp_path / name, url, **settings)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One server without models, shared by a module's tests."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server.start()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI sets NO_SKIPS, so that a missing browser cannot pass unnoticed."""
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
    return report
