"""Commands beside evaluate replace their own output, and nobody else's."""

import pytest

from decima.cli import benchmark, main, reproduce
from decima.studies.benchmark.figure import Measured, MeasuredTable
from decima.studies.reproduce.findings import Section


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("benchmark --parts episode --output figures.json", "figures.json"),
        ("reproduce --experiments search --result_folder .", "report.html"),
    ],
)
def test_only_earlier_output_is_replaced(tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(
        benchmark._SPEED_PARTS, "episode", lambda _: [Measured("a", 1, "s", ""), MeasuredTable("b", [["c"]])]
    )
    monkeypatch.setitem(reproduce._EXPERIMENTS, "search", lambda _: Section("", "", [], [], []))
    assert [main(command.split()), main(command.split())] == [0, 0]
    (tmp_path / name).write_text(theirs := '{"format": 1, "figures": [{"mine": 1}]}')
    assert main(command.split()) == 2
    assert (tmp_path / name).read_text() == theirs
