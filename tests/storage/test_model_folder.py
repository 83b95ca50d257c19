from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np

from lfc_jax.data.files_read import FilesRead
from lfc_jax.storage import model_folder


def test_saves_at_once_leave_one_whole_model(tmp_path):
    start = Barrier(6)

    def save(number):
        start.wait()
        weights = {"x": np.full(3, number)}
        model_folder.write_model(tmp_path, {"number": number}, weights, {}, FilesRead())

    with ThreadPoolExecutor(start.parties) as pool:
        list(pool.map(save, range(start.parties)))
    manifest = model_folder.read_manifest(tmp_path)
    weights = model_folder.read_weights(tmp_path, manifest["weights"], {"x": np.zeros(3)})
    assert weights["x"].tolist() == [manifest["number"]] * 3
