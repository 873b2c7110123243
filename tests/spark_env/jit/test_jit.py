import pytest

from tests.helpers import run_python

CALLER = """
from callee import base
from spark_env.jit import entry_point

@entry_point
def doubled():
    return 2 * base()
"""
CALLEE = """
from spark_env.jit import kernel

@kernel
def base():
    return {}
"""
REPORT = "from caller import doubled; print(doubled(), sum(doubled.stats.cache_hits.values()))"


def test_the_cache_follows_callees_and_survives_damage(tmp_path):
    def result_and_hits():
        return run_python(REPORT, cwd=tmp_path, env={"NUMBA_CACHE_DIR": str(tmp_path / "cache")})

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert [result_and_hits(), result_and_hits()] == ["2 0", "2 1"]
    (tmp_path / "callee.py").write_text(CALLEE.format(50))
    assert result_and_hits() == "100 0"
    for path in (tmp_path / "cache").rglob("*.nb?"):
        path.write_bytes(b"cut")
    assert [result_and_hits(), result_and_hits()] == ["100 0", "100 1"]


def test_an_entry_point_awaits_its_first_compile_only_until_it_is_on_disk(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    ask = "from caller import doubled; from spark_env import jit; "
    ask += "print(jit.awaits_first_compile(doubled)); doubled()"
    environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [run_python(ask, cwd=tmp_path, env=environment) for _ in range(2)] == ["True", "False"]


def test_kernels_run_with_nowhere_to_cache(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    blocked = tmp_path / "__pycache__"
    blocked.write_text("a file, so that no folder can be made here or below")
    environment = {"NUMBA_CACHE_DIR": "", "HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert run_python(REPORT, cwd=tmp_path, env=environment) == "2 0"


@pytest.mark.parametrize("how", ["from far.sizes import LANES", "from far import sizes\nLANES = sizes.LANES"])
def test_the_cache_follows_constants_of_any_module_that_is_imported(tmp_path, how):
    def result_and_hits():
        return run_python(REPORT, cwd=tmp_path, env={"NUMBA_CACHE_DIR": str(tmp_path / "cache")})

    (tmp_path / "far").mkdir()
    (tmp_path / "far" / "__init__.py").touch()
    (tmp_path / "far" / "sizes.py").write_text("from .widths import WIDTH\nLANES = WIDTH")
    (tmp_path / "far" / "widths.py").write_text("WIDTH = 16")
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(how + CALLEE.format("LANES"))
    assert result_and_hits() == "32 0"
    (tmp_path / "far" / "unrelated.py").write_text("WIDTH = 1")
    assert result_and_hits() == "32 1"
    (tmp_path / "far" / "widths.py").write_text("WIDTH = 8")
    assert result_and_hits() == "16 0"


def test_compiling_can_be_stopped_and_then_done_again(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    code = """
from caller import doubled
from spark_env.jit.heartbeat import listening
try:
    with listening(lambda _: 1 / 0):
        doubled()
except ZeroDivisionError:
    print("stopped", doubled())"""
    assert run_python(code, cwd=tmp_path, env={"NUMBA_CACHE_DIR": str(tmp_path / "cache")}) == "stopped 2"
