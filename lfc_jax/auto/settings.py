"""Every threshold of the default method."""

from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
from jaxtyping import Array

Number = TypeVar("Number", float, Array, np.ndarray)


@dataclass(frozen=True)
class Settings:
    """The default's thresholds, by the stage that reads them.

    A z is a number of standard errors. The defaults are the same for every job. A pair of numbers
    is a `ramp`, over which something fades in, so that one more item changes little.
    """

    # Workers who never vary.
    constant_significance: float = 1e-3
    """A worker is ignored if an ordinary one has less than this chance of never varying."""
    least_dissent_rate: float = 0.25
    """Going against the others is taken to be at least this common, since some workers are weak."""
    most_outvoted_rate: float = 0.15
    """An answer that is always right is taken to be outvoted at most this often."""
    least_selection_lift: float = 0.2
    """A worker chooses items if the others come this share of the way from habit to agreeing."""
    screening_z: float = 2.33

    # Far ratings.
    far_deviations: float = 8.0
    """A rating is far out at this many robust deviations from the median of all ratings."""
    confirmed_ratio: float = 3.0
    """A far rating is confirmed if half of the item's are no more than this many times nearer."""

    # One scale for ratings.
    smallest_sizes: float = 0.05
    """No item's unit is smaller than that of the item at this quantile of the sizes."""
    power_z: tuple[float, float] = 2.0, 4.0
    """Items get their own units as the evidence that noise grows with size rises this far."""
    widths: tuple[float, float] = 4.0, 8.0
    """They also need the large items to be this many times the small ones."""
    relative_noise: tuple[float, float] = 0.6, 0.9
    """They fade out as the usual item's noise rises to this share of its size."""
    largest_units: tuple[float, float] = 3.0, 10.0
    """An item goes back to the mean as its unit rises to this many times the mean unit."""
    offset_doubt: float = 0.5
    """The prior that raters have no offsets is worth this many ratings."""

    # Workers who copy each other.
    most_compared_workers: int = 1000
    """Only so many of the busiest workers are compared."""
    most_compared_pairs: int = 2**25
    least_shared_items: int = 30
    copy_distance: float = 0.4
    """Workers are candidates if they differ less than this share of what unrelated ones would."""
    copy_z: float = 3.0
    least_witness_kappa: float = 0.25
    """A floor on the other workers' kappa, to limit false positives."""

    # How the work was handed out.
    worker_chi_square: float = 12.0
    """One worker's items stand out past this χ², if they also explain ``worker_variance``."""
    worker_variance: float = 0.2
    crowd_z: float = 4.0
    """All the workers' items differ past this z, if they also explain ``crowd_variance``."""
    crowd_variance: float = 0.03
    first_round_share: float = 0.05
    """The items with the fewest answers are at least this share of all."""
    chance_z: tuple[float, float] = 1.0, 3.0
    """Agreement becomes informative as it rises this far above chance."""
    most_seconded: float = 0.1
    """A worker who is called in, and sides with the others' majority less often, only reviews."""
    reviewer_by_chance: float = 0.02
    """How often a guesser may side with it as seldom."""
    reviewer_weight: float = 1.5
    """A reviewer's answer breaks the tie that it makes."""
    muted_weight: float = 1e-6
    """An answer of this weight says nothing, but its item still counts as labelled."""

    # The model.
    model_items: tuple[float, float] = 4.0, 20.0
    """A model gains its weight over this many items for each class. With fewer, it would take those
    items' peculiarities for the workers' habits. One coin for each worker counts two classes."""
    most_parameters: int = 2**26
    """With more workers × classes², each worker has one coin and no matrix."""
    model_share: float = 0.8
    """The most weight that the model can have. The vote has the rest."""
    anchor: float = 0.1
    """The vote's share of each M-step."""
    start_sharpness: float = 4.0
    """EM starts from the vote's shares to this power."""
    hard_share: float = 0.25
    """The share of hard items that the model starts from."""
    hard_disagreement: tuple[float, float] = 0.25, 0.45
    """As two answers differ this often, that becomes the least share. Hard items and careless
    workers are then difficult to tell apart, and the first are the safer guess."""
    hard_noise: float = 0.7
    """The chance that a worker cannot tell on a hard item."""
    hit_rates: tuple[float, float] = 0.5, 0.75
    """With several labels, a class is modelled as its hit rate rises to this share of the usual."""
    least_usual_hit_rate: float = 0.6

    # The check of the fit.
    most_checked_numbers: int = 2**19
    """Pairs of answers × classes."""
    check_z: float = 1.0
    least_worker_variance: float = 0.002
    """Even among equal workers, a model gains this much from the classes' shares and confusions."""
    item_variance_cost: float = 3.0
    """A unit of unexplained variance between items cancels this many between workers."""
    typical_ranks: tuple[float, float] = 0.3, 0.55
    """The workers who are typical, by their share of the answers from the least accurate up."""
    wrong_camp: tuple[float, float] = 0.25, 0.5
    """The model loses its weight as this share of their agreement is unexplained."""
    gold_shares: tuple[float, float] = 0.1, 0.4
    """The check stops counting as this share of the items is gold, which then shows the workers."""

    # Doubt.
    unseen_error: float = 0.01
    """The share of a label's probability that is kept for mistakes which all workers share."""
    unchecked_doubt: float = 0.5
    """The same share where nothing checks the answers."""
    panel_sizes: tuple[float, float] = 6.0, 16.0
    """A panel becomes a crowd over this many workers, counted by their shares of the answers."""
    panel_coverage: tuple[float, float] = 0.6, 0.9
    """A panel's members each answer this share of the items."""
    panel_doubt: float = 0.7
    """A panel's shared mistakes do not average out, so its result goes this far to the vote."""
    tie: float = 0.01
    """Classes that tie in the vote stay tied, unless the model parts them by more than this."""

    # Gold.
    least_gold: int = 10
    """Fewer gold items than this recalibrate nothing."""
    gold_significance: float = 0.005
    """Each of two tests takes a random sample for a chosen one at most this often."""
    least_gold_accuracy: float = 0.5
    """On a random sample, the vote is right at least this share as often as workers support it."""
    gold_deviations: tuple[float, float, float] = 0.4, 1.0, 0.8
    """Of the priors on the sharpness, on the vote's coefficient and on each class's bias."""

    # An earlier batch.
    trial_history: float = 20.0
    """To see who has changed, each worker's history first counts as at most this many answers."""
    change_z: tuple[float, float] = 2.5, 4.0
    """A worker's history fades as the new answers depart from it this far."""
    rate_drift: float = 0.025
    """The deviation of an unchanged worker's rates between batches, beyond sampling."""
    rating_drift: float = 0.15
    """The same for a rater's bias and noise, as a share of the noise."""

    # Content.
    least_content_signal: float = 4.5
    """Noise has a deviation of about √2, so it passes this z once in a thousand jobs."""
    content_rounds: int = 3
    content_rounds_for_sets: int = 6
    """A set's distractors take longer to fade than a wrong label does."""
    anchor_with_lone_answers: float = 0.06
    """With one answer for each item, noisy workers and noisy content look much alike."""
    content_model_share: float = 2 / 3
    content_doubt: float = 0.1
    """The weight of the content alone, and that of the estimate without it."""
    strong_content: float = 0.2
    """Content counts in full once it explains this share of the classes' variance."""
    strong_content_with_lone_answers: float = 0.5
    """It takes more to overrule a label that no other worker checks."""
    seen_class: tuple[float, float] = 0.05, 0.25
    """Content sees a class as it explains this much of it, relative to what it explains of all."""
    best_workers: float = 0.8
    """Lone workers are compared with the one at this quantile of agreement with the content."""
    careless_z: tuple[float, float] = 2.0, 4.0
    """Some count as careless as their differences in that agreement rise this far above chance."""
    plausible_share: float = 0.4
    """The crowd finds a class plausible at this share of its label's probability."""
    disagreement: float = 0.2
    """Content disagrees if it gives the plausible classes less than this probability."""


DEFAULTS = Settings()


def ramp(x: Number, low: float, high: float) -> Number:
    """0 up to ``low`` and 1 from ``high`` on, with a smooth step between.

    >>> ramp(2.0, 1.0, 3.0), ramp(7.0, 1.0, 3.0)
    (0.5, 1.0)
    """
    t = (x - low) / (high - low)
    t = min(max(t, 0.0), 1.0) if isinstance(t, float) else t.clip(0, 1)
    return cast(Number, t * t * (3 - 2 * t))
