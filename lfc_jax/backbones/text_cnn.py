"""The paper's network for MovieReviews."""

import flax.linen as nn
from jaxtyping import Array, Int

from lfc_jax.backbones.layers import Conv1D, Dense, dropout, embedding_table, max_pool, pad_tokens


class TextCNN(nn.Module):
    """Embedding, convolution, ReLU, pooling, dropout, convolution, pooling and two dense layers.

    Takes token ids of one fixed length, padded with 0; the paper's is 1,000. Returns the outputs
    and the last hidden layer.
    """

    words: int
    outputs: int = 1
    embedding: int = 300
    trainable: bool = False
    filters: int = 128
    widths: tuple[int, int] = (3, 5)
    pool: int = 5
    hidden: int = 32
    dropout: float = 0.5

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "batch tokens"], train: bool = False
    ) -> tuple[Array, Array]:
        first, second = self.widths
        shortest = (self.pool + second - 1) * self.pool + first - 1
        tokens = pad_tokens(tokens, 0, max(shortest - tokens.shape[1], 0))
        table = embedding_table(self, self.words, self.embedding, self.trainable)
        # ReLU and the maximum commute, and pooling first leaves a fifth of the numbers.
        x = Conv1D(self.filters, first, name="conv_0")(tokens, table, self.pool)
        x = dropout(nn.relu(x), self.dropout, train)
        x = max_pool(Conv1D(self.filters, second, name="conv_1")(x), self.pool)
        x = nn.relu(Dense(self.hidden, name="hidden_0")(x.reshape(x.shape[0], -1)))
        return Dense(self.outputs, name="output")(x), x
