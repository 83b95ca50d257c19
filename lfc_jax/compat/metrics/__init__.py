"""In place of ``crowdkit.metrics``."""
