"""Why UnionNet is short of its figure on Music: ``python -m experiments.union_net_gap``.

The published run differs from the baselines' table in its network, and in scoring all 300 test
songs. Each is changed here, at the published schedule. So is the rate of the transition matrix.
Nothing is chosen by these scores.
"""

import argparse
from functools import partial

import flax.linen as nn
import jax
import numpy as np
import pandas as pd

import lfc_jax
from experiments.records import RESULTS, save
from experiments.training_methods import Job, annealed
from lfc_jax.backbones import MLP
from lfc_jax.objectives import UnionNet
from lfc_jax.training import Data, Run, Trainer, examples, predict

_EPOCHS, _RATE = 50, 0.01


class PublishedNetwork(nn.Module):
    """The one that Herde et al. configure for Music, with PyTorch's initial weights."""

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        dense = partial(
            nn.Dense, kernel_init=nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
        )
        for width in (256, 128):
            x = nn.relu(nn.BatchNorm(not train, momentum=0.9)(dense(width)(x)))
            x = nn.Dropout(0.5)(x, not train)
        return dense(10)(x)


def scores(job: Job, module: nn.Module, run: Run) -> dict[str, float]:
    """Accuracies, and the chance of a right answer that the transition matrix has learned."""
    scored, rest = (
        predict(module, run.variables, x).argmax(1) == y for x, y in (job.test, job.valid)
    )
    diagonal = np.diagonal(jax.nn.softmax(run.objective["matrix"]), axis1=1, axis2=2).mean(1)
    return {
        "accuracy_on_250": scored.mean(),
        "accuracy_on_300": np.append(scored, rest).mean(),
        "mean_diagonal": diagonal[job.data.annotations.worker].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--data-dir")
    args = parser.parse_args()
    job, runs = Job("music", args.data_dir), {}
    data, optimizer = (
        Data(examples(job.x, job.data.annotations)),
        partial(annealed, _EPOCHS * job.steps),
    )
    for name, module in {"default": MLP(10), "published": PublishedNetwork()}.items():
        runs[name] = lfc_jax.sweep(
            Trainer(module, UnionNet(), optimizer=optimizer, epochs=_EPOCHS),
            data,
            args.seeds,
            learning_rate=_RATE,
            selector_rate=[_RATE, 10 * _RATE],
            evaluate=partial(scores, job, module),
            progress=False,
        )
    by_setting = pd.concat(runs, names=["network"]).groupby(["network", "selector_rate"])
    table = by_setting[["accuracy_on_250", "accuracy_on_300", "mean_diagonal"]].mean()
    deviation = by_setting["accuracy_on_300"].std()
    save(table.assign(deviation_on_300=deviation), RESULTS / "union_net_gap.csv", args)


if __name__ == "__main__":
    main()
