"""Users' names in pictures, and in the pictures' file names."""

import io
import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

import decima
from decima.evaluation.plots import fonts, result_pictures, style
from decima.evaluation.plots.result_pictures import draw_named_job
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Job, Stage, Workload
from tests.decima.evaluation.made_up import evaluation_of, write_png

RARE = "\U0010abcd"
"""A character for private use, which no font on the machine will have."""


@pytest.fixture(autouse=True)
def no_fonts_found_yet(monkeypatch):
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    fonts._fallback_families.cache_clear()
    fonts._say_what_to_install.cache_clear()


def write_font(path, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((250, 700))
    pen.lineTo((500, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(character): "triangle"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (500, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangle", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def draw_without_warnings(figures):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # Of a missing glyph, or of a layout that collapsed.
        for figure in figures.values():
            figure.savefig(io.BytesIO(), format="png", dpi=20)


def test_a_font_that_is_newer_than_matplotlibs_list_is_used(tmp_path, monkeypatch, capsys):
    (tmp_path / "damaged.ttf").write_text("no font")
    installed = [str(tmp_path / "damaged.ttf"), write_font(tmp_path / "triangle.ttf", RARE)]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: installed)
    figures = decima.plot(evaluation_of([f"scheme {RARE}"], f"job {RARE}"))
    draw_without_warnings(figures)
    assert figures["dag"].axes[0].title.get_fontfamily()[-1] == "Triangle"
    assert not capsys.readouterr().err


def test_without_such_a_font_one_note_says_what_to_install(capsys):
    decima.plot(evaluation_of([f"scheme {RARE}"], f"job {RARE}"))
    [note] = capsys.readouterr().err.splitlines()
    assert "fonts-noto-cjk" in note


def test_awkward_labels_are_all_shown_and_need_no_other_font(monkeypatch, capsys):
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: pytest.fail("fonts were searched for"))
    figures = decima.plot(evaluation_of(["_café", "a\r\0\udcff", "x" * 5000], "cr\rname"))
    draw_without_warnings(figures)
    shown = [
        text.get_text().strip("\u200b").partition(" (mean")[0]
        for text in figures["jct_cdf"].legends[0].get_texts()
    ]
    assert shown == ["_café", r"a\r\x00\udcff", f"{'x' * 20}…{'x' * 19}"]
    assert not capsys.readouterr().err


@pytest.fixture
def draw(tmp_path, monkeypatch):
    monkeypatch.setattr(result_pictures, "_job_dag", lambda _: None)
    write_png(marked := tmp_path / "marked", "Decima")
    monkeypatch.setattr(style, "as_bytes", lambda *_: marked.read_bytes())

    def draw(*names):
        workload = Workload([Job(name, [Stage(1, 1)]) for name in names])
        return [draw_named_job(workload, name, tmp_path)[0].name for name in names]

    return draw


def test_different_names_never_share_a_file(draw):
    names = [
        "a/b",
        "a b",
        "a_b",
        "A_b",
        "x" * 60,
        "x" * 61,
        "\U00020000" * 99,
        "caf\u00e9",
        "cafe\u0301",
        "Q",
        "q",
    ]
    files = draw(*names)
    assert draw(*names) == files
    assert len({file.casefold() for file in [*files, *draw("Other"), *draw("other")]}) == len(names) + 2


def test_plain_names_are_their_files_names(draw):
    assert draw("app-job-0", "Q1", "売上") == ["dag_app-job-0.png", "dag_Q1.png", "dag_売上.png"]


def test_someone_elses_picture_of_a_job_is_kept(draw, tmp_path):
    write_png(tmp_path / "dag_a.png", "Decima")
    assert draw("a") == ["dag_a.png"]
    write_png(tmp_path / "dag_a.png", "GIMP")
    with pytest.raises(InputError, match=r"dag_a\.png: would be overwritten"):
        draw("a")
