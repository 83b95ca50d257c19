"""Checkpoints written in each format version must keep resuming. Never write them again."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from lfc_jax import Annotations, sweep, train
from lfc_jax.backbones import MLP
from lfc_jax.objectives import LabelSelection
from lfc_jax.storage.checkpoints import software
from lfc_jax.training import Data, Trainer, examples


def run(folder, **options):
    x = np.array([[0, 1], [1, 0], [1, 1], [2, 0]], np.float32)
    crowd = Annotations.create([0, 0, 1, 2, 3], [0, 1, 0, 1, 1], [0, 0, 1, 0, 1])
    data = Data(examples(x, crowd, batch_size=2), examples(x, [0, 1, 0, 1]))
    trainer = Trainer(MLP(2, (3,)), LabelSelection(), epochs=3)
    return sweep(trainer, data, 2, checkpoints=folder, evaluate=lambda r: {"run": r}, **options)


def stored_in(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_sweep_keeps_its_finished_run_and_resumes_the_other(version, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name(f"checkpoint-v{version}"), tmp_path / "copy")
    stored = {path.stem.endswith("done"): load_file(path) for path in folder.iterdir()}
    foreign = {
        path: kept for path, kept in stored_in(folder).items() if software() not in path.name
    }
    heard = []
    with warnings.catch_warnings(action="error", category=UserWarning):
        kept, resumed = run(folder, callback=heard.append)["run"]
    assert [row["epoch"] for row in heard] == [2, 3]
    assert foreign.items() <= stored_in(folder).items()
    kernel = kept.variables["params"]["output"]["kernel"]
    assert (kernel == stored[True]["variables/params/output/kernel"]).all()
    assert (stored[False]["run/epochs_run"], resumed.epochs_run) == (1, 3)
    assert resumed.losses[0] == stored[False]["run/losses"][0]


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_training_job_resumes(version, tmp_path):
    stored = Path(__file__).with_name(f"checkpoint-train-v{version}")
    folder = shutil.copytree(stored, tmp_path / "copy")
    frame = pd.DataFrame(
        {"item": [0, 0, 1, 2, 3], "worker": list("ababb"), "label": [0, 0, 1, 0, 1]}
    )
    (path,) = folder.iterdir()
    x, heard = np.array([[0.0], [1], [2], [4]]), []
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = train(
            frame, x, "select-simple", epochs=2, checkpoints=folder, callback=heard.append
        )
    assert not heard
    assert model.curves["loss"].tolist() == load_file(path)["losses"].tolist()
