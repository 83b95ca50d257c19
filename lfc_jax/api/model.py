"""A trained model with all that prediction needs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from lfc_jax.data.files_read import FilesRead
from lfc_jax.errors import InputError, count, warn
from lfc_jax.io.content.features import FeatureSource
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models import predictors
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Words
from lfc_jax.models.representations import EncoderSource, Representation, from_json
from lfc_jax.storage import model_folder
from lfc_jax.tasks import TASKS, find_task
from lfc_jax.tasks.task import Trains


class Predictor(NamedTuple):
    """How inputs are represented, the parts whose outputs are summed, and the task's head."""

    inputs: Representation | Words
    parts: list[predictors.Part]
    head: Head


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Model:
    """What `lfc_jax.train` returns and `Model.load` reads.

    Attributes:
        task: ``"classification"``, ``"multilabel"``, ``"regression"`` or ``"sequence"``.
        method: The method that trained it; never ``"auto"``. Of several, the one that scored best.
        members: All the methods whose outputs it averages.
        classes: The classes or tags, in the order of the outputs. Empty for regression.
        runs: A row for each run that was validated: each method's, and the one on votes.
        workers: By worker: ``annotations``; ``mean_gate`` after label selection, and
            ``accuracy`` after Annot-Mix.
        summary: What was read, what was chosen and how it scored, in words.
        curves: The learning curve of each method's best run: ``method``, ``epoch``, ``loss`` and
            ``score``. It is empty for a folder of format 1.
        files: Those that it was trained from. `save` replaces none, and stores only their names.
    """

    task: str
    method: str
    classes: pd.Index
    runs: pd.DataFrame
    workers: pd.DataFrame
    summary: str
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    members: tuple[str, ...] = ()
    predictor: Predictor
    files: FilesRead = field(default_factory=FilesRead)

    def predict(self, features: FeatureSource, *, item_col: str | None = None) -> pd.DataFrame:
        """The table that ``lfc predict`` writes, for inputs of the kind that trained the model.

        Classification gives ``item``, ``label``, ``confidence`` and ``p_<class>``. Tagging has a
        row for each token, and adds ``position`` and ``token``. Regression gives ``item`` and
        ``label``. ``attrs["summary"]`` says what was read and left out.
        """
        inputs = find_task(self.task).require(Trains).read_inputs(features, item_col)
        x, notes = self.predictor.inputs.encode(inputs), self.predictor.inputs.notes(inputs)
        table = self.predictor.head.decode(
            inputs, predictors.outputs_of(self.predictor.parts, self.predictor.head, x)
        )
        lines = [f"Labelled {count(len(inputs.items), 'item')}.", *inputs.notes, *notes]
        table.attrs["summary"] = "\n".join(lines)
        for note in notes:
            if note.startswith("Warning: "):
                warn(note.removeprefix("Warning: "))
        return table

    def save(self, folder: PathLike) -> None:
        """Write the model to a new or empty folder, or in place of an earlier model."""
        backbone, arrays = predictors.to_stored(self.predictor.parts)
        tables = {"runs": self.runs, "workers": self.workers.reset_index(), "curves": self.curves}
        manifest: dict[str, object] = {
            "task": self.task,
            "method": self.method,
            "members": self.members,
            "summary": self.files.without_folders(self.summary),
            "classes": self.classes.tolist(),
            "backbone": backbone,
            **self.predictor.head.to_json(),
            "inputs": self.predictor.inputs.to_json(),
        }
        for title, table in tables.items():
            manifest[title] = table.astype(object).where(table.notna(), None).to_dict("list")
        model_folder.write_model(folder, manifest, arrays, tables, self.files)

    @classmethod
    def load(cls, folder: PathLike, *, encoder: EncoderSource = None) -> Self:
        """Read a folder that `save` or ``lfc train`` wrote.

        ``encoder`` says where its pretrained encoder is, if that has moved. Other weights than
        those that it was trained with are refused.
        """
        stored = model_folder.read_manifest(folder)
        try:
            inputs = from_json(stored["inputs"], encoder)
            if stored["task"] not in TASKS:
                raise KeyError(stored["task"])
            head = find_task(stored["task"]).require(Trains).load_head(stored)
            like = predictors.shapes(stored["backbone"], inputs, head.outputs)
            arrays = model_folder.read_weights(folder, stored["weights"], like)
            return cls(
                task=stored["task"],
                method=stored["method"],
                classes=pd.Index(stored["classes"]),
                runs=pd.DataFrame(stored["runs"]),
                workers=pd.DataFrame(stored["workers"]).set_index("worker"),
                curves=pd.DataFrame(stored.get("curves")),
                summary=stored["summary"],
                members=tuple(stored.get("members", [stored["method"]])),
                predictor=Predictor(
                    inputs, predictors.from_stored(stored["backbone"], arrays), head
                ),
            )
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{Path(folder, model_folder.MANIFEST)}: damaged: {error!r}"
            ) from error

    def __repr__(self) -> str:
        return self.summary
