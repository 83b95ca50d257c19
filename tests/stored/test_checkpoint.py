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


def resuming(folder):
    """Files of these very libraries resume silently, and any others with a warning."""
    ours = all(software() in path.name for path in folder.iterdir())
    return warnings.catch_warnings(action="error") if ours else pytest.warns(match="resuming")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_sweep_keeps_its_finished_run_and_resumes_the_other(version, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name(f"checkpoint-v{version}"), tmp_path / "copy")
    stored = {path.stem.endswith("done"): load_file(path) for path in folder.iterdir()}
    with resuming(folder):
        kept, resumed = run(folder)["run"]
    assert [path.stem[-4:] for path in folder.iterdir()] == ["done", "done"]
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
    with resuming(folder):
        model = train(
            frame, np.array([[0.0], [1], [2], [4]]), "select-simple", epochs=2, checkpoints=folder
        )
    (path,) = folder.iterdir()
    assert model.curves["loss"].tolist() == load_file(path)["losses"].tolist()
