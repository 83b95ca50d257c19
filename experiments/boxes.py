"""Boxes beside real gold, and on simulated crowds: ``python -m experiments.boxes``.

No method sees any gold. F1 counts a box that overlaps a true one by half, each at most once, over
all the images that have gold. The default's constants were chosen on simulated crowds and on the
real images whose id is a multiple of 4, so ``held_out`` scores the others alone. With fewer
workers, each figure is the mean of ten random draws of them.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax import datasets

SIDES = ["x1", "y1", "x2", "y2"]
LEAST_IMAGES, DRAWS = 8, 10
DESIGNS = {
    "3 workers": {},
    "2 workers": {"answers": 2},
    "5 classes": {"classes": 5},
    "faint objects": {"faintness": 2.0, "invented": 0.1},
    "6 of 20 draw at random": {"answers": 5, "spammers": 6},
    "25 objects": {"images": 100, "objects": 25, "invented": 2.0},
}


def simulate(
    images: int = 400,
    *,
    answers: int = 3,
    workers: int = 20,
    objects: float = 3,
    classes: int = 0,
    faintness: float = 0,
    invented: float = 0.3,
    spammers: int = 0,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A simulated crowd's rows, and the true boxes. The first ``spammers`` workers find nothing."""
    rng = np.random.default_rng(seed)

    def anywhere(rows: pd.DataFrame) -> pd.DataFrame:
        corner, size = rng.uniform(0, 800, (len(rows), 2)), rng.uniform(30, 200, (len(rows), 2))
        sides = dict(zip(SIDES, np.hstack([corner, corner + size]).T, strict=True))
        return rows.assign(label=rng.integers(max(classes, 1), size=len(rows)), **sides)

    truth = anywhere(pd.DataFrame({"item": np.arange(images).repeat(rng.poisson(objects, images))}))
    keenness, rate = rng.normal(1.5, 1, workers), rng.exponential(invented, workers)
    noise, naming = rng.uniform(0.02, 0.12, workers), rng.uniform(0.6, 1, workers)
    keenness[:spammers], rate[:spammers] = -9, objects
    dealt = rng.random((images, workers)).argsort(1)[:, :answers]
    seen = pd.DataFrame({"item": np.arange(images).repeat(answers), "worker": dealt.ravel()})

    drawn = seen.merge(truth.assign(visibility=rng.normal(0, faintness, len(truth))))
    drawn = drawn[rng.random(len(drawn)) < expit(keenness[drawn["worker"]] + drawn["visibility"])]
    sides, worker = drawn[SIDES].to_numpy(), drawn["worker"].to_numpy()
    size = np.tile(sides[:, 2:] - sides[:, :2], 2)
    drawn[SIDES] = sides + rng.normal(size=sides.shape) * noise[worker, None] * size
    guess = rng.integers(max(classes, 1), size=len(drawn))
    drawn["label"] = drawn["label"].where(rng.random(len(drawn)) < naming[worker], guess)
    false = anywhere(seen.loc[seen.index.repeat(rng.poisson(rate[seen["worker"]]))])
    rows = seen.merge(pd.concat([drawn.drop(columns="visibility"), false]), how="left").round(1)
    if not classes:
        return rows.drop(columns="label"), truth.drop(columns="label")
    named = (x.assign(label=x["label"].map("c{:.0f}".format, "ignore")) for x in (rows, truth))
    return next(named), next(named)


def are_right(boxes: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """For each box, whether the largest one-to-one matching gives it a true box."""
    keys = ["item", "label"] if "label" in truth else ["item"]
    ours, theirs = boxes[SIDES].to_numpy(), truth[SIDES].to_numpy()
    right, true_rows = np.zeros(len(boxes), bool), truth.groupby(keys).indices
    for key, rows in boxes.groupby(keys).indices.items():
        one, other = ours[rows, None], theirs[None, true_rows.get(key, [])]
        low, high = np.maximum(one, other)[..., :2], np.minimum(one, other)[..., 2:]
        both = (high - low).clip(0).prod(-1)
        either = sum((x[..., 2:] - x[..., :2]).prod(-1) for x in (one, other)) - both
        box, partner = linear_sum_assignment(near := both / either >= 0.5, maximize=True)
        right[rows[box]] = near[box, partner]
    return right


def f1(boxes: pd.DataFrame, truth: pd.DataFrame) -> float:
    return 2 * are_right(boxes, truth).sum() / (len(boxes) + len(truth))


def scores(rows: pd.DataFrame, truth: pd.DataFrame, images: pd.Index) -> dict[str, float]:
    """``images`` are those whose truth is known."""
    result = lfc_jax.aggregate(rows, task="boxes")
    ours, voted = result.to_frame(), lfc_jax.aggregate(rows, "vote", task="boxes").to_frame()
    ours, voted, rows = (x[x["item"].isin(images)] for x in (ours, voted, rows))
    real = pd.Series(
        {
            worker: f1(own.dropna(), truth[truth["item"].isin(own["item"])])
            for worker, own in rows.groupby("worker")
            if own["item"].nunique() >= LEAST_IMAGES
        }
    )
    workers, right = result.workers.loc[real.index], are_right(ours, truth)
    sizes = pd.concat([ours["item"], truth["item"]]).value_counts()
    by_image = (2 * ours["item"][right].value_counts().reindex(sizes.index).fillna(0)) / sizes
    return {
        "vote": f1(voted, truth),
        "auto": f1(ours, truth),
        "held_out": f1(*(x[x["item"] % 4 != 0] for x in (ours, truth))),
        "precision": right.mean(),
        "mean_confidence": ours["confidence"].mean(),
        "confidence_auc": roc_auc_score(right, ours["confidence"]),
        "image_spearman": result.confidence[by_image.index].corr(by_image, "spearman"),
        "workers": len(real),
        "worker_spearman": workers["f1"].corr(real, "spearman"),
        "worker_coverage": real.between(workers["f1_lower"], workers["f1_upper"]).mean(),
    }


def with_fewer(rows: pd.DataFrame, workers: int, seed: int) -> pd.DataFrame:
    answers = rows[["item", "worker"]].drop_duplicates().sample(frac=1, random_state=seed)
    return rows.merge(answers.groupby("item").head(workers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    folder = datasets.data_folder("boxes", parser.parse_args().data_dir)
    rows, gold = (pd.read_csv(folder / name) for name in ("annotations.csv", "gold.csv"))
    images = pd.Index(gold["item"].unique())
    table = {"real, about 9 workers": pd.Series(scores(rows, gold, images))}
    for workers in (5, 3):
        draws = [scores(with_fewer(rows, workers, seed), gold, images) for seed in range(DRAWS)]
        table[f"real, {workers} workers"] = pd.DataFrame(draws).mean()
    for name, design in DESIGNS.items():
        rows, truth = simulate(**design, seed=1)
        found = scores(rows, truth, pd.Index(rows["item"].unique()))
        table[f"simulated, {name}"] = pd.Series(found).drop("held_out")
    save(pd.DataFrame(table).T[list(found)].rename_axis("data"), RESULTS / "boxes.csv")


if __name__ == "__main__":
    main()
