"""Figures that need no pyplot, show names as plain text, and can be put in a page."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

BLUE, RED, GREY = "#2a66a8", "#c2410c", "#5b6472"

# In inches. Shrunk to a phone 360 pixels wide, text of 9 points is still over 10 pixels high.
_PAGE_WIDTH = 3.8
_PAGE_HEIGHT_SCALE = 0.85

# matplotlib's own font lacks most Asian scripts; any of these that is installed fills in.
_FALLBACKS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Arial Unicode MS",
)
_NOT_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class _Picture(Figure):
    """A notebook shows a bare Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_axes(xlabel: str, ylabel: str, height: float = 3.0) -> tuple[Figure, Axes]:
    """A figure with one plot, in the report's style."""
    figure, (axes,) = new_panels(1, (4.8, height))
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure, axes


def new_panels(n: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A row of plots that share their vertical axis."""
    figure = _Picture(figsize=size, layout="constrained")
    panels = list(figure.subplots(1, n, sharey=True, squeeze=False)[0])
    for axes in panels:
        axes.set(axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color("#b8bfc9")
        axes.tick_params(which="both", color="#b8bfc9", labelsize=9)
    return figure, panels


def short(names: Iterable[object], most: int = 16) -> list[str]:
    """Names cut in the middle to fit, with spaces for characters that cannot be drawn."""
    texts = (_NOT_XML.sub(" ", str(name)) for name in names)
    return [t if len(t) <= most else f"{t[: most - 6]}…{t[-5:]}" for t in texts]


@cache
def as_written() -> dict[str, Any]:
    """Text properties under which ``$x$`` is no formula."""
    installed = set(get_font_names())
    fonts = ["DejaVu Sans", *(name for name in _FALLBACKS if name in installed), "sans-serif"]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def embedded(plot: Callable[..., Figure], *arguments: Any) -> str:
    """A plot as the address of an SVG image, whose text is drawn by the reader's own fonts."""
    buffer = io.BytesIO()
    style = ["default", {"svg.fonttype": "none", "svg.hashsalt": "lfc"}]
    with matplotlib.style.context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure = plot(*arguments)
        figure.set_size_inches(_PAGE_WIDTH, figure.get_figheight() * _PAGE_HEIGHT_SCALE)
        figure.savefig(buffer, format="svg", dpi=200, metadata=metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
