"""What a crowd-kit user would write for ``lfc aggregate IN --out OUT``."""

import sys

import pandas as pd
from crowdkit.aggregation import DawidSkene

frame = pd.read_csv(sys.argv[1]).rename(columns={"item": "task"})
p = DawidSkene().fit_predict_proba(frame)
labels = pd.DataFrame({"label": p.idxmax(axis=1), "confidence": p.max(axis=1)})
labels.join(p.add_prefix("p_")).to_csv(sys.argv[2])
