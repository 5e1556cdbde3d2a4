import os
import shutil

import pytest
from hypothesis import settings

from symbiote.testing import ModelServer
from tests.postgres import Postgres, programs
from tests.running import RunningDaemon

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each daemon that a test starts would compile every module anew


def pytest_addoption(parser):
    parser.addoption("--download", action="store_true", help="also run the tests that download models")
    parser.addoption("--real-model", action="store_true", help="also give jobs to a real model: 3.4 GB to download")
    parser.addoption("--soak", action="store_true", help="run the soak tests twenty times as long")
    parser.addoption("--soak-kills", type=int, help="how often the soak of every door kills the daemon")
    parser.addoption("--soak-seed", type=int, default=1, help="the seed of the soak test's traffic and faults")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--real-model"):
        items[:] = [item for item in items if not item.get_closest_marker("real_model")]


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        if not shutil.which(marker.args[0]):
            pytest.skip(f"needs the program {marker.args[0]}")
    if item.get_closest_marker("download") and not (item.config.getoption("--download") or os.environ.get("CI")):
        pytest.skip("downloads a model; add --download to run it")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
    assert not server.faults, "the daemon sent a request that a real provider would refuse"


@pytest.fixture
def daemon(tmp_path, model):
    """A real `symbiote` process in an empty home: configured, not yet started."""
    daemon = RunningDaemon(tmp_path).configure(providers=[model.provider()])
    yield daemon
    daemon.stop()
    print(daemon.output.read_text(encoding="utf-8", errors="replace")[-4000:])


@pytest.fixture
def agent(daemon):
    return daemon.start()


@pytest.fixture(scope="session")
def shared_postgres():
    if not programs():
        pytest.skip("needs PostgreSQL")
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture
def database(shared_postgres):
    """The URL of an empty database, on a server that the tests share."""
    return shared_postgres.new_database()


@pytest.fixture
def postgres():
    """A server of the test's own, to `kill()`, `stop()` and `start()`. Its `url()` is an empty database."""
    if not programs():
        pytest.skip("needs PostgreSQL")
    with Postgres() as server:
        yield server
