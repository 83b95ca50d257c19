"""The tables in a folder of annotations that are none: gold labels, and our own outputs."""

import re
from collections.abc import Iterable

from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.sources.files import File, first_bytes, is_file
from lfc_jax.io.sources.parts import Part

OURS = "it is this program's own output"

_COMPANION = re.compile(r"(gold|truth|ground.?truth|audit|features)([\W_].*)?|.*[\W_]gold", re.I)
_STORED = re.compile(rb'\{\s*"format":\s*"lfc-jax')
# The columns that only a table of ours has together.
_OUTPUTS = (
    {"item", "label", "confidence", "annotations"},
    {"item", "annotations", "gain"},
    {"item", "score", "lower", "upper", "rank"},
    {"item", "position", "token", "label"},
    {"worker", "annotations", "flag"},
    {"worker", "annotations", "mean_gate"},
    {"answers", "items", "checked"},
)


def stray_name(part: Part) -> str:
    """Why a file is passed over before it is read, or nothing."""
    if _COMPANION.fullmatch(plain_name(part.name).stem):
        return "by its name it holds no annotations; name it beside the folder if it does"
    start = first_bytes(part.content, 40) if is_file(part.content) else b""
    return OURS if _STORED.match(start) else ""


def stray_text(file: File) -> str:
    """Likewise for a file that is not read as a table."""
    header = first_bytes(file, 2000).partition(b"\n")[0].decode(errors="replace")
    return OURS if is_stray(re.split(r"[,\t]", header.strip())) else ""


def is_stray(columns: Iterable[object]) -> bool:
    """Whether this program wrote a table with these columns."""
    names = set(columns)
    is_predicted = {"item", "label", "confidence"} <= names and "worker" not in names
    has_classes = any(str(name).startswith("p_") for name in names)
    return (is_predicted and has_classes) or any(ours <= names for ours in _OUTPUTS)
