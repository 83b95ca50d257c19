"""What a program can see of the package: names, arguments, flags and columns.

At a release, ``python -m tests.stored.interface > tests/stored/interface-N.json`` pins them.
"""

import inspect
import json
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import lfc_jax
from lfc_jax.cli.app import app
from tests import toy
from tests.stored import snapshots

_MORE_JOBS = [
    "classification glad",
    "classification mace",
    "classification auto, trusted",
    "classification auto, features",
    "classification auto, questions",
    "regression auto, features",
    "multilabel auto",
    "pairwise auto",
]


def public():
    """Every exported object, and the public members of the classes, by dotted name."""
    found = {name: getattr(lfc_jax, name) for name in lfc_jax.__all__}
    for module in set(dir(lfc_jax)) - set(found):
        home = getattr(lfc_jax, module)
        found |= {f"{module}.{name}": getattr(home, name) for name in home.__all__}
    for name, kind in list(found.items()):
        for base in kind.__mro__[::-1] if isinstance(kind, type) else ():
            if base.__module__.startswith("lfc_jax"):
                own = [*vars(base), *getattr(base, "__annotations__", ())]
                found |= {f"{name}.{x}": getattr(kind, x, None) for x in own if x[0] != "_"}
    return dict(sorted(found.items()))


def arguments(value):
    """Each argument as ``name``, ``name=default``, ``*name=default`` if keyword-only, or ``**``."""
    if not callable(value) or (isinstance(value, type) and issubclass(value, Exception)):
        return []

    def shown(p):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            return "**"
        plain = isinstance(p.default, str | int | float | tuple | None)
        default = "" if p.default is p.empty else f"={p.default!r}" if plain else "=..."
        return f"{'*' if p.kind is p.KEYWORD_ONLY else ''}{p.name}{default}"

    return [shown(p) for p in inspect.signature(value).parameters.values() if p.name[0] != "_"]


def tuples():
    """The fields of the types that unpack."""
    found = {name: kind for name, kind in public().items() if isinstance(kind, type)}
    return {name: list(kind._fields) for name, kind in found.items() if hasattr(kind, "_fields")}


def flags():
    """Each command's arguments and flags, with their defaults."""
    return {
        name: [
            f"{flag}={p.default!r}" for p in command.params for flag in p.opts + p.secondary_opts
        ]
        for name, command in typer.main.get_command(app).commands.items()
    }


def columns():
    """The columns of the tables that aggregation and training give."""
    frame, found = toy.crowd_table()[0], {}
    with tempfile.TemporaryDirectory() as folder:
        tags = Path(folder, "tags.conll")
        tags.write_text("in O O\nRome B-LOC O\n")
        for task, source in {
            "classification": frame,
            "regression": frame,
            "sequence": tags,
        }.items():
            result = lfc_jax.aggregate(source, task=task)
            tables = {
                "to_frame": result.to_frame(),
                "suggest": result.suggest(),
                "least_certain": lfc_jax.report.least_certain(result),
                "confusable_classes": lfc_jax.report.confusable_classes(result),
            }
            tables |= {
                x: getattr(result, x) for x in ("items", "workers", "restarts", "convergence")
            }
            found |= {f"{task}: {name}": table for name, table in tables.items()}
        with chdir(folder):
            for job in _MORE_JOBS:
                result = snapshots.JOBS[job]()
                tables = {"to_frame": result.to_frame(), "workers": result.workers}
                tables["suggest"] = result.suggest()
                found |= {f"{job}: {name}": table for name, table in tables.items()}
    result = lfc_jax.aggregate(frame, "vote")
    found |= {"answers_needed": result.answers_needed(), "draw_audit": result.draw_audit()}
    found["agreement_table"] = lfc_jax.report.agreement_table(result)
    compared = lfc_jax.compare(["vote", "ds"], frame, test=toy.crowd_table()[1], progress=False)
    found |= {"compare: runs": compared.runs, "compare: table": compared.table}
    x, truth, _ = toy.blobs()
    options = {"epochs": 1, "holdout": 0, "progress": False}
    model = lfc_jax.train(frame, np.eye(200, 2), "select-simple", **options)
    found["curves"] = model.curves
    found |= {"runs": model.runs, "workers": model.workers, "predict": model.predict(np.eye(2))}
    training = lfc_jax.training
    trainer = training.Trainer(lfc_jax.backbones.MLP(3), lfc_jax.objectives.Consensus(), epochs=1)
    found["sweep"] = lfc_jax.sweep(trainer, training.Data(training.examples(x, truth)))
    return {name: _columns(table) for name, table in found.items()}


def _columns(table: pd.DataFrame):
    return [name for name in (*table.index.names, *table.columns) if name]


if __name__ == "__main__":
    parts = {
        "arguments": {name: arguments(value) for name, value in public().items()},
        "tuples": tuples(),
        "flags": flags(),
        "columns": columns(),
    }
    lines = (
        f"{json.dumps(title)}: {{\n"
        + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in part.items())
        + "\n}"
        for title, part in parts.items()
    )
    print("{" + ",\n".join(lines) + "}")
