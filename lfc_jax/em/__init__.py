"""Expectation-maximisation over any annotator model and any class prior."""

from lfc_jax.em.host_loop import fit_on_host
from lfc_jax.em.loop import fit
from lfc_jax.em.priors import ClassFrequencies, ClassPrior
from lfc_jax.em.restarts import Fit, Restarts
from lfc_jax.em.steps import Expectation, e_step, m_step

__all__ = [
    "ClassFrequencies",
    "ClassPrior",
    "Expectation",
    "Fit",
    "Restarts",
    "e_step",
    "fit",
    "fit_on_host",
    "m_step",
]
