"""EM with blocks of another size than the back end's."""

from unittest.mock import patch

from lfc_jax import em
from lfc_jax._kernels import sparse


def fit_in_blocks(numbers, **options):
    """`em.fit` with these options. It is not jitted, as a cached trace would keep its size."""

    def fit(*arguments):
        with patch.dict(sparse.BLOCK, dict.fromkeys(sparse.BLOCK, numbers)):
            return em.fit.__wrapped__(*arguments, **options)

    return fit
