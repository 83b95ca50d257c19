"""An interval for the mean difference between two methods, over seeds and test items."""

import numpy as np
from jaxtyping import Float
from scipy import stats


def paired_interval(
    differences: Float[np.ndarray, "seeds items"], level: float
) -> tuple[float, float]:
    """Student's interval, where the seeds and the items are crossed random effects.

    With one item, such as a whole test set's score, it is the paired t interval over the seeds;
    with one seed, that over the items. With one of each it is NaN.

    >>> [round(x, 3) for x in paired_interval(np.array([[1.0], [2.0], [3.0]]), 0.95)]
    [-0.484, 4.484]
    """
    (seeds, items), mean = differences.shape, differences.mean()
    if seeds == items == 1:
        return np.nan, np.nan
    by_seed, by_item = differences.mean(1), differences.mean(0)
    terms = [(x.var(ddof=1) / len(x), len(x) - 1) for x in (by_seed, by_item) if len(x) > 1]
    if len(terms) == 2:
        # The noise of single scores is in both terms, and must count once.
        residuals = differences - by_seed[:, None] - by_item + mean
        noise = (residuals**2).sum() / ((seeds - 1) * (items - 1) * seeds * items)
        terms[0] = max(terms[0][0] - noise, 0), seeds - 1
    variance = sum(term for term, _ in terms)
    if variance == 0:
        return float(mean), float(mean)
    freedom = 1 / sum((term / variance) ** 2 / n for term, n in terms)  # Satterthwaite's
    reach = stats.t.ppf((1 + level) / 2, freedom) * variance**0.5
    return float(mean - reach), float(mean + reach)
