"""``--task text``: each item has a true text, such as a transcript, a name or a translation."""

from collections.abc import Mapping, Sequence

import pandas as pd

from lfc_jax.analysis.closeness import closeness_columns
from lfc_jax.data.crowd import Crowd
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GOLD, GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.io.transcripts import TEXT, open_gold_texts, read_texts, with_gold_texts
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import pooling
from lfc_jax.tasks.by_distance import closeness_tables, methods_of
from lfc_jax.tasks.result import Aggregation, Tables
from lfc_jax.tasks.task import Audits, PoolsQuestions, ShowsContent, TakesCorrections
from lfc_jax.tasks.text.estimate import ROWS, TextEstimate, at_gold, estimate_texts
from lfc_jax.tasks.text.marks import TextMarking, TextView


class Text(
    Audits[TextEstimate],
    TakesCorrections[TextEstimate],
    PoolsQuestions[TextEstimate],
    ShowsContent[TextEstimate],
):
    name = "text"
    kind = TEXT
    default_method = "words-or-whole"
    view_type = TextView
    marking = TextMarking

    @property
    def methods(self) -> Mapping[str, Method]:
        return methods_of(self, ROWS)

    def anonymous_method(self, name: str, crowd: Crowd) -> Method:
        """Words can be voted on whoever wrote them."""
        return self.aggregation_method(name)

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        crowd = read_texts(source, reading)
        return crowd if gold is None else self.with_gold(crowd, gold, reading, GOLD)

    def with_gold(self, crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
        return with_gold_texts(crowd, open_gold_texts(source, reading, what), what)

    def fixed(self, crowd: Crowd, found: TextEstimate) -> TextEstimate:
        return at_gold(crowd, found)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> TextEstimate:
        return estimate_texts(crowd, method, options)

    def tabulate(self, crowd: Crowd, found: TextEstimate, earlier: SavedFit | None) -> Tables:
        labels = pd.Series(found.text, crowd.items, dtype=str)
        return closeness_tables(
            crowd, labels, found.confidence, found.closeness, found.by_gold, found.findings
        )

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pooling.pool(results, closeness_columns)
