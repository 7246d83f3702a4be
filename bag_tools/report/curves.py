"""The charts and small tables of a labelled run."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bag_tools.report.cards import Card
from bag_tools.report.charts import Axis, Chart, Dot, unit_axis
from bag_tools.report.operating import Point
from bag_tools.scoring.metrics import Figures
from bag_tools.scoring.ranking import RECALLS, Ranking
from bag_tools.scoring.sizes import BANDS
from bag_tools.scoring.table import Table

Bar = tuple[str, float, str]
"""A name, a length from 0 to 1, and the figure in words."""


def precision_chart(ranking: Ranking) -> Chart:
    percents = (10, 50, 75)
    precisions = zip(percents, ranking.precisions(percents)[:, 0], strict=True)
    return Chart(
        "Precision and recall",
        unit_axis("recall"),
        unit_axis("precision"),
        {f"IoU {percent / 100:g}": (RECALLS, curve) for percent, curve in precisions},
        "Precision is the share of boxes that are right. A higher IoU asks for a tighter box.",
    )


def tradeoff_chart(ranking: Ranking, points: Sequence[Point]) -> Chart:
    tradeoff = ranking.tradeoff
    rates = np.r_[tradeoff.false_alarms_per_frame.repeat(2)[1:], np.inf]
    dots = [Dot(p.false_alarms_per_frame, p.recall, p.threshold, p.own) for p in points]
    return Chart(
        "Recall against false alarms",
        Axis("false alarms a frame", [0.001, 0.01, 0.1, 1, 10, 100], log=True),
        unit_axis("recall"),
        {"": (rates, tradeoff.recalls.repeat(2))},
        "The threshold falls from left to right. Each dot is a threshold of the table of "
        "operating points, and a square one is this run's.",
        dots=sorted(dots, key=lambda dot: not dot.own),
    )


def operating_table(points: Sequence[Point], objects: int) -> Table:
    rows = [
        [
            point.threshold + " (this run)" * point.own,
            f"{point.recall:.3f}",
            f"{round(point.recall * objects):,}",
            f"{point.false_alarms_per_frame:.3f}",
        ]
        for point in points
    ]
    note = (
        "What --set threshold=... gives on these same frames, one frame at a time. On a "
        "recording, tracking also keeps a weaker box of a confirmed object."
    )
    headings = ["threshold", "recall", f"found of {objects:,}", "false alarms a frame"]
    return Table("Operating points", headings, rows, notes=[note])


def recall_by_size(figures: Figures) -> list[Bar]:
    """Returns a bar for each band of sizes that holds an object."""
    rows = ((b.words, figures[f"recall_{b.key}"], figures[f"objects_{b.key}"]) for b in BANDS)
    return [(words, recall, f"{round(recall * n)} of {n}") for words, recall, n in rows if n]


def misses_by_cause(misses: Sequence[Card]) -> list[Bar]:
    counts = Counter(card.title for card in misses)
    return [(cause, count / len(misses), str(count)) for cause, count in counts.most_common()]
