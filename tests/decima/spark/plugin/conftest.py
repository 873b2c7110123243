import pytest

from tests.decima.spark.plugin.live import Jvm


@pytest.fixture(scope="session")
def cache_home(tmp_path_factory):
    return tmp_path_factory.mktemp("with a space")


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
