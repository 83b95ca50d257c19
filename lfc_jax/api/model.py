"""A trained model with all that prediction needs."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
import pandas as pd

from lfc_jax.aggregation import valid_transitions
from lfc_jax.aggregation.chain import best_path
from lfc_jax.api.encoders import Scaler, Words, encoder_from_json
from lfc_jax.backbones import MLP, Tagger, TextCNN
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io import model_folder
from lfc_jax.io.features import FeatureSource, Inputs
from lfc_jax.io.output import write_results
from lfc_jax.io.sequences import read_inputs
from lfc_jax.io.text import PathLike
from lfc_jax.training import predict

# These names are stored in model folders, so they never change.
_BACKBONES: dict[str, Any] = {"mlp": MLP, "text-cnn": TextCNN, "tagger": Tagger}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Model:
    """What `lfc_jax.train` returns and `Model.load` reads.

    Attributes:
        task: ``"classification"``, ``"regression"`` or ``"sequence"``.
        method: The method that trained it; never ``"auto"``.
        classes: The classes or tags, in the order of the outputs. Empty for regression.
        runs: A row for each run that was validated: each method's, and the one on votes.
        workers: By worker: ``annotations``, and ``mean_gate`` after label selection.
        summary: What was read, what was chosen and how it scored, in words.
    """

    task: str
    method: str
    classes: pd.Index
    runs: pd.DataFrame
    workers: pd.DataFrame
    summary: str
    _module: Any
    _variables: dict[str, Any]
    _encoder: Scaler | Words
    _ratings: Scaler | None
    _valid_spans: bool = False

    def predict(self, features: FeatureSource, *, item_col: str | None = None) -> pd.DataFrame:
        """The table that ``lfc predict`` writes, for inputs of the kind that trained the model.

        Classification gives ``item``, ``label``, ``confidence`` and ``p_<class>``. Tagging has a
        row for each token, and adds ``position`` and ``token``. Regression gives ``item`` and
        ``label``. ``attrs["summary"]`` says what was read and left out.
        """
        inputs = read_inputs(features, self.task, item_col)
        table = self._predict(inputs)
        table.attrs["summary"] = "\n".join(
            [f"Labelled {count(len(inputs.items), 'item')}.", *inputs.notes]
        )
        return table

    def _predict(self, inputs: Inputs) -> pd.DataFrame:
        x = self._encoder.encode(inputs)
        items, tokens = inputs.items, {}
        if self.task == "sequence":
            outputs = self._tag(x)
            sentence, position = np.nonzero(x)
            items = items[sentence]
            tokens = {"position": position, "token": [t for s in inputs.values for t in s]}
        else:
            outputs = predict(self._module, self._variables, x)
        if (wild := ~np.isfinite(outputs).all(-1)).any():
            raise InputError(
                f"{inputs.name}: features too large to predict: {first_few(items[wild])}"
            )
        if self._ratings is not None:
            label = outputs[:, 0] * self._ratings.scale + self._ratings.mean
            return pd.DataFrame({"item": items, "label": label})
        odds = np.exp(outputs - outputs.max(-1, keepdims=True), dtype=float)
        p = odds / odds.sum(-1, keepdims=True)
        best = p.argmax(1)
        if self._valid_spans:
            gain = np.zeros((*x.shape, p.shape[1]), np.float32)
            gain[x > 0] = p
            valid = valid_transitions([str(tag) for tag in self.classes])
            best = np.asarray(jax.jit(best_path)(gain, valid, x > 0))[x > 0]
        first = {"item": items, "label": self.classes[best], "confidence": p[range(len(p)), best]}
        each = {f"p_{name}": p[:, k] for k, name in enumerate(self.classes)}
        return pd.DataFrame(first | tokens | each)

    def _tag(self, x: np.ndarray) -> np.ndarray:
        """The real tokens' outputs. Sentences run at the next power of two of their length."""
        lengths = (x > 0).sum(1)
        widths = np.maximum(2 ** np.ceil(np.log2(lengths)).astype(int), 16)
        outputs = np.zeros((*x.shape, len(self.classes)), np.float32)
        for width in np.unique(widths):
            rows = widths == width
            outputs[rows, :width] = predict(self._module, self._variables, x[rows, :width])
        return outputs[x > 0]

    def save(self, folder: PathLike) -> None:
        """Write the model to a new or empty folder, or in place of an earlier model."""
        module = self._module
        name = next(name for name, kind in _BACKBONES.items() if type(module) is kind)
        sizes = {f.name: getattr(module, f.name) for f in fields(module)}
        del sizes["parent"], sizes["name"]
        tables = {"runs": self.runs, "workers": self.workers.reset_index()}
        manifest: dict[str, Any] = {
            "task": self.task,
            "method": self.method,
            "summary": self.summary,
            "classes": self.classes.tolist(),
            "backbone": {"name": name, "sizes": sizes},
            "ratings": self._ratings and self._ratings.to_json(),
            "valid_spans": self._valid_spans,
            "inputs": self._encoder.to_json(),
        }
        for title, table in tables.items():
            manifest[title] = table.astype(object).where(table.notna(), None).to_dict("list")
        model_folder.write_model(folder, manifest, self._variables)
        for title, table in tables.items():
            write_results(table, Path(folder, f"{title}.csv"))

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Read a folder that `save` or ``lfc train`` wrote."""
        stored = model_folder.read_manifest(folder)
        try:
            sizes = stored["backbone"]["sizes"].items()
            module = _BACKBONES[stored["backbone"]["name"]](
                **{name: tuple(v) if isinstance(v, list) else v for name, v in sizes}
            )
            encoder = encoder_from_json(stored["inputs"])
            if isinstance(encoder, Scaler):
                x = np.zeros((1, len(encoder.mean)), np.float32)
            else:
                x = np.zeros((1, encoder.length or 1), np.int32)
            like = jax.eval_shape(module.init, jax.random.key(0), x)
            ratings: Any = stored["ratings"] and encoder_from_json(stored["ratings"])
            if module.outputs != max(len(stored["classes"]), 1):
                raise ValueError("the classes do not match the outputs")
            return cls(
                task=stored["task"],
                method=stored["method"],
                classes=pd.Index(stored["classes"]),
                runs=pd.DataFrame(stored["runs"]),
                workers=pd.DataFrame(stored["workers"]).set_index("worker"),
                summary=stored["summary"],
                _module=module,
                _variables=model_folder.read_weights(folder, stored["weights"], like),
                _encoder=encoder,
                _ratings=ratings,
                _valid_spans=bool(stored.get("valid_spans")),
            )
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{Path(folder, model_folder.MANIFEST)}: damaged: {error!r}"
            ) from error

    def __repr__(self) -> str:
        return self.summary
