"""``python -m lfc_jax`` is the same as ``lfc``."""

from lfc_jax.cli import main

if __name__ == "__main__":
    main()
