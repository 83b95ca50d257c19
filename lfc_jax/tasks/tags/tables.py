"""An estimate of tags as tables, and as the report reads it. Taggers are judged by entities."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.analysis.taggers import EntityRecord, entity_columns, entity_record
from lfc_jax.analysis.workers import GUESSING, NEARLY_CONSTANT, accuracy_columns
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Finding, Note
from lfc_jax.errors import count
from lfc_jax.metrics import has_spans
from lfc_jax.tasks import pooling
from lfc_jax.tasks.classes.estimate import ClassEstimate
from lfc_jax.tasks.classes.tables import ClassView, tabulate_classes
from lfc_jax.tasks.findings import Copies
from lfc_jax.tasks.result import Aggregation, Tables, later
from lfc_jax.tasks.tags.estimate import by_token
from lfc_jax.tasks.tags.specialists import Skipping


def tabulate_tags(crowd: Crowd, found: ClassEstimate) -> Tables:
    """As `Task.tabulate`. For spans, the record is that of the tokens and then of the entities."""
    tables = tabulate_classes(tokens := by_token(crowd), found, None)
    words = [token for sentence in crowd.sentences for token in sentence]
    tables.items.insert(2, "token", words)
    first = f"{crowd.describe()[0]} The items are sentences, with {count(len(words), 'token')}."
    shown = tables.amended(
        findings=later(lambda: [Note(first), *_without_specialists(tables.findings[1:])])
    )
    if not has_spans(tags := [str(name) for name in crowd.classes]):
        return shown
    labels = crowd.classes.get_indexer(pd.Index(tables.items["label"]))

    @cache
    def by_entities() -> np.ndarray:
        sentence = ragged.places(ragged.lengths_of(crowd.sentences))[0]
        return entity_record(tokens.answers, sentence, labels, tags)

    def workers() -> pd.DataFrame:
        columns, table = entity_columns(by_entities()), tables.workers.copy()
        # By tokens, one who finds few entities cannot be told from one who guesses.
        by_tokens = table["flag"].isin(["", GUESSING, NEARLY_CONSTANT])
        table["flag"] = np.where(by_tokens, columns.pop("flag"), table["flag"])
        for place, (name, values) in enumerate(columns.items(), 1):
            table.insert(place, name, values)
        return table

    return shown.amended(
        workers=later(workers), record=later(lambda: np.concatenate([tables.record, by_entities()]))
    )


def pool_taggers(results: Sequence[Aggregation]) -> pd.DataFrame:
    """As `PoolsQuestions.pooled_workers`. Only an export has questions, and its tags are spans."""

    def measure(record: np.ndarray) -> dict[str, np.ndarray]:
        of_tokens, of_entities = np.split(record, [-len(EntityRecord._fields)])
        return accuracy_columns(of_tokens) | entity_columns(of_entities)

    return pooling.pool(results, measure)


def _without_specialists(findings: list[Finding]) -> Iterator[Finding]:
    """Taggers who skip the same types are wrong together, and yet need not copy each other."""
    skipping = {name for one in findings if isinstance(one, Skipping) for name in one.workers}
    for one in findings:
        if not isinstance(one, Copies):
            yield one
        elif groups := [group for group in one.groups if not set(group) <= skipping]:
            yield replace(one, groups=groups)


class TagView(ClassView):
    unit = "token"

    @property
    def by_entities(self) -> bool:
        """Whether the tags are spans, by which the workers are then judged."""
        return "f1" in self.result.workers

    @property
    def wording(self) -> tuple[str, ...]:
        return "tasks/tags/tokens.html", *["tasks/tags/entities.html"] * self.by_entities

    @property
    def worker_measure(self) -> str:
        return "f1" if self.by_entities else "accuracy"

    def chance_scores(self) -> np.ndarray | None:
        return None if self.by_entities else super().chance_scores()

    def gains(self) -> pd.DataFrame:
        """A sentence is sent out whole, and gains what all its tokens do."""
        by_sentence = super().gains().groupby(level=0, sort=False)
        return by_sentence.agg(
            tokens=("gain", "size"), annotations=("annotations", "max"), gain=("gain", "sum")
        )

    def part_names(self, rows: pd.DataFrame) -> pd.Series:
        return rows["token"]

    def context(self, key: Hashable) -> dict[str, Hashable]:
        """A sentence comes with its tokens."""
        words = self.result.items["token"].xs(key, level=0).astype(str).tolist()
        return {"name": key, "words": tuple(words)}
