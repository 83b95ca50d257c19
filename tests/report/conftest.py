import pytest

from lfc_jax.report import leaderboard, page


@pytest.fixture
def no_plots(monkeypatch):
    """Plots are most of a page's time, and hold no text."""
    for module in page, leaderboard:
        monkeypatch.setattr(module, "embedded", lambda *_: "data:,")
