import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from lfc_jax import InputError, compare, datasets
from lfc_jax.datasets import download

FILES = {"label.csv": b"item,worker,label\n0,0,1\n1,0,0\n", "truth.csv": b"item,truth\n0,1\n7,0\n"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An invented set under the name ``face``, whose folder has spaces."""
    monkeypatch.delenv("LFC_JAX_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download.pooch, "os_cache", lambda name: tmp_path / "cache")
    sources = download._sources().copy()
    (folder := tmp_path / "served" / sources.loc["face", "folder"]).mkdir(parents=True)
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
        sources.loc["face", name] = hashlib.sha256(content).hexdigest()
    monkeypatch.setattr(download, "_sources", lambda: sources)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield partial(datasets.load, address=f"http://127.0.0.1:{http.server_port}"), folder
        http.shutdown()


def test_a_set_is_downloaded_once_and_credited(server):
    load, folder = server
    first = load("face")
    assert first.gold.to_dict() == {0: 1} and "Li, Rubinstein and Cohn" in repr(first)
    (folder / "label.csv").unlink()
    pd.testing.assert_frame_equal(load("face").annotations, first.annotations)
    assert compare("vote", first, progress=False).table["mean"].tolist() == [1]


def test_another_file_is_refused_and_not_kept(server, tmp_path):
    load, folder = server
    (folder / "label.csv").write_bytes(b"item,worker,label\n0,0,0\n")
    with pytest.raises(InputError, match="not the file that was published"):
        load("face")
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))
    with pytest.raises(InputError, match="cannot be downloaded"):
        load("dog")


def test_the_hashes_are_those_of_the_public_files(real_data):
    root = real_data("truth_inference")
    for name, source in download._sources().iterrows():
        gold = (root / name / "gold.csv").read_bytes().replace(b"item,label", b"item,truth")
        found = (root / name / "annotations.csv").read_bytes(), gold
        assert [hashlib.sha256(x).hexdigest() for x in found] == source[list(FILES)].tolist()
    assert len(datasets.load("rte", root.parent).gold) == 800
