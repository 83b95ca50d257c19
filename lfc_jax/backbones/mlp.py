"""The head that the paper puts on LabelMe's image features."""

import flax.linen as nn
from jaxtyping import Array

from lfc_jax.backbones.layers import Dense, dropout


class MLP(nn.Module):
    """Flatten, then dense, ReLU and dropout for each hidden width, then dense.

    Returns the outputs and the last hidden layer. With ``hidden=()`` it is a linear model.
    """

    outputs: int
    hidden: tuple[int, ...] = (128,)
    dropout: float = 0.5

    @nn.compact
    def __call__(self, x: Array, train: bool = False) -> tuple[Array, Array]:
        x = x.reshape(x.shape[0], -1)
        for layer, width in enumerate(self.hidden):
            x = nn.relu(Dense(width, name=f"hidden_{layer}")(x))
            x = dropout(x, self.dropout, train)
        return Dense(self.outputs, name="output")(x), x
