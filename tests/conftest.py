import pytest
from hypothesis import HealthCheck, settings

# The same examples in every run, and no limit on time, as a first call may compile.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# They start first, or one worker would be left with them at the end while the other idles.
SLOWEST_FILES = (
    "training/test_runs.py",
    "release/test_commands.py",
    "plugin/test_live.py",
    "policy/test_own_network.py",
    "workers/test_dask.py",
    "policy/test_actor.py",
    "lookahead/test_futures.py",
    "release/test_files.py",
    "real_spark/test_record.py",
    "tests/test_manual.py",
    "decima/test_api.py",
    "policy/test_network.py",
    "training/test_loop.py",
    "decima/test_pretrained.py",
)


def pytest_collection_modifyitems(items):
    def place(item):
        matches = (number for number, name in enumerate(SLOWEST_FILES) if item.path.match(name))
        return next(matches, len(SLOWEST_FILES))

    items.sort(key=place)


@pytest.fixture(autouse=True)
def _short_contest(request, monkeypatch):
    """Finding the strongest heuristic takes seconds, so only tests that ask for `whole_contest` do it all."""
    if "whole_contest" not in request.fixturenames:
        monkeypatch.setattr("decima.schedulers.strongest._SECONDS_FOR_A_TRY", 0)


@pytest.fixture
def whole_contest():
    """Lets the strongest heuristic be tuned as it is for users."""
