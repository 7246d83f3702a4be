"""The charts and small tables of a labelled run."""

from collections import Counter

import numpy as np

from bag_tools.report.charts import Axis, Chart, unit_axis
from bag_tools.scoring.metrics import POOLED, Figures, Metrics
from bag_tools.scoring.ranking import RECALLS, Ranking
from bag_tools.scoring.sizes import BANDS

Bar = tuple[str, float, str]
"""A name, a length from 0 to 1, and the figure in words."""


def curves(metrics: Metrics) -> list[Chart]:
    ranking, pooled = metrics.ranking, metrics.groups[POOLED]
    if not pooled["objects"]:
        return []
    percents = (10, 50, 75)
    precisions = zip(percents, ranking.precisions(percents)[:, 0], strict=True)
    lines = {f"IoU {percent / 100:g}": (RECALLS, curve) for percent, curve in precisions}
    charts = [Chart("Precision and recall", unit_axis("recall"), unit_axis("precision"), lines)]
    if (rate := pooled["false_alarms_per_frame"]) is not None:
        tradeoff = ranking.tradeoff
        rates = np.r_[tradeoff.false_alarms_per_frame.repeat(2)[1:], np.inf]
        charts.append(
            Chart(
                "Recall against false alarms",
                Axis("false alarms per frame", [0.001, 0.01, 0.1, 1, 10, 100], log=True),
                unit_axis("recall"),
                {"as the threshold falls": (rates, tradeoff.recalls.repeat(2))},
                {"as published": (rate, pooled["recall"])},
            )
        )
    return charts


def recall_by_size(figures: Figures) -> list[Bar]:
    """Returns a bar for each band of sizes that holds an object."""
    rows = ((b.words, figures[f"recall_{b.key}"], figures[f"objects_{b.key}"]) for b in BANDS)
    return [(words, recall, f"{round(recall * n)} of {n}") for words, recall, n in rows if n]


def misses_by_step(ranking: Ranking) -> list[Bar]:
    steps = [step for frame in ranking.frames for step, _ in frame.losses]
    counts = Counter(steps[row] for row in np.flatnonzero(ranking.outcome.missed))
    return [(step, count / counts.total(), str(count)) for step, count in counts.most_common()]
