"""A checkpoint serves the run that wrote it, and no other."""

import subprocess
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest
from flax import nnx

from lfc_jax import sweep
from lfc_jax.backbones import MLP
from lfc_jax.objectives import Consensus, LabelSelection, annotation_loss
from lfc_jax.registry import METHODS
from lfc_jax.training import Data, Hyper, Trainer, examples, program, replay
from tests import toy

X, TRUTH, CROWD = toy.blobs()
DATA = Data(examples(X, CROWD), examples(X, TRUTH))
TRAINER = Trainer(MLP(3, ()), Consensus(), epochs=2)
SELECTING = Trainer(MLP(3), LabelSelection())


def with_loss(scale):
    return replace(TRAINER, objective=Consensus(lambda out, y: scale * annotation_loss(out, y)))


def with_schedule(step):
    return replace(
        TRAINER, optimizer=optax.sgd(optax.piecewise_constant_schedule(0.1, {step: 0.1}))
    )


def with_module(slope):
    class Net(nn.Module):
        @nn.compact
        def __call__(self, x):
            return nn.Dense(3)(nn.leaky_relu(x, slope))

    return replace(TRAINER, module=Net())


def with_gradient(scale):
    same = jax.custom_vjp(lambda x: x)
    same.defvjp(lambda x: (x, None), lambda _, g: (scale * g,))
    return replace(TRAINER, objective=Consensus(lambda out, y: annotation_loss(same(out), y)))


def with_monitor(cap):
    return replace(TRAINER, monitor=lambda batch: (batch.outputs.clip(max=cap).sum(), 1.0))


def digest(trainer):
    return program.digest(program.trace(trainer, DATA, Hyper()))


def run(trainer, folder, data=DATA):
    """The last loss, and how many epochs were trained for it."""
    heard = []
    table = sweep(
        trainer,
        data,
        checkpoints=folder,
        callback=heard.append,
        evaluate=lambda r: {"x": r.losses[-1]},
    )
    return table["x"][0], len(heard)


@pytest.mark.parametrize(
    ("make", "one", "other"),
    [
        (with_loss, 1.0, 1.0000002),
        (with_loss, np.arange(64.0), np.arange(64.0) + (np.arange(64) == 30)),
        (with_schedule, 1000, 1001),
        (with_module, 0.1, 0.2),
        (with_gradient, 2.0, 3.0),
        (with_monitor, 1e6, 1e7),
    ],
    ids=["loss", "array", "schedule", "module", "gradient", "monitor"],
)
def test_a_run_is_known_by_what_it_computes(make, one, other):
    assert digest(make(one)) == digest(make(one)) != digest(make(other))


def test_another_process_finds_the_same_program():
    script = "from tests.storage.test_checkpoints import *; print(digest(SELECTING))"
    root = Path(__file__).parents[2]
    theirs = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert theirs.strip() == digest(SELECTING)


def test_experiments_share_a_folder_and_each_resumes_its_own(tmp_path):
    other_data = DATA._replace(train=examples(-X, CROWD))
    jobs = [(with_schedule(4), tmp_path), (with_schedule(1000), tmp_path)]
    jobs.append((*jobs[0], other_data))
    with warnings.catch_warnings(action="error", category=UserWarning):
        first = [run(*job) for job in jobs]
        assert [epochs for _, epochs in first] == [2, 2, 2]
        assert len({loss for loss, _ in first}) == 3
        assert [run(*job) for job in jobs] == [(loss, 0) for loss, _ in first]


def test_what_changes_behind_an_equal_trainer_is_a_new_run(tmp_path):
    setting = {"scale": 1.0}
    loss = Consensus(lambda out, y: setting["scale"] * annotation_loss(out, y))
    trainer = replace(TRAINER, objective=loss, optimizer=optax.sgd(0.0))
    first, _ = run(trainer, tmp_path)
    setting["scale"] = 10.0
    assert run(trainer, tmp_path) == (pytest.approx(10 * first), 2)


@pytest.mark.parametrize("stored", [False, True])
def test_an_nnx_instance_starts_from_the_weights_that_it_has_now(tmp_path, stored):
    module, folder = nnx.Linear(6, 3, rngs=nnx.Rngs(0)), tmp_path if stored else None
    trainer = replace(TRAINER, optimizer=optax.sgd(0.0))
    assert run(replace(trainer, module=module), folder)[0] != pytest.approx(np.log(3))
    module.kernel[...] = np.zeros((6, 3), np.float32)
    assert run(replace(trainer, module=module), folder)[0] == pytest.approx(np.log(3))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:50], lambda b: b[:-3] + bytes([b[-3] ^ 1]) + b[-2:]], ids=["cut", "bit"]
)
def test_a_damaged_checkpoint_is_redone_with_a_notice(tmp_path, damage):
    expected, _ = run(TRAINER, tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match="damaged.*trained again"):
        assert run(TRAINER, tmp_path) == (expected, 2)
    assert run(TRAINER, tmp_path) == (expected, 0)


def leave_as(folder, tag):
    """Rename the only checkpoint, as other software would have named it."""
    (path,) = folder.iterdir()
    job, member, own, _ = path.name.split("-")
    return path.rename(folder / f"{job}-{member}{tag.format(own[9:])}-done.safetensors")


@pytest.mark.parametrize(
    ("trainer", "tag"),
    [(with_schedule(4), "-other.{}"), (TRAINER, "-other.program")],
    ids=["same program", "replayed"],
)
def test_other_softwares_checkpoint_resumes_if_it_is_this_run(tmp_path, trainer, tag):
    expected, _ = run(trainer, tmp_path)
    content = (path := leave_as(tmp_path, tag)).read_bytes()
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert run(trainer, tmp_path) == (expected, 0)
    assert path.read_bytes() == content


def after_votes(scale):
    return replace(with_loss(scale), pretrain_epochs=2)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (after_votes(1.0), after_votes(1.01)),
        (with_schedule(4), with_schedule(1000)),
        (TRAINER, replace(TRAINER, tolerance=1.0)),
    ],
    ids=["loss", "schedule", "tolerance"],
)
def test_another_experiments_checkpoint_is_kept_and_not_resumed(tmp_path, theirs, ours):
    run(theirs, tmp_path)
    content = (path := leave_as(tmp_path, "-other.program")).read_bytes()
    with pytest.warns(UserWarning, match="cannot be shown"):
        assert run(ours, tmp_path)[1] == ours.total_epochs
    assert path.read_bytes() == content


def test_of_two_experiments_that_begin_alike_neither_is_resumed(tmp_path):
    expected, _ = run(TRAINER, tmp_path)
    path = leave_as(tmp_path, "-other.one")
    path.with_name(path.name.replace("one-", "two-")).write_bytes(path.read_bytes())
    with pytest.warns(UserWarning, match="cannot be shown"):
        assert run(TRAINER, tmp_path) == (expected, 2)


def test_a_run_that_went_another_way_after_its_first_epochs_does_not_agree(tmp_path):
    found = sweep(TRAINER, DATA, checkpoints=tmp_path, evaluate=lambda r: {"run": r})["run"][0]
    other_weights = found._replace(variables=jax.tree.map(np.negative, found.variables))
    other_epoch = found._replace(epoch=3 - found.epoch)
    each = found, other_weights, other_epoch
    agree = [replay.agrees(TRAINER, DATA, stored, found, finished=True) for stored in each]
    assert agree == [True, False, False]


def test_only_known_parts_are_taken_to_have_no_schedule():
    class Own(Consensus):
        pass

    decaying = replace(TRAINER, optimizer=partial(optax.adamw, weight_decay=0.1))
    assert all(map(replay.has_no_schedule, [SELECTING, with_loss(2.0), decaying]))
    for change in (
        {"objective": Own()},
        {"optimizer": lambda rate: optax.adam(rate)},
        {"worker_optimizer": optax.adam(0.1)},
        {"optimizer": partial(optax.adamw, weight_decay=optax.constant_schedule(0.1))},
    ):
        assert not replay.has_no_schedule(replace(TRAINER, **change))
    objectives = [method.objective for method in METHODS.values() if method.objective]
    assert all(replay.has_no_schedule(replace(TRAINER, objective=one)) for one in objectives)


def test_a_result_that_python_computes_is_never_reused(tmp_path):
    def monitor(batch):
        return jax.pure_callback(np.mean, batch.outputs[0, 0], batch.outputs), 1.0

    trainer = replace(TRAINER, monitor=monitor)
    for _ in range(2):
        with pytest.warns(UserWarning, match="call back into Python"):
            assert run(trainer, tmp_path)[1] == 2


def test_equal_programs_keep_the_names_of_their_own_parameters(tmp_path):
    for name in ("a", "b"):

        class Named(Consensus):
            def init(self, key, sizes, name=name):
                return {name: np.zeros(1, np.float32)}

        options = {"checkpoints": tmp_path / name, "evaluate": lambda r: {"x": list(r.objective)}}
        assert sweep(replace(TRAINER, objective=Named()), DATA, **options)["x"][0] == [name]
