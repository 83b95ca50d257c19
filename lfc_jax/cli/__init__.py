"""The ``lfc`` command. A subcommand imports the library only when it runs, so help is quick."""

from lfc_jax.cli.app import main

__all__ = ["main"]
