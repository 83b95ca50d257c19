"""``lfc_jax.provenance``: which code made a result."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path

import jax

from lfc_jax.errors import InputError
from lfc_jax.io.sources.files import PathLike

_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = ("lfc-jax", "jax", "flax", "optax", "numpy", "scipy", "pandas", "scikit-learn")


def provenance(*sources: PathLike) -> dict[str, str]:
    """What to keep beside a result, to tell later whether today's code would give the same.

    Args:
        *sources: Your own files, or folders of Python files, that the result depends on.

    Returns:
        ``code``, a hash of this package's source and of ``sources`` as they are on disk; the
        version of ``python`` and of each library that computes; and the ``device``.
    """
    digest = hashlib.sha256()
    for source in (_PACKAGE, *map(Path, sources)):
        files = sorted(source.rglob("*.py")) if source.is_dir() else [source]
        if not files or not files[0].is_file():
            raise InputError(f"{source}: is neither a file nor a folder of Python files")
        for path in files:
            digest.update(path.relative_to(source).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return {
        "code": digest.hexdigest()[:16],
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        "device": jax.devices()[0].device_kind,
    }
