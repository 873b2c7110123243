"""Promises about the project as a whole."""

import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.helpers import ROOT, run_python

LOADED = (
    "import sys; print(*sorted({{'tensorflow', 'decima', 'numba', 'numpy'}} & {{*sys.modules}} - {allowed}))"
)


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("import spark_env.heuristics, spark_env.simulator.stepping", {"numba", "numpy"}),
        (
            "import decima.cli.evaluate, decima.cli.plot, decima.cli.train, decima.api",
            {"decima", "numba", "numpy"},
        ),
        ("from decima.cli.flags import parse_flags; parse_flags('train', [], '')", {"decima", "numpy"}),
    ],
)
def test_heavy_imports_stay_where_they_belong(code, allowed):
    assert run_python(f"{code}; {LOADED.format(allowed=allowed)}") == ""


def test_the_import_contract_orders_every_package():
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]
    ordered = {name.strip() for layer in contract["layers"] for name in layer.split("|")}
    assert ordered == {
        f"{package}.{module.name}"
        for package in ("decima", "spark_env")
        for module in pkgutil.iter_modules([ROOT / package])
    }


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [project["optional-dependencies"][name] for name in ("spark", "dask", "tensorboard")]
    declared = {
        re.match(r"[\w-]+", requirement)[0].replace("-", "_").replace("pillow", "PIL")
        for requirements in (project["dependencies"], *extras)
        for requirement in requirements
    }
    imported = set()
    for path in [*(ROOT / "decima").rglob("*.py"), *(ROOT / "spark_env").rglob("*.py")]:
        names = re.findall(
            r"^\s*(?:import (\w+)[\w.]*(?: as \w+)?(?:$|  #)|from (\w+)\S* import )", path.read_text(), re.M
        )
        imported.update(map("".join, names))
    assert imported - sys.stdlib_module_names - declared == {"decima", "spark_env"}


def test_the_wheel_carries_its_recipes_and_checkpoints(tmp_path):
    shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"),
    )
    build = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        tmp_path,
        tmp_path / "source",
    ]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("decima_scheduler-*.whl"))).extractall(tmp_path / "site")
    code = (
        "from decima.policy.checkpoint import find_checkpoint; "
        "from decima.training.runs.recipes import read_model; "
        "read_model('paper'); print(find_checkpoint('default'))"
    )
    assert (tmp_path / "site" / "decima" / "spark" / "report" / "templates" / "page.css").is_file()
    scala = [
        sorted(path.name for path in root.glob("decima/spark/plugin/scala/**/*.scala"))
        for root in (tmp_path / "site", ROOT)
    ]
    assert "DecimaPlugin.scala" in scala[0] == scala[1]
    found = run_python(code, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
    assert found == str(tmp_path / "site" / "decima" / "shipped" / "pretrained" / "default.npz")
