"""Fonts for the characters that Matplotlib's own lacks, such as Chinese and Japanese."""

import warnings

from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

from hsicreg.errors import EmbeddingWarning

# The usual ones of Linux, macOS and Windows, and one that comes with Matplotlib.
FAMILIES = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei"),
    *("Droid Sans Fallback", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("PingFang SC", "Hiragino Sans", "Apple SD Gothic Neo", "Arial Unicode MS"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    "STIXGeneral",
)


def add_fallback_fonts(artist: Artist) -> None:
    """Add the installed `FAMILIES` to each text in `artist`. Warn once if they do not suffice."""
    # Matplotlib would log each family that it lacks.
    installed = sorted(set(FAMILIES) & set(fontManager.get_font_names()), key=FAMILIES.index)
    undrawn = False
    for text in artist.findobj(Text):
        if text.get_text().isascii():
            continue
        # A file name that is not UTF-8 holds lone surrogates, at which Matplotlib raises.
        text.set_text(text.get_text().encode(errors="replace").decode())
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *installed])))
        fonts = [
            get_font(findfont(FontProperties(family=[name]))) for name in text.get_fontfamily()
        ]
        for letter in filter(str.isprintable, text.get_text()):
            undrawn |= not any(font.get_char_index(ord(letter)) for font in fonts)
    if undrawn:
        warnings.warn(
            "Some characters are drawn as boxes. Install Noto Sans CJK and delete Matplotlib's "
            "cache folder, or add a font that has them to Matplotlib's setting font.family. "
            "The interactive page uses the browser's fonts.",
            EmbeddingWarning,
            stacklevel=2,
        )
