"""One look for all figures: colour-blind safe, and told apart by shape too, for grey print."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, without its yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "o^sDvP"
LINES = ("-", "--", "-.", ":")
GREY = "#6b6b6b"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' labels are text, whatever dollar signs they hold
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9.5,
    "legend.frameon": False,
    "svg.hashsalt": "oc",
    "pdf.fonttype": 42,
}
LONGEST_LABEL = 24


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    figure: Figure
    is_wide: bool = False


@contextmanager
def styled() -> Iterator[None]:
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def new_plot(
    x: str = "", y: str = "", size: tuple[float, float] = (4.4, 3.4)
) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="constrained")
    return figure, figure.add_subplot(xlabel=x, ylabel=y)


def line(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": LINES[number % len(LINES)]}


def dots(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def short(label: object) -> str:
    # matplotlib leaves a label that starts with an underscore out of the legend.
    text = re.sub("^_", " ", str(label))
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…"


def rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
    with styled():
        figure.savefig(buffer, format=kind, dpi=170, metadata=undated.get(kind))
    return buffer.getvalue()


def picture_files(pictures: Iterable[Picture], label: str = "") -> dict[str, bytes]:
    """PNG and PDF files by name. Each carries its caption and the label, as files get passed on."""
    files: dict[str, bytes] = {}
    for picture in pictures:
        with styled():
            title = f"{picture.caption}\n{label}".strip()
            # A figure with fixed margins has room for this only at its very top.
            place = {} if picture.figure.get_layout_engine() else {"y": 0.998}
            picture.figure.suptitle(title, fontsize=8, wrap=True, **place)
        files |= {f"{picture.name}.{k}": rendered(picture.figure, k) for k in ("png", "pdf")}
    return files
