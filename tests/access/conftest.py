import pytest

from tests.access.company import Browser, Provider
from tests.access.connecting import URL
from tests.support import Team


@pytest.fixture(scope="module")
def running_provider(tmp_path_factory):
    with Provider(tmp_path_factory.mktemp("provider"), URL) as provider:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    return running_provider


@pytest.fixture
def company(tmp_path, storage, provider):
    """A server with a provider. It checks accounts only when a test calls `later`."""
    settings = provider.settings(URL, oidc_groups="partners", oidc_admins="Lead@example.com")
    with Team(tmp_path, **storage, **settings) as team:
        next(job for job in team.services.monitor.jobs if job.name == "accounts").stop()

        def signed_in(name):
            browser = Browser(URL, name, team)
            browser.page = browser.open()
            return browser

        def later(**span):
            team.wait(**span)
            team.services.company.check_due()

        team.signed_in, team.later = signed_in, later
        yield team
