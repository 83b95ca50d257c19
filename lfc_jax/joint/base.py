"""What a classifier adds to a class prior."""

from typing import Any, Protocol

from jaxtyping import Array, ArrayLike, Float

from lfc_jax.em import ClassPrior

# The default share of the in-loop prediction that is spread evenly over the classes.
FLOOR = 0.05


class Classifier(ClassPrior, Protocol):
    """A class prior that holds the items' features, and can be asked about new ones.

    ``init(key, posterior)`` trains it from scratch. That is also the last step of the sequential
    route, and it gives a joint fit's final classifier.
    """

    def predict(self, state: Any, features: Any) -> Float[Array, "new classes"]:
        """The probability of each class for new items."""


def with_floor(probabilities: Any, floor: ArrayLike) -> Any:
    """Mix with the uniform distribution, so that a classifier's zero cannot veto a class."""
    return probabilities * (1 - floor) + floor / probabilities.shape[-1]
