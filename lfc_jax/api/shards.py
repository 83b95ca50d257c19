"""``lfc_jax.read_shard``: each process reads its own files of a job that none could hold."""

import json
from dataclasses import dataclass, replace
from typing import Any, Unpack

import jax
import numpy as np
import pandas as pd
from jax.experimental.multihost_utils import process_allgather

from lfc_jax._kernels.sharding import assemble, split
from lfc_jax.annotations import Annotations, checked
from lfc_jax.data.codes import as_text
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import encode, folded, look_up, plain_spelling
from lfc_jax.devices import own_devices
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.reading import Reading, check_reading
from lfc_jax.io.sources.parts import gather
from lfc_jax.tasks.classes.labels import ClassHead


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Shard:
    """One process's share of a job.

    Attributes:
        annotations: Those of all processes, as from `shard`. Only this one's are held here.
        items: This process's own.
        workers: Those of all processes, in the order of their codes.
        classes: Likewise.
        summary: What this process read and left out.
    """

    annotations: Annotations
    items: pd.Index
    workers: pd.Index
    classes: pd.Index
    summary: str

    def to_frame(self, posterior: jax.Array) -> pd.DataFrame:
        """``item``, ``label``, ``confidence`` and ``p_<class>`` for this process's items."""
        a: Any = self.annotations
        shape = a.n_items, a.n_classes
        if posterior.shape != shape:
            raise ValueError(f"the posterior must have shape {shape}; got {posterior.shape}")
        pieces = jax.device_put(posterior, a.item.sharding).addressable_shards
        pieces = sorted(pieces, key=lambda piece: a.devices.index(piece.device))
        p = np.concatenate([piece.data for piece in pieces])[: len(self.items)]
        return ClassHead(self.classes).table(self.items, p, p.argmax(1))

    def __repr__(self) -> str:
        return self.summary


def read_shard(source: Source, **reading: Unpack[Reading]) -> Shard:
    """Read this process's files of classes or sets, and spread them over its devices.

    Every process must make the same call. Process p of n reads files p, p + n and so on, in the
    order of their names. Only the workers' and classes' names and the items' hashes are exchanged.

    Args:
        source: A folder of Parquet or other tables, or a list of files. All the answers to an item
            must be in one file.
        **reading: How the tables are read, as for `aggregate`.

    Raises:
        InputError: In every process, if any cannot use its files.
    """
    check_reading("read_shard", reading)
    devices = tuple(jax.devices())
    own = own_devices(devices)
    try:
        crowd = _own_crowd(source, reading)
        said: dict[str, Any] = {
            "workers": crowd.workers.tolist(),
            "classes": crowd.classes.tolist(),
        }
        said |= {"sets": crowd.has_sets, "each": -(-len(crowd.items) // len(own))}
    except InputError as error:
        said = {"error": str(error)}
    heard = [json.loads(x.tobytes()) for x in _from_all(json.dumps(said, default=str).encode())]
    if errors := [one["error"] for one in heard if "error" in one]:
        raise InputError(errors[0])
    _check_apart(crowd)
    workers = _union([one["workers"] for one in heard], keep_case=True)
    classes = _union([one["classes"] for one in heard], crowd.spelling.keep_case)
    code = look_up(classes, crowd.classes, crowd.spelling.keep_case).astype(np.int32)
    if any(one["sets"] for one in heard):
        ticks = code[:, None] == np.arange(len(classes))
        label = crowd.label @ ticks if crowd.has_sets else ticks[crowd.label]
    else:
        label = code[crowd.label]
    worker = look_up(workers, crowd.workers).astype(np.int32)[crowd.worker]
    sizes = {"n_items": len(crowd.items), "n_workers": len(workers), "n_classes": len(classes)}
    each = max(one["each"] for one in heard)
    parts = split(checked(crowd.item, worker, label, None, **sizes), len(own), each)
    length = int(process_allgather(np.int32(max(len(part.item) for part in parts))).max())
    return Shard(
        annotations=assemble(dict(zip(own, parts, strict=True)), devices, each, length),
        items=crowd.items,
        workers=workers.rename("worker"),
        classes=classes,
        summary="\n".join(crowd.describe()),
    )


def _own_crowd(source: Source, reading: Reading) -> Crowd:
    files, processes = gather(source, "annotations"), jax.process_count()
    if len(files.parts) < processes:
        some = count(len(files.parts), "file")
        raise InputError(f"{files.name}: has {some}, and each of {processes} processes needs one")
    crowd = read_crowd(
        replace(files, parts=files.parts[jax.process_index() :: processes]), **reading
    )
    crowd.check_has_workers("read_shard")
    if crowd.gold is not None:
        note = "The export's own gold answers are not used."
        return replace(crowd, gold=None, notes=[*crowd.notes, note])
    return crowd


def _from_all(content: bytes) -> list[np.ndarray]:
    """Each process's bytes."""
    sizes = np.ravel(process_allgather(np.int32(len(content))))
    padded = np.frombuffer(content.ljust(sizes.max()), np.uint8)
    rows = np.reshape(process_allgather(padded), (len(sizes), -1))
    return [row[:size] for row, size in zip(rows, sizes, strict=True)]


def _check_apart(crowd: Crowd) -> None:
    """Refuse an item that two processes have, since each would label it from half its answers."""
    if jax.process_count() == 1:
        return
    names = plain_spelling(as_text(crowd.items)).to_numpy(zero_copy_only=False)
    own = pd.util.hash_array(names, categorize=False)
    hashes = np.sort(np.concatenate(_from_all(own.tobytes())).view(np.uint64))
    if len(twice := np.unique(hashes[1:][hashes[1:] == hashes[:-1]])):
        here = crowd.items[np.isin(own, twice)]
        raise InputError(
            f"{crowd.name}: the files of several processes hold {count(len(twice), 'item')}"
            f"{f', such as {first_few(here, 3)}' if len(here) else ''}; write all the answers to "
            "an item in one file"
        )


def _union(lists: list[list[Any]], keep_case: bool) -> pd.Index:
    """The names of all processes, each once. If all have the same, they keep their order."""
    if all(names == lists[0] for names in lists):
        return pd.Index(lists[0])
    names = encode(pd.Index([name for names in lists for name in names]))[1]
    return names if keep_case else names[~pd.Index(folded(as_text(names)).to_pylist()).duplicated()]
