"""An NNX module's trained weights come back in NNX's own forms."""

import jax
import numpy as np
import optax
import pytest
from flax import nnx
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

from lfc_jax import sweep
from lfc_jax.backbones import MLP
from lfc_jax.objectives import Consensus
from lfc_jax.training import Data, Trainer, examples, nnx_module, predict
from lfc_jax.training.weights import first_weights
from tests import toy

X, TRUTH, _ = toy.blobs(40)
DATA = Data(examples(X, TRUTH))


class Net(nnx.Module):
    def __init__(self, rngs):
        self.body = nnx.Sequential(
            nnx.Linear(6, 4, rngs=rngs), nnx.BatchNorm(4, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)
        )
        self.head = nnx.Linear(4, 3, rngs=rngs)

    def __call__(self, x):
        return self.head(self.body(x))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, trainer = tmp_path_factory.mktemp("nnx"), Trainer(Net, Consensus(), epochs=3)
    options = {"learning_rate": 0.1, "checkpoints": folder, "evaluate": lambda run: {"run": run}}
    variables = sweep(trainer, DATA, **options)["run"][0].variables
    return variables, predict(Net, variables, X), load_file(next(folder.iterdir()))


def test_nnx_update_loads_the_weights(trained):
    variables, expected, _ = trained
    model = Net(nnx.Rngs(5))
    model.eval()
    assert np.abs(model(X) - expected).max() > 0.1
    nnx.update(model, variables["params"])
    nnx.update(model, variables["state"])
    assert_allclose(model(X), expected, atol=1e-5)


def test_the_weights_come_back_as_a_new_module(trained):
    variables, expected, _ = trained
    given = Net(nnx.Rngs(5))
    before = np.array(given.head.kernel[...])
    for module in (Net, given):
        assert_allclose(nnx_module(module, variables)(X), expected, atol=1e-5)
    assert (given.head.kernel[...] == before).all()


def test_checkpoints_and_saved_variables_keep_their_dotted_names(trained):
    variables, expected, stored = trained
    kernel = variables["params"]["body"]["layers"][0]["kernel"]
    assert (stored["variables/params/body.layers.0.kernel"] == kernel).all()
    dotted = {"params": {}, "state": {}}
    for name in (name for name in stored if name.startswith("variables/")):
        _, collection, path = name.split("/")
        dotted[collection][path] = stored[name]
    assert_allclose(nnx_module(Net, dotted)(X), expected, atol=1e-5)
    trainer = Trainer(Net, Consensus(), optimizer=optax.sgd)
    for pretrained in (variables, dotted):
        start = first_weights(trainer, jax.random.key(1), DATA._replace(pretrained=pretrained))
        assert (start.variables["params"]["body.layers.0.kernel"] == kernel).all()


def test_other_variables_are_refused(trained):
    variables = trained[0]
    with pytest.raises(ValueError, match="several runs"):
        nnx_module(Net, jax.tree.map(lambda x: np.stack([x, x]), variables))
    with pytest.raises(ValueError, match="not this module's"):
        nnx_module(Net, variables["params"])
    with pytest.raises(TypeError, match="Linen"):
        nnx_module(MLP(3), variables)
    with pytest.raises(ValueError, match="params"):
        nnx.update(Net(nnx.Rngs(0)), jax.device_put(variables))
