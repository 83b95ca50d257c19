import pytest

from lfc_jax.review import server
from tests.review.jobs import Tab


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start(lfc, monkeypatch):
    """Run ``lfc review`` up to where it would serve, and give a tab on that review."""

    def start(*arguments):
        opened = []
        monkeypatch.setattr(server, "serve", lambda review, *_: opened.append(review))
        status, _, said = lfc("review", "crowd.csv", "--method", "vote", *arguments)
        assert status == 0, said
        return Tab(opened[0], said)

    return start


@pytest.fixture
def refused(lfc, monkeypatch):
    """The error of a review that must not start."""

    def refused(*arguments, source="crowd.csv"):
        monkeypatch.setattr(server, "serve", lambda *_: None)
        status, _, said = lfc("review", source, "--method", "vote", *arguments)
        assert status == 2, said
        return said.splitlines()[-1]

    return refused
