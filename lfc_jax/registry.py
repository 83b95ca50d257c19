"""Every method by name: the one table that aggregate, train, the estimator and --help read."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial

from lfc_jax import aggregation, annotators, objectives, ranking
from lfc_jax.aggregation import work
from lfc_jax.aggregation.ebcc import SUBTYPES
from lfc_jax.aggregation.hmm import packed_hmm
from lfc_jax.aggregation.ratings import medians
from lfc_jax.annotations import Annotations
from lfc_jax.auto.stages import plan_and_fit
from lfc_jax.objectives import CrowdLayer, LabelSelection, Objective, Transformed
from lfc_jax.objectives.crowd_layer import CLASS_KINDS, NUMBER_KINDS

AUTO = "auto"

_CLASSES = ("classification",)
_NUMBERS = ("regression",)
_TAGS = ("sequence",)
_SEVERAL = ("multilabel",)
_PAIRS = ("pairwise",)
_ALL = _CLASSES + _NUMBERS + _TAGS + _SEVERAL


@dataclass(frozen=True)
class Aggregator:
    """A function of `lfc_jax.aggregation`, which is given those of the options that it names.

    A fit of classes has a ``posterior``, and is either an `lfc_jax.em.Fit` or has ``converged``,
    ``iterations`` and ``changes``.

    Attributes:
        fit: The function.
        title: Its name in a sentence.
        states: The latent states of each class, for each of which a worker has a row of
            parameters. It is 0 if a worker's parameters do not grow with the classes.
        takes_prior: It can start from an earlier batch.
        score: What a fit's ``log_likelihood`` is.
        item_columns: The fit's fields that become columns of the items' table.
        worker_columns: Likewise for the workers'.
        counts_votes: Its confidence is a share of the votes, and no probability.
        overconfident: The report says that its confidence runs high.
        resists_outliers: A far rating does not move the labels.
        work: One of `lfc_jax.aggregation.work`, if the function is written in ``xp``. Small jobs
            then run on the host, and are not compiled.
        weighs_workers: It learns how far to trust each worker. The report says so, for pairs.
        shards: It takes annotations from `lfc_jax.shard`.
        own_options: Its keywords that users may set, beside EM's.
        ignores: Those of EM's options that it names, and has no use for.
        is_ours: It knows that annotations of weight 0 are padding.
    """

    fit: Callable[..., object]
    title: str
    _: KW_ONLY
    states: int = 0
    takes_prior: bool = True
    score: str = "log-likelihood"
    item_columns: tuple[str, ...] = ()
    worker_columns: tuple[str, ...] = ()
    counts_votes: bool = False
    overconfident: bool = False
    resists_outliers: bool = False
    work: Callable[[Annotations], int] | None = None
    weighs_workers: bool = True
    shards: bool = False
    own_options: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    is_ours: bool = True


@dataclass(frozen=True)
class Method:
    """A method trains a network with its ``objective`` or, having none, on its own posteriors.

    Attributes:
        name: As in ``--method``.
        tasks: The tasks that it suits.
        reads_sets: It takes candidate sets too.
        aggregator: What `lfc_jax.aggregate` runs.
        joint: The annotator model of an EM whose class prior is the classifier.
        objective: What the network minimises.
        selects: The objective has a coverage, which is searched.
        selector_rate: For the methods whose paper does not fix it. At the network's rate, the
            workers' parameters would hardly leave their start.
        reads_texts: It can train on token ids, and not only on numbers.
    """

    name: str
    tasks: tuple[str, ...]
    _: KW_ONLY
    reads_sets: bool = False
    aggregator: Aggregator | None = None
    joint: Callable[..., annotators.AnnotatorModel] | None = None
    objective: Objective | None = None
    selects: bool = False
    selector_rate: float | None = None
    reads_texts: bool = True


def _of_classes(
    name: str, aggregator: Aggregator, reads_sets: bool = True, also: tuple[str, ...] = ()
) -> Method:
    """An aggregator of classes. It takes tags one token at a time, and may ``also`` suit a task."""
    return Method(name, _CLASSES + _TAGS + also, reads_sets=reads_sets, aggregator=aggregator)


_table_em = partial(Aggregator, work=work.of_table, shards=True)
_without_prior = partial(Aggregator, takes_prior=False, work=work.of_sums)
_SELECTORS: dict[str, tuple[objectives.Selector, tuple[str, ...]]] = {
    "simple": (objectives.SimpleSelector(), _ALL),
    "class": (objectives.ClassSelector(), _CLASSES + _TAGS + _SEVERAL),
    "target": (objectives.TargetSelector(), _NUMBERS),
    "feature": (objectives.FeatureSelector(), _ALL),
}
_LAYERS = dict.fromkeys(CLASS_KINDS, _CLASSES + _TAGS) | dict.fromkeys(NUMBER_KINDS, _NUMBERS)

VOTE = Method(
    "vote",
    _ALL + _PAIRS,
    reads_sets=True,
    aggregator=Aggregator(
        aggregation.vote_shares,
        "the votes",
        takes_prior=False,
        counts_votes=True,
        weighs_workers=False,
        work=work.of_votes,
    ),
    objective=objectives.Consensus(),
)
"""The baseline that every trained model is set beside."""

RIDGE = Method("ridge", _ALL, reads_sets=True)
"""Kernel ridge regression, fitted along with the default aggregator. It has no network."""

_ROWS = [
    VOTE,
    RIDGE,
    _of_classes(
        "ds",
        _table_em(aggregation.dawid_skene, "Dawid-Skene", states=1, overconfident=True),
        reads_sets=False,
        also=_SEVERAL,
    ),
    _of_classes("slc", _table_em(aggregation.slc, "SL-C", states=1, overconfident=True)),
    _of_classes("one-coin", _table_em(aggregation.one_coin, "One-coin EM")),
    _of_classes("shrunk", _table_em(aggregation.shrunk, "Shrunk EM", states=1), also=_SEVERAL),
    _of_classes(
        "ebcc",
        _without_prior(
            aggregation.ebcc,
            "EBCC",
            states=SUBTYPES,
            score="lower bound",
            work=work.of_subtypes,
            own_options=("subtypes", "average"),
        ),
        reads_sets=False,
    ),
    _of_classes(
        "glad",
        _without_prior(
            aggregation.glad,
            "GLAD",
            item_columns=("difficulty",),
            worker_columns=("ability",),
            overconfident=True,
        ),
        reads_sets=False,
    ),
    _of_classes(
        "mace",
        _without_prior(
            aggregation.mace,
            "MACE",
            worker_columns=("competence",),
            overconfident=True,
            own_options=("alpha", "beta", "variational"),
        ),
        reads_sets=False,
    ),
    _of_classes("blend", _table_em(aggregation.blend, "The blend")),
    _of_classes("guarded", _table_em(plan_and_fit, "The default"), also=_SEVERAL),
    Method(
        "gaussian",
        _NUMBERS,
        aggregator=Aggregator(
            aggregation.gaussian,
            "The model of each worker's bias, scale and noise",
        ),
    ),
    Method(
        "robust",
        _NUMBERS,
        aggregator=Aggregator(
            plan_and_fit,
            "The robust model of the workers",
            resists_outliers=True,
            ignores=("restarts", "smoothing", "start", "criterion", "align"),
        ),
    ),
    Method(
        "median",
        _NUMBERS,
        aggregator=Aggregator(
            medians,
            "the median",
            takes_prior=False,
            counts_votes=True,
            weighs_workers=False,
            resists_outliers=True,
        ),
    ),
    Method(
        "hmm",
        _TAGS,
        aggregator=Aggregator(packed_hmm, "The hidden Markov model"),
    ),
    Method(
        "bradley-terry",
        _PAIRS,
        aggregator=Aggregator(ranking.bradley_terry, "Bradley-Terry", weighs_workers=False),
    ),
    Method(
        "crowd-bt",
        _PAIRS,
        aggregator=Aggregator(
            ranking.crowd_bradley_terry,
            "Bradley-Terry with each worker's reliability and side",
        ),
    ),
    Method("raykar", _CLASSES, joint=annotators.ConfusionMatrix),
    Method("jlc", _CLASSES, reads_sets=True, joint=annotators.CandidateSet),
    Method(
        "likelihood",
        _CLASSES + _TAGS + _SEVERAL,
        reads_sets=True,
        objective=objectives.Likelihood(),
        selector_rate=0.03,
    ),
    Method("annot-mix", _CLASSES, objective=objectives.AnnotMix(), reads_texts=False),
    Method("conal", _CLASSES + _TAGS, objective=objectives.CoNAL()),
    Method("trace", _CLASSES + _TAGS, objective=objectives.TraceRegulariser()),
    Method("geocrowdnet", _CLASSES + _TAGS, objective=objectives.GeoCrowdNet()),
    Method("madl", _CLASSES, objective=objectives.MaDL()),
    Method("unionnet", _CLASSES + _TAGS, objective=objectives.UnionNet()),
    *(
        Method(f"crowd-layer-{kind}", on, objective=CrowdLayer(kind))
        for kind, on in _LAYERS.items()
    ),
    *(
        Method(f"select-{name}", on, reads_sets=True, objective=LabelSelection(gate), selects=True)
        for name, (gate, on) in _SELECTORS.items()
    ),
    *(
        Method(
            f"select-{name}+{kind}",
            _LAYERS[kind],
            reads_sets=True,
            objective=LabelSelection(Transformed(gate, CrowdLayer(kind))),
            selects=True,
            selector_rate=None if name == "feature" else 0.01,
        )
        for name, (gate, on) in _SELECTORS.items()
        for kind in ("mw", "b", "s+b")
        if set(_LAYERS[kind]) <= set(on)
    ),
]

METHODS = {method.name: method for method in _ROWS}


def of_function(function: Callable[..., object], name: str, options: tuple[str, ...]) -> Method:
    """A row for a user's own aggregator of classes, which the table does not keep."""
    aggregator = Aggregator(function, name, takes_prior=False, own_options=options, is_ours=False)
    return _of_classes(name, aggregator)


def is_auto(name: object) -> bool:
    """Whether the user leaves the choice to us."""
    return isinstance(name, str) and name == AUTO


def default_joint(has_sets: bool) -> Method:
    """What the estimator's ``auto`` is."""
    return METHODS["jlc" if has_sets else "raykar"]
