"""Numbers as labels: as they are marked against the truth, and predicted."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from lfc_jax.analysis.audit import mean_loss_interval
from lfc_jax.data.estimate import Estimate
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.gold.audit import Checked, open_audit, read_checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.rated import read_gold_ratings
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import Head, Scores, check_outputs
from lfc_jax.models.inputs import Manifest, Scaler
from lfc_jax.objectives.losses import Loss, squared_error
from lfc_jax.tasks.marking import Averaged, Marks
from lfc_jax.tasks.ratings.estimate import RatingEstimate
from lfc_jax.tasks.result import Audit, Tables

# Two points of a curve count as level within this share of the ratings' standard deviation.
_LEVEL_RMSE = 0.02


class RatingMarking(Averaged):
    right_means = "have the true number inside their interval"
    can_accept = False
    measure = "RMSE"
    enough_checked = 100

    def read(self, source: GoldSource, reading: Reading) -> Checked:
        table = open_audit(source, reading)
        return read_checked(self.crowd, table, lambda t: read_gold_ratings(self.crowd, t))

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        label, lower, upper = items[["label", "lower", "upper"]].iloc[item].to_numpy(float).T
        rmse, least, most = np.sqrt(
            mean_loss_interval((label - truth) ** 2, np.ones(len(item)))
        ).tolist()
        line = (
            f"The labels' RMSE is {rmse:.3g} (about {least:.3g} to {most:.3g}), and on average "
            f"they are off by {(label - truth).mean():+.3g}."
        )
        fields = {"rmse": rmse, "rmse_lower": least, "rmse_upper": most}
        return Marks((lower <= truth) & (truth <= upper), fields, [line])

    def confidence(self, items: pd.DataFrame) -> np.ndarray:
        return -items["deviation"].to_numpy(float)

    def expected(self, tables: Tables) -> np.ndarray:
        return tables.items[["label"]].to_numpy(float)

    def labelled(self, tables: Tables, rows: np.ndarray) -> np.ndarray:
        return self.expected(tables)[rows]

    def observed(self, truth: np.ndarray) -> np.ndarray:
        return truth[:, None]

    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        return float(np.sqrt(((targets[item] - truth) ** 2).mean()))

    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Estimate
    ) -> float:
        deviation = cast(RatingEstimate, judge).belief.deviation
        return float(np.sqrt(((targets - judged)[item] ** 2 + deviation[item] ** 2).mean()))

    def prospects(self, result: Tables, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return result.items["deviation"].to_numpy(float) ** 2, gain

    def loss_of(self, score: float) -> float:
        return score**2

    def score_of(self, loss: float) -> float:
        return loss**0.5

    def audited(self, audit: Audit) -> tuple[float, float]:
        assert audit.rmse is not None and audit.rmse_upper is not None
        return audit.rmse, audit.rmse_upper

    @property
    def worth_an_answer(self) -> float:
        return float((_LEVEL_RMSE * self.crowd.label.std()) ** 2)

    def shortfall(self, score: np.ndarray, best: float) -> np.ndarray:
        return (score - best) / (_LEVEL_RMSE * self.crowd.label.std() or 1)

    def say(self, score: float) -> str:
        return f"{score:.3g}"


@dataclass(frozen=True)
class RatingHead(Head):
    """The network predicts standardised ratings."""

    scaler: Scaler

    @property
    def outputs(self) -> int:
        return 1

    @property
    def loss(self) -> Loss:
        return squared_error

    @property
    def measure(self) -> str:
        return "RMSE"

    def score(self, monitored: Scores) -> Scores:
        return (-monitored) ** 0.5 * float(self.scaler.scale)

    def encode(self, label: np.ndarray) -> np.ndarray:
        return self.scaler.apply(label)

    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        check_outputs(outputs, inputs.items, inputs.name)
        label = outputs[:, 0] * self.scaler.scale + self.scaler.mean
        return pd.DataFrame({"item": inputs.items, "label": label})

    def to_json(self) -> Manifest:
        return {"ratings": self.scaler.to_json()}
