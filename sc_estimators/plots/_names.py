"""Draw users' names as plain text."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.text import Text

_HEAD, _TAIL = 15, 12


def shorten(name: Any) -> str:
    """A name on one line. A long one loses its middle, since like names differ at an end."""
    text = " ".join(str(name).splitlines())
    return text if len(text) <= _HEAD + 1 + _TAIL else f"{text[:_HEAD]}…{text[-_TAIL:]}"


def as_written(texts: Iterable[Text]) -> None:
    """Turn off mathtext and TeX, and add installed fonts for characters that the font lacks."""
    from matplotlib.font_manager import findfont

    for text in texts:
        text.set(parse_math=False, usetex=False)
        missing = set(map(ord, text.get_text())) - _characters(findfont(text.get_fontproperties()))
        if missing:
            text.set_fontfamily([*text.get_fontfamily(), *_families_with(frozenset(missing))])


@cache
def _characters(font_path: str) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    return frozenset(get_font(font_path).get_charmap())


@cache
def _families_with(missing: frozenset[int]) -> tuple[str, ...]:
    """Font families that between them hold as many of these characters as can be found."""
    from matplotlib.font_manager import fontManager
    from matplotlib.ft2font import FT2Font

    families = []
    for font in sorted(fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        # Last Resort has a placeholder for every character.
        if (
            not missing
            or font.style != "normal"
            or "lastresort" in font.name.replace(" ", "").lower()
        ):
            continue
        try:
            index = FT2Font(font.fname).get_char_index
        except (OSError, RuntimeError):  # matplotlib's list outlives a font that is removed.
            continue
        if found := set(filter(index, missing)):
            families.append(font.name)
            missing -= found
    return tuple(families)
