"""The objectives for classes and for ratings, under the names that ``lfc train --method`` has."""

from lfc_jax import objectives as o

SELECTORS = {
    "simple": o.SimpleSelector(),
    "class": o.ClassSelector(),
    "target": o.TargetSelector(),
    "feature": o.FeatureSelector(),
}
OBJECTIVES: dict[str, o.Objective] = {
    "vote": o.Consensus(),
    "likelihood": o.Likelihood(),
    "annot-mix": o.AnnotMix(),
    "conal": o.CoNAL(),
    "trace": o.TraceRegulariser(),
    "geocrowdnet": o.GeoCrowdNet(),
    "madl": o.MaDL(),
    "unionnet": o.UnionNet(),
    **{f"crowd-layer-{k}": o.CrowdLayer(k) for k in ("mw", "vw", "vb", "vw+b", "s", "b", "s+b")},
    **{f"select-{name}": o.LabelSelection(gate) for name, gate in SELECTORS.items()},
    **{
        f"select-{name}+mw": o.LabelSelection(o.Transformed(SELECTORS[name], o.CrowdLayer("mw")))
        for name in ("simple", "class", "feature")
    },
}
SELECTOR_RATES = {"likelihood": 0.03, "select-simple+mw": 0.01, "select-class+mw": 0.01}
"""Where the workers' parameters have a learning rate of their own."""
