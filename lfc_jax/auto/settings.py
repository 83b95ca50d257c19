"""Every threshold of the default method."""

from dataclasses import dataclass

from lfc_jax.aggregation.blend import Limits


@dataclass(frozen=True)
class Settings(Limits):
    """The default's thresholds, by the stage that reads them. The blend's `Limits` come first.

    A z is a number of standard errors. The defaults are the same for every job.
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
    chance_z: float = 2.0
    """Agreement is informative if it is this far above chance."""

    # The models.
    anchor: float = 0.03
    """The vote's share of each M-step."""
    anchor_with_reviewers: float = 0.15
    """A higher weight on the vote when reviewers break ties."""
    muted_weight: float = 1e-6
    """An answer of this weight says nothing, but its item still counts as labelled."""
    tick_model_share: float = 0.75
    """With several labels the vote has the rest, which keeps doubt wherever workers differed."""

    # Doubt, and gold.
    unseen_error: float = 0.01
    """The share of a label's probability that is kept for mistakes which all workers share."""
    unchecked_doubt: float = 0.5
    """The same share where nothing checks the answers."""
    least_gold: int = 10
    """Fewer gold items than this calibrate nothing."""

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
    levelling_off: float = 2.0
    """The log-likelihood that lone workers' mistakes must explain beyond weak content."""
    plausible_share: float = 0.4
    """The crowd finds a class plausible at this share of its label's probability."""
    disagreement: float = 0.2
    """Content disagrees if it gives the plausible classes less than this probability."""


DEFAULTS = Settings()
