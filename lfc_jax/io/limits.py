"""The largest inputs that are read. Each is checked before the memory for it is asked for."""

from lfc_jax.errors import InputError

MAX_CLASSES = 1_000
MAX_DECLARED_CLASSES = 10_000
MAX_WORKERS = 1_000_000
MAX_ROWS = 1_000_000_000
MAX_RANKED_PAIRS = 50_000_000  # A ranking of n items is n(n - 1)/2 comparisons.
MAX_COUNTED_VOTES = 100_000_000  # Each becomes a row.
# Annotations × classes for candidate sets, annotations × tokens for training on tags.
MAX_LABEL_CELLS = 4_000_000_000
# Annotations × classes where several are true, since each is then a decision of its own.
MAX_DECISIONS = 200_000_000
# Rows × columns of a workbook or of JSON records, whose every cell is a Python object.
MAX_OBJECT_CELLS = 200_000_000
MAX_FLOAT = 1e38  # of a float32
MAX_PIXELS = 80_000_000  # of one image
MAX_TEXT_BYTES = 8_000_000_000
MAX_JSON_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
# Long texts in Parquet or a workbook may come to this many bytes, or to this many times the file.
MAX_REPEATED_BYTES, MAX_TEXT_RATIO = 200_000_000, 1_000
MAX_JSON_DEPTH = 200


def check_limit(name: object, found: int, most: int, what: str, remedy: str) -> None:
    """Refuse a source that has more than ``most`` of something."""
    if found > most:
        raise InputError(f"{name}: has {found:,} {what}, and the most is {most:,}; {remedy}")
