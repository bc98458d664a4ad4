import os

import pytest
from hypothesis import settings

from teamrecall.config import Settings
from teamrecall.language.models.loading import Models, load_embedder, load_reranker
from tests.support import Server, Team

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

for name in list(os.environ):
    if name.startswith("TEAMRECALL_") and name != "TEAMRECALL_CACHE_DIR":
        del os.environ[name]


@pytest.fixture(scope="session")
def models():
    """The real default models. The first run on a machine downloads and converts them."""
    return Models(load_embedder(Settings()), load_reranker(Settings()))


@pytest.fixture
def team(tmp_path, models):
    with Team(tmp_path, models) as team:
        yield team


@pytest.fixture
def plain(tmp_path):
    """A server without models, for where meaning plays no part."""
    with Team(tmp_path) as team:
        yield team


@pytest.fixture
def server(tmp_path):
    """The real program, not yet started."""
    with Server(tmp_path) as server:
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI sets NO_SKIPS, so that a missing browser cannot pass unnoticed."""
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
    return report
