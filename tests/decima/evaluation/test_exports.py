"""Tables, pictures and data frames that leave the tool."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest

import decima
from decima.cli import main
from tests.decima.evaluation.made_up import evaluation_of

AWKWARD = ["=1+1", r"a|b_*<i>\&", "[50%] --#1 {$}~^", "two\nlines"]


def test_names_stay_text_in_every_table(tmp_path):
    evaluation = evaluation_of(AWKWARD)
    csv, markdown, latex = (evaluation.save_table(tmp_path / f"t.{end}") for end in ("CSV", "md", "tex"))
    frame = pd.read_csv(csv)
    assert frame["scheme"].tolist() == ["'=1+1", *AWKWARD[1:]]
    assert frame["p95_jct_s"].tolist() == pytest.approx(evaluation.to_frame()["p95_jct_s"].tolist())
    first_cells = [re.split(r"(?<!\\)\|", line)[1].strip() for line in markdown.read_text().splitlines()[4:]]
    assert first_cells == ["=1+1", r"a\|b\_\*\<i\>\\\&", r"\[50%\] --#1 {\$}\~^", r"two\\nlines"]
    assert [line.partition(" & ")[0] for line in latex.read_text().splitlines()[6:8]] == [
        r"a\textbar{}b\_{*}\textless{}i\textgreater{}\textbackslash{}\&",
        r"{[}50\%] -{}-\#1 \{\$\}\textasciitilde{}\textasciicircum{}",
    ]


def test_a_table_replaces_only_our_own_file(tmp_path):
    evaluation = evaluation_of()
    for suffix in ("csv", "md", "tex"):
        path = evaluation.save_table(evaluation.save_table(tmp_path / f"t.{suffix}"))
        path.write_text("my paper")
        with pytest.raises(decima.InputError, match="would be overwritten"):
            evaluation.save_table(path)
    with pytest.raises(decima.InputError, match=r"must end in \.csv, \.md, \.tex"):
        evaluation.save_table(tmp_path / "t.xlsx")


def test_saved_results_export_again_and_new_ones_replace_their_pictures(tmp_path):
    evaluation = evaluation_of(["<a&b>", "srpt"], pictured=0)
    evaluation.save(tmp_path)
    assert (
        main(f"plot --result_folder {tmp_path} --picture_formats pdf svg --tables {tmp_path}/t.tex".split())
        == 0
    )
    assert (tmp_path / "t.tex").read_text() == evaluation.save_table(tmp_path / "direct.tex").read_text()
    picture = ElementTree.parse(tmp_path / "jct_cdf.svg").getroot()
    assert picture.get("width") == "244.8pt" and "<a&b> (mean" in "".join(picture.itertext())
    assert b"/Type3" not in (tmp_path / "jct_cdf.pdf").read_bytes()
    evaluation.save(tmp_path, ["pdf"])
    assert [path.name for path in tmp_path.glob("jct_cdf.*")] == ["jct_cdf.pdf"]


def test_lines_differ_without_their_colours():
    lines = decima.plot(evaluation_of(list("abcdefgh"), pictured=0))["jct_cdf"].axes[0].lines
    assert len({line.get_marker() for line in lines}) == len(lines) == 8


def test_the_frame_of_jobs_gives_the_figures():
    evaluation = evaluation_of()
    jobs = evaluation.jobs_frame()
    assert len(jobs) == 2 * 3 * 6 and jobs["deadline_ms"].isna().all()
    means = jobs.groupby("scheme")["jct_s"].mean()
    assert means.to_dict() == pytest.approx(evaluation.to_frame()["mean_jct_s"].to_dict())
