"""``--task sequence``: each token of a sentence has a true tag, and a row in the tables."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from lfc_jax._numerics import by_size, ragged
from lfc_jax.aggregation import valid_transitions
from lfc_jax.aggregation.chain import best_path
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.gold.classes import with_classes
from lfc_jax.io.limits import MAX_LABEL_CELLS, check_limit
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.decoding import Encoding
from lfc_jax.io.tags.conll import read_conll, read_tagged
from lfc_jax.io.tags.sequences import holds_spans, read_sequences, recoded, with_gold_tags
from lfc_jax.io.tags.words import read_words
from lfc_jax.metrics import has_spans
from lfc_jax.models.head import Head
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.base import Labelled, TrainingFiles, View
from lfc_jax.tasks.class_estimates import ClassEstimate
from lfc_jax.tasks.classes import Classes, ClassHead, ClassView
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.tag_estimates import (
    by_token,
    estimate_tags,
    tags_with_content,
    transitions,
)
from lfc_jax.tasks.tag_marking import TagMarking

if TYPE_CHECKING:
    from lfc_jax.models.networks import Network

_CONTEXT_TOKENS = 4


class Tags(Classes):
    name = "sequence"
    marking = TagMarking
    default_aggregator = "hmm"
    label_type = None
    saves_fits = False
    reads_spans = True
    by_word = True

    def read(self, source: Any, gold: Any, reading: Reading) -> Crowd:
        crowd = read_sequences(source, **reading)[0]
        return crowd if gold is None else with_gold_tags(crowd, gold, reading.get("encoding"))

    def read_inputs(self, source: Any, item_col: str | None) -> Inputs:
        return read_conll(source).inputs()

    def read_content(self, source: Any, features: Any, reading: Reading, crowd: Crowd) -> Inputs:
        return read_words(source, features, reading, crowd)

    def by_content(
        self, crowd: Crowd, inputs: Inputs, outputs: np.ndarray, opinion: Opinion
    ) -> pd.DataFrame:
        return self.head(crowd).decode(inputs, outputs)

    def read_training(
        self, source: Any, gold: Any, reading: Reading, features: Any, valid: tuple[Any, Any]
    ) -> TrainingFiles:
        """The files hold their own tokens, so separate features are only checked against them."""
        valid_features, valid_labels = valid
        crowd, inputs = read_sequences(source, **reading)
        # A network's labels are padded to the longest sentence.
        cells, what = len(crowd.item) * max(map(len, crowd.sentences)), "annotations × tokens"
        check_limit(crowd.name, cells, MAX_LABEL_CELLS, what, "split the longest sentences")
        crowd = crowd if gold is None else with_gold_tags(crowd, gold, reading.get("encoding"))
        if features is not None:
            if holds_spans(source):
                raise InputError(f"{crowd.name}: holds its own texts; leave out --features")
            read_tagged(source, reading).check_same_tokens(self.read_inputs(features, None))
        if valid_labels is None and valid_features is None:
            return TrainingFiles(crowd, inputs, None)
        encoding = Encoding(reading.get("encoding"), shared=True)
        checked = read_conll(valid_features if valid_labels is None else valid_labels, encoding)
        checked = checked.in_scheme_of(crowd)
        if valid_features is not None:
            checked.check_same_tokens(self.read_inputs(valid_features, None))
        truth = checked.crowd(slice(-1, None))
        crowd = with_classes(crowd, truth.classes, truth.name)
        held = checked.inputs().select(truth.items, truth.name)
        held = replace(held, notes=held.notes + checked.notes)
        label = recoded(truth, crowd)
        return TrainingFiles(crowd, inputs, Labelled(held, label))

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
    ) -> ClassEstimate:
        return estimate_tags(crowd, method, **options)

    def with_content(
        self,
        crowd: Crowd,
        plain: ClassEstimate,
        earlier: SavedFit | None,
        learner: Learner,
        options: dict[str, Any],
    ) -> tuple[ClassEstimate, Opinion]:
        return tags_with_content(crowd, plain, learner, options)

    def tabulate(self, crowd: Crowd, found: ClassEstimate, earlier: SavedFit | None) -> Aggregation:
        result = super().tabulate(by_token(crowd), found, earlier)
        tokens = [token for sentence in crowd.sentences for token in sentence]
        result.items.insert(2, "token", tokens)
        first = (
            f"{crowd.describe()[0]} The items are sentences, with {count(len(tokens), 'token')}."
        )
        return replace(result, summary="\n".join([first, *result.summary.split("\n")[1:]]))

    def targets(self, crowd: Crowd, found: ClassEstimate) -> np.ndarray:
        return ragged.split(found.probabilities, ragged.lengths_of(crowd.sentences))

    def view(self, result: Aggregation) -> View:
        return TagView(result)

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        return "hmm", "crowd-layer-mw"

    def head(self, crowd: Crowd) -> Head:
        valid, _ = transitions(crowd)
        return TagHead(super().head(crowd).classes, valid is not None and not valid.all())

    def load_head(self, stored: dict[str, Any]) -> Head:
        return TagHead(pd.Index(stored["classes"]), bool(stored.get("valid_spans")))


class TagView(ClassView):
    unit = "token"
    has_context = True

    def gains(self) -> pd.DataFrame:
        """A sentence is sent out whole, and gains what all its tokens do."""
        by_sentence = super().gains().groupby(level=0, sort=False)
        return by_sentence.agg(
            tokens=("gain", "size"), annotations=("annotations", "max"), gain=("gain", "sum")
        )

    def context(self, key: Any) -> dict[str, Any]:
        """A sentence comes with its text, and a token with its neighbours."""
        name, position = key if isinstance(key, tuple) else (key, None)
        words = self.result.items["token"].xs(name, level=0).astype(str).tolist()
        if position is None:
            return {"name": name, "text": " ".join(words)}
        before = words[max(position - _CONTEXT_TOKENS, 0) : position]
        after = words[position + 1 : position + 1 + _CONTEXT_TOKENS]
        return {"name": name, "before": " ".join(before), "after": " ".join(after)}


@dataclass(frozen=True)
class TagHead(ClassHead):
    """With ``valid_spans``, the labels are the best sequence that keeps to BIO or BIOES."""

    valid_spans: bool

    @property
    def monitor(self) -> Any:
        from lfc_jax.training import SpanF1

        return SpanF1(self._tags) if has_spans(self._tags) else super().monitor

    @property
    def measure(self) -> str:
        return "Span F1" if has_spans(self._tags) else super().measure

    def to_validate_on(self, targets: np.ndarray) -> np.ndarray:
        """Spans need whole tags."""
        tags = ragged.joined(targets).argmax(-1).astype(np.int32)
        return ragged.split(tags, ragged.lengths_of(targets))

    def network(self, inputs: Inputs, embeddings: Any, train_embeddings: bool | None) -> "Network":
        from lfc_jax.models.networks import token_network

        return token_network(inputs, self.outputs, embeddings, train_embeddings)

    def lengths(self, inputs: Inputs) -> np.ndarray:
        return ragged.lengths_of(inputs.values)

    def run(self, module: Any, variables: Any, x: Any) -> np.ndarray:
        """Sentences run at the next power of two of their length."""
        widths = np.maximum(2 ** np.ceil(np.log2((x > 0).sum(1))).astype(int), 16)
        outputs = np.zeros((*x.shape, self.outputs), np.float32)
        for width in np.unique(widths):
            rows = widths == width
            outputs[rows, :width] = super().run(module, variables, x[rows, :width])
        return outputs[x > 0]

    def by_row(self, label: np.ndarray, inputs: Inputs) -> np.ndarray:
        return ragged.joined(label)

    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        lengths = self.lengths(inputs)
        sentence, position = ragged.places(lengths)
        items = inputs.items[sentence]
        p = self.probabilities(outputs, items, inputs.name)
        best = p.argmax(1)
        if self.valid_spans:
            packing, valid = ragged.Packing.create(lengths), valid_transitions(self._tags)
            size = p.size // 4 + 1000 * int(lengths.max())
            best = by_size(size, jax.jit(best_path), packing.grid(p), valid, *packing)[packing.real]
        tokens = [token for words in inputs.values for token in words]
        return self.table(items, p, best, position=position, token=tokens)

    def to_json(self) -> dict[str, Any]:
        return {"valid_spans": self.valid_spans}

    @property
    def _tags(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes))
