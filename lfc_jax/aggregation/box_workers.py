"""How each worker misses, invents, misplaces and misnames boxes, from clusters of their boxes.

Each of the three models takes an annotation for each box, whose item is the box's cluster. Its
weight is 1 if something can check the box, and else 0: such a box gets a result, and teaches
nothing about its worker.
"""

from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax._numerics import xp
from lfc_jax.aggregation.gaussian import by_worker
from lfc_jax.annotations import Annotations, Gold

# These were chosen on simulated crowds, and on the images of Braylan and Lease's set whose id is a
# multiple of 4.
VISIBILITY = (-0.8, 0.8, 3.0)
"""A typical worker's log-odds of drawing a faint, a middling and a clear object."""
COINCIDENCE = 0.01
"""The chance that another worker draws a box where one was invented."""
KEENNESS_DEVIATION = 1.0
"""The prior deviation of what a worker adds to those log-odds."""
PRIOR_OBJECTS, PRIOR_OBJECT_SHARE = 30.0, 0.03
"""So many objects, and this share of all, pull the visibilities towards equal shares. With few
workers to an image, the answers hardly tell faint objects from invented ones."""
USUAL_INVENTED = 0.1
"""The invented boxes for each real object, until the answers say otherwise."""
PRIOR_INVENTED = 1.0
"""So many invented boxes pull a worker towards the crowd."""
USUAL_NOISE = 0.05
"""A side's error as a share of the box's size, until the answers say otherwise."""
FREEDOM = 3.0
"""Of the Student's t that a side's error follows."""
PRIOR_BOXES = 5.0
"""So many boxes pull a worker's noise, bias and naming towards the crowd's."""
USUAL_NAMING = 0.8
_LEAST_NOISE = 1e-3
_MOST_EVIDENCE = 60.0
# A box overlaps the true one by half if its sides are off by about this share of its size.
_TOLERATED_ERROR = 0.2


class Images(NamedTuple):
    """Who saw which image. An answer with no box is only here."""

    cluster_image: Int[Array, " clusters"]
    image: Int[Array, " answers"]
    worker: Int[Array, " answers"]
    checked: Bool[Array, " images"]
    """Whether the image has several workers, or gold."""
    busy: Float[Array, " images"]
    """How many boxes the image draws, real or not, where the mean image has 1."""
    known: Bool[Array, " images"]
    is_gold: Bool[Array, " clusters"]
    """On an image that is known, these are the real objects and the others are invented."""


class Seeing(NamedTuple):
    keenness: Float[Array, " workers"]
    """What the worker adds to the log-odds of drawing any object."""
    invented: Float[Array, " workers"]
    """The worker's invented boxes on a mean image."""
    objects: Float[Array, " levels"]
    """The real objects of each visibility on a mean image, drawn or not."""


class SeeingFit(NamedTuple):
    real: Float[Array, " clusters"]
    """The chance that the cluster is an object."""
    unseen: Float[Array, " images"]
    """The expected number of objects that nobody drew."""
    workers: Seeing
    convergence: em.Convergence


class FindObjects(NamedTuple):
    """The `lfc_jax.em.Algorithm` of `find_objects`."""

    images: Images

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> Seeing:
        drawn = len(a.item) / len(self.images.image) + 1e-6
        objects = xp.full(len(VISIBILITY), drawn / len(VISIBILITY))
        return Seeing(xp.zeros(a.n_workers), xp.full(a.n_workers, USUAL_INVENTED * drawn), objects)

    def step(self, state: Seeing, a: Annotations, gold: Gold | None) -> tuple[Seeing, Array]:
        images, (level, unseen) = self.images, self._e_step(state, a)
        real, busy = level.sum(1), images.checked * images.busy
        objects = xp.segment_sum(level, images.cluster_image, len(busy)) + unseen
        objects = objects * images.checked[:, None]
        met = xp.segment_sum(objects[images.image], images.worker, a.n_workers)
        # One step of Newton's method, for a logistic regression with a normal prior.
        chance = xp.sigmoid(state.keenness[:, None] + xp.asarray(VISIBILITY))
        slope = by_worker(a, real[a.item]) - (met * chance).sum(1)
        slope = slope - state.keenness / KEENNESS_DEVIATION**2
        curvature = (met * chance * (1 - chance)).sum(1) + 1 / KEENNESS_DEVIATION**2
        keenness = state.keenness + xp.clip(slope / curvature, -1, 1)

        first = self.init(xp.key(0), a, gold, 1)
        imagined = PRIOR_OBJECTS + PRIOR_OBJECT_SHARE * objects.sum()
        shares = objects.sum(0) + imagined / len(VISIBILITY)
        objects = shares / shares.sum() * (objects.sum() + first.objects.sum()) / (busy.sum() + 1)
        false = by_worker(a, 1 - real[a.item])
        seen = xp.segment_sum(busy[images.image], images.worker, a.n_workers)
        usual = (false.sum() + PRIOR_INVENTED) / (seen.sum() + PRIOR_INVENTED / first.invented[0])
        invented = (false + PRIOR_INVENTED) / (seen + PRIOR_INVENTED / usual)
        moves = xp.sigmoid(keenness) - xp.sigmoid(state.keenness), invented - state.invented
        change = xp.maximum(xp.abs(moves[0]).max(), xp.abs(moves[1]).max() / objects.sum())
        return Seeing(keenness, invented, objects), change

    def finish(
        self, state: Seeing, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> SeeingFit:
        level, unseen = self._e_step(state, a)
        return SeeingFit(level.sum(1), unseen.sum(1), state, convergence.of(0))

    def _e_step(self, state: Seeing, a: Annotations) -> tuple[Array, Array]:
        """``[clusters, levels]``: each one's chance. ``[images, levels]``: the unseen objects."""
        images, visibility = self.images, xp.asarray(VISIBILITY)
        missed = -xp.softplus(state.keenness[:, None] + visibility)[images.worker]
        by_nobody = xp.log(state.objects) + xp.segment_sum(missed, images.image, len(images.busy))
        drawn, keenness, invented = (
            xp.segment_sum(x, a.item, a.n_items)
            for x in (xp.ones(len(a.item)), state.keenness[a.worker], state.invented[a.worker])
        )
        if_real = by_nobody[images.cluster_image] + keenness[:, None] + drawn[:, None] * visibility
        if_false = xp.log(invented + 1e-30) + (drawn - 1) * xp.log(COINCIDENCE)
        level = xp.softmax(xp.concatenate([if_real, if_false[:, None]], 1))[:, :-1]
        certain = xp.softmax(if_real) * images.is_gold[:, None]
        level = xp.where(images.known[images.cluster_image, None], certain, level)
        return level, xp.exp(by_nobody) * (images.busy * ~images.known)[:, None]


@jax.jit
def find_objects(
    boxes: Annotations, images: Images, *, max_iter: ArrayLike = 100, tol: ArrayLike = 1e-4
) -> SeeingFit:
    """EM for which clusters are objects, and for how often each worker misses and invents one.

    Workers miss the same small or hidden objects, so each object has a latent visibility, and a
    miss of a faint one is weak evidence. Real and invented boxes are Poisson processes, which
    accounts for the objects that nobody drew.

    References:
        Branson, Van Horn and Perona, "Lean crowdsourcing", CVPR 2017, gives each worker rates of
        missed and of invented boxes, and a noise. The visibility is this library's own.
    """
    return em.run(FindObjects(images), xp.key(0), boxes, max_iter=max_iter, tol=tol)


class Placing(NamedTuple):
    offset: Float[Array, "clusters 4"]
    variance: Float[Array, " clusters"]
    bias: Float[Array, "workers 4"]
    noise_variance: Float[Array, " workers"]


class PlacingFit(NamedTuple):
    offset: Float[Array, "clusters 4"]
    """The true sides, in the units of the annotations."""
    near: Float[Array, " clusters"]
    """The chance that those are near enough to the truth for the box to count as right."""
    bias: Float[Array, "workers 4"]
    noise: Float[Array, " workers"]
    convergence: em.Convergence


class PlaceBoxes(NamedTuple):
    """The `lfc_jax.em.Algorithm` of `place_boxes`."""

    known: Bool[Array, " clusters"]

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> Placing:
        noise = xp.full(a.n_workers, USUAL_NOISE**2)
        clusters = xp.zeros((a.n_items, 4)), xp.zeros(a.n_items)
        return Placing(*clusters, xp.zeros((a.n_workers, 4)), noise)

    def step(self, state: Placing, a: Annotations, gold: Gold | None) -> tuple[Placing, Array]:
        residual, trust = self._residuals(state, a)
        precision = trust / state.noise_variance[a.worker, None]
        total = xp.segment_sum(precision, a.item, a.n_items) + 1e-6
        free = ~self.known[:, None]
        move = free * xp.segment_sum(precision * residual, a.item, a.n_items) / total
        variance = free[:, 0] * (1 / total).mean(1)
        residual, trust = residual - move[a.item], trust * a.weight[:, None]

        n = by_worker(a, 1.0)
        pull, mass = (xp.segment_sum(x, a.worker, a.n_workers) for x in (trust * residual, trust))
        bias = (pull + mass * state.bias) / (mass + PRIOR_BOXES)
        # Without gold, a bias that all workers share cannot be told from the truth.
        shared = (n[:, None] * bias).sum(0) / (n.sum() + 1e-6)
        bias = bias - shared * ~self.known.any() * (n > 0)[:, None]
        squares = (trust * (residual**2 + variance[a.item, None])).mean(1)
        squares = xp.segment_sum(squares, a.worker, a.n_workers)
        usual = (squares.sum() + USUAL_NOISE**2) / (n.sum() + 1)
        noise = (squares + PRIOR_BOXES * usual) / (n + PRIOR_BOXES) + _LEAST_NOISE**2
        change = xp.abs(noise**0.5 - state.noise_variance**0.5).max()
        return Placing(state.offset + move, variance, bias, noise), change

    def finish(
        self, state: Placing, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> PlacingFit:
        residual, _ = self._residuals(state, a)
        # The mean square error of a cluster's mean, from its own scatter and from its workers'.
        drawn, scatter, usual = (
            xp.segment_sum(x, a.item, a.n_items)
            for x in (xp.ones(len(a.item)), (residual**2).mean(1), state.noise_variance[a.worker])
        )
        drawn = xp.maximum(drawn, 1)
        error = (scatter + usual / drawn * FREEDOM / (FREEDOM - 2)) / drawn**2
        # The chi-squared distribution function for four sides.
        half = 2 * _TOLERATED_ERROR**2 / (error + _LEAST_NOISE**2)
        near = xp.where(self.known, 1, 1 - xp.exp(-half) * (1 + half))
        noise = state.noise_variance**0.5
        return PlacingFit(state.offset, near, state.bias, noise, convergence.of(0))

    def _residuals(self, state: Placing, a: Annotations) -> tuple[Array, Array]:
        """Each side's error, and its expected weight under Student's t, which is low if far."""
        residual = a.label - state.bias[a.worker] - state.offset[a.item]
        squares = (residual**2 + state.variance[a.item, None]) / state.noise_variance[
            a.worker, None
        ]
        return residual, (FREEDOM + 1) / (FREEDOM + squares)


@jax.jit
def place_boxes(
    boxes: Annotations,
    known: Bool[Array, " clusters"],
    *,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> PlacingFit:
    """EM for each object's sides, where each worker has a bias for each side, and a noise.

    A label is four offsets from a first guess at its cluster's box, as shares of that box's size.
    For a ``known`` cluster the guess is the truth.

    References:
        Lange, Little and Taylor, "Robust statistical modeling using the t distribution", 1989.
    """
    return em.run(PlaceBoxes(known), xp.key(0), boxes, max_iter=max_iter, tol=tol)


class Names(NamedTuple):
    """The classes that were given to each cluster. Only those are candidates for it."""

    cluster: Int[Array, " candidates"]
    label: Int[Array, " candidates"]
    is_gold: Bool[Array, " candidates"]
    known: Bool[Array, " clusters"]


class Naming(NamedTuple):
    knows: Float[Array, " workers"]
    """The chance that the worker knows an object's class. Otherwise they guess."""
    prior: Float[Array, " classes"]
    guess: Float[Array, " classes"]


class NamingFit(NamedTuple):
    posterior: Float[Array, " candidates"]
    workers: Naming
    convergence: em.Convergence


class NameBoxes(NamedTuple):
    """The `lfc_jax.em.Algorithm` of `name_boxes`."""

    names: Names

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> Naming:
        shares = self._shares(a.weight, self.names.label[a.label], a)
        return Naming(xp.full(a.n_workers, USUAL_NAMING), shares, shares)

    def step(self, state: Naming, a: Annotations, gold: Gold | None) -> tuple[Naming, Array]:
        posterior, said = self._e_step(state, a), self.names.label[a.label]
        knows = state.knows[a.worker]
        knew = posterior[a.label] * knows / (knows + (1 - knows) * state.guess[said])
        n, hits = by_worker(a, 1.0), by_worker(a, knew)
        usual = (hits.sum() + PRIOR_BOXES * USUAL_NAMING) / (n.sum() + PRIOR_BOXES)
        moved = Naming(
            knows=xp.minimum((hits + PRIOR_BOXES * usual) / (n + PRIOR_BOXES), 1 - 1e-4),
            prior=self._shares(a.weight * knew, said, a),
            guess=self._shares(a.weight * (1 - knew), said, a),
        )
        return moved, xp.abs(moved.knows - state.knows).max()

    def finish(
        self, state: Naming, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> NamingFit:
        return NamingFit(self._e_step(state, a), state, convergence.of(0))

    def _shares(self, weight: Array, label: Array, a: Annotations) -> Array:
        counts = xp.segment_sum(weight, label, a.n_classes) + PRIOR_BOXES
        return counts / counts.sum()

    def _e_step(self, state: Naming, a: Annotations) -> Array:
        names, knows = self.names, state.knows[a.worker]
        evidence = xp.log1p(knows / ((1 - knows) * state.guess[names.label[a.label]]))
        score = xp.segment_sum(evidence, a.label, len(names.label))
        # The evidence of very many votes is scaled down, so that it does not overflow.
        total = xp.segment_sum(score, names.cluster, a.n_items)
        score = score / xp.maximum(total / _MOST_EVIDENCE, 1)[names.cluster]
        prior = state.prior[names.label]
        odds = prior * xp.exp(score)
        unnamed = xp.maximum(1 - xp.segment_sum(prior, names.cluster, a.n_items), 0)
        total = xp.segment_sum(odds, names.cluster, a.n_items) + unnamed
        return xp.where(names.known[names.cluster], names.is_gold, odds / total[names.cluster])


@jax.jit
def name_boxes(
    boxes: Annotations, names: Names, *, max_iter: ArrayLike = 100, tol: ArrayLike = 1e-4
) -> NamingFit:
    """EM for each object's class. A label is a candidate, so the memory is not that of all classes.

    References:
        Hovy et al., "Learning whom to trust with MACE", NAACL 2013. Here all workers guess alike.
    """
    return em.run(NameBoxes(names), xp.key(0), boxes, max_iter=max_iter, tol=tol)
