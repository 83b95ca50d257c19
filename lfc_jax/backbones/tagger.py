"""The paper's network for named entities."""

import flax.linen as nn
from jaxtyping import Array, Int

from lfc_jax.backbones.layers import GRU, Conv1D, Dense, dropout, embedding_table, pad_tokens


class Tagger(nn.Module):
    """Embedding, convolution, dropout, a GRU and a dense layer for each token.

    Takes token ids padded at the end with 0. No result depends on how much padding there is.
    Returns the outputs and the GRU's states.
    """

    words: int
    outputs: int = 9
    embedding: int = 300
    trainable: bool = True
    filters: int = 512
    width: int = 5
    hidden: int = 50
    dropout: float = 0.5

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "batch tokens"], train: bool = False
    ) -> tuple[Array, Array]:
        tokens = pad_tokens(tokens, (self.width - 1) // 2, self.width // 2)
        table = embedding_table(self, self.words, self.embedding, self.trainable)
        x = table[tokens] * (tokens > 0)[..., None]
        x = dropout(Conv1D(self.filters, self.width, name="conv_0")(x), self.dropout, train)
        x = GRU(self.hidden, name="gru")(x)
        return Dense(self.outputs, name="output")(x), x
