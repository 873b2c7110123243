import os
from contextlib import ExitStack

import pytest

from tests.decima.spark.plugin.bench import jar_logic
from tests.decima.spark.plugin.live import Jvm


@pytest.fixture(scope="session")
def cache_home(tmp_path_factory):
    """The workers of one run share it, so that only one of them compiles the jar."""
    own = tmp_path_factory.getbasetemp()
    return (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "with a space"


@pytest.fixture(autouse=True)
def _own_cache(cache_home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_home))


@pytest.fixture(scope="module")
def jvm(tmp_path_factory):
    jvm = Jvm(tmp_path_factory.mktemp("jvm"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in jvm.environment.items():
            patch.setenv(name, value)
        yield jvm
        jvm.stop()


@pytest.fixture(scope="session")
def _bench(cache_home, tmp_path_factory):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(cache_home))
            call = stack.enter_context(jar_logic(tmp_path_factory.mktemp("bench")))
        yield call


@pytest.fixture
def jar(_bench):
    """Calls the jar's logic, which begins by knowing no query."""
    _bench("restart")
    return _bench
