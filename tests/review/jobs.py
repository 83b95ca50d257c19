"""Small crowds in the working folder, and a tab that talks to a review without a browser."""

import json
from pathlib import Path

import pandas as pd

from lfc_jax.review.server import create_app

AUDIT, CORRECTIONS = Path("crowd.audit.csv"), Path("crowd.corrections.csv")
TOKEN = "secret"


def write_crowd(items=30, labels=("cat", "dog", "fox"), path="crowd.csv"):
    """Three workers give item i label i, in a cycle. On even items the third gives the next."""
    ids = [f"i{i}" for i in range(items)] if isinstance(items, int) else items
    rows = [
        (item, worker, labels[(i + (worker == "cleo" and i % 2 == 0)) % len(labels)])
        for i, item in enumerate(ids)
        for worker in ("anna", "boris", "cleo")
    ]
    pd.DataFrame(rows, columns=["item", "worker", "label"]).to_csv(path, index=False)


def as_cells(classes):
    """Cells that stand for these classes, however they are spelt."""
    return [json.dumps([name]) for name in classes]


def rows_of(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_numpy().tolist()


class Tab:
    def __init__(self, review, said=""):
        self.review, self.said, self.printed = review, said, []
        self.app = create_app(review, TOKEN, self.printed.append)
        self.client = self.app.test_client()
        self.open("audit")

    def get(self, path):
        return self.client.get(f"{path}?token={TOKEN}")

    def open(self, queue):
        self.state = self.get(f"/{queue}").json["state"]
        return self

    @property
    def name(self):
        return self.state["card"] and self.state["card"]["name"]

    @property
    def choices(self):
        return [choice["name"] for choice in self.review.form.widget()["choices"]]

    def post(self, action, **sent):
        """What went wrong, if anything."""
        reply = self.client.post(f"/{self.state['queue']}/{action}?token={TOKEN}", json=sent)
        if reply.status_code != 200:
            return reply.text
        self.state = reply.json["state"]
        return reply.json["conflict"]

    def attempt(self, answer):
        return self.post("answer", item=self.state["card"]["code"], answer=answer)

    def answer(self, answer):
        name = self.name
        assert self.attempt(answer) == ""
        return name

    def skip(self):
        name = self.name
        assert self.post("skip", item=self.state["card"]["code"]) == ""
        return name

    def undo(self):
        return self.post("undo", item=self.state["undo"]["code"])

    def tally(self):
        tally = self.state["tallies"][self.state["queue"]]
        return tally["answered"], tally["skipped"], tally["total"]
