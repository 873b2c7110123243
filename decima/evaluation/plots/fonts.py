"""Finds installed fonts for the characters in users' names that matplotlib's own font lacks."""

import contextlib
import functools
import unicodedata
from collections.abc import Iterable, Iterator

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from decima.support.text import visible
from spark_env.support.notices import notice

_VARIATION_SELECTORS = set(map(chr, range(0xFE00, 0xFE10)))
_BOXES_ONLY = "Last Resort"
"""matplotlib's font of placeholders, which claims every character."""


def with_fonts_for(names: Iterable[str], figure: Figure) -> Figure:
    """The finished figure, its texts falling back on other fonts if one of the names needs them."""
    characters = {character for name in names if not name.isascii() for character in visible(name)}
    if characters and (families := _fallback_families(frozenset(characters))):
        for text in figure.findobj(Text):
            text.set_fontfamily([*rcParams["font.family"], *families])
    return figure


@functools.cache
def _fallback_families(characters: frozenset[str]) -> list[str]:
    # Joiners and variation selectors have no shape of their own.
    missing = {
        character for character in characters if unicodedata.category(character) != "Cf"
    } - _VARIATION_SELECTORS
    missing -= _drawn_by(font_manager.findfont(FontProperties()), missing)
    families: list[str] = []
    fonts = _installed_fonts()
    while missing and (font := next(fonts, None)):
        if font.name not in families and (drawn := _drawn_by(font.fname, missing)):
            families.append(font.name)
            missing -= drawn
    if missing:
        _say_what_to_install()
    return families


def _installed_fonts() -> Iterator[FontEntry]:
    yield from _plainest_first(fontManager.ttflist)
    # matplotlib lists the fonts once and keeps the list on disk, so it misses any installed since.
    listed = len(fontManager.ttflist)
    for path in sorted({*font_manager.findSystemFonts()} - {font.fname for font in fontManager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # A bitmap font, or a damaged one.
            fontManager.addfont(path)
    yield from _plainest_first(fontManager.ttflist[listed:])


def _plainest_first(fonts: list[FontEntry]) -> list[FontEntry]:
    upright = [font for font in fonts if font.style == "normal" and not font.name.startswith(_BOXES_ONLY)]
    return sorted(upright, key=lambda font: (font.weight != 400, "Sans" not in font.name, font.name))


def _drawn_by(font_path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(font_path)
    except (OSError, RuntimeError):  # Removed since matplotlib listed it.
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


@functools.cache
def _say_what_to_install() -> None:
    """Name the missing fonts once in a process, however many pictures there are."""
    notice(
        "some names show as boxes in the pictures, as no installed font has their characters. Install a Noto "
        "font for them and draw again: on Debian or Ubuntu, fonts-noto-cjk has Chinese, Japanese and Korean, "
        "and fonts-noto-core most other scripts"
    )
