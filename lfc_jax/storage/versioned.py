"""The JSON files that we store, each of which names its format and its version."""

import json
from typing import Any

from lfc_jax.errors import InputError
from lfc_jax.io.sources.archives import decompressed
from lfc_jax.io.sources.decoding import read_text
from lfc_jax.io.sources.files import PathLike, hold
from lfc_jax.io.sources.nesting import check_nesting


def read_versioned(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """The file's content, if it is of this format and of a version that this release reads."""
    text = read_text(decompressed(hold(path)))
    check_nesting(path, text.encode())
    try:
        stored = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: damaged: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged: a value is too deep or too long") from error
    if not isinstance(stored, dict) or stored.get("format") != kind:
        raise InputError(f"{path}: not an {kind}")
    if stored.get("version") not in range(1, version + 1):
        raise InputError(
            f"{path}: is format version {stored.get('version')!r}, and this release reads up to "
            f"{version}; upgrade lfc-jax"
        )
    return stored
