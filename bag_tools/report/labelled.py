"""The report's parts for a run with ground truth."""

from typing import Any

from bag_tools.report.cards import false_alarm_cards, miss_cards
from bag_tools.report.curves import (
    misses_by_cause,
    operating_table,
    precision_chart,
    recall_by_size,
    tradeoff_chart,
)
from bag_tools.report.glossary import glossary
from bag_tools.report.objects import NEAR_SHARE
from bag_tools.report.operating import Point, operating_points
from bag_tools.report.parts import Gallery, Tile
from bag_tools.runs.summary import counted
from bag_tools.scoring.frame import LOOSE_IOU
from bag_tools.scoring.metrics import POOLED, Figures, Metrics
from bag_tools.scoring.table import cell, seen_mark


def labelled_parts(metrics: Metrics, threshold: float | None) -> dict[str, Any]:
    """The threshold is None for another program's detections."""
    pooled, ranking, rate = metrics.groups[POOLED], metrics.ranking, metrics.protocol.false_alarms
    traded = pooled["objects"] and pooled["false_alarms_per_frame"] is not None
    points = operating_points(ranking.tradeoff, rate, threshold) if traded else []
    level = ranking.scores[ranking.published].min(initial=1) if threshold is None else threshold
    misses = miss_cards(ranking, level)
    causes = (
        f"A near miss scored under the threshold, but at least {NEAR_SHARE * level:.2g}. An object "
        "with a lower score, or with no box, was not seen: no useful threshold finds it."
    )
    return {
        "sentence": _sentence(pooled, threshold),
        "terms": (
            "A box is published if it passes the threshold and the filters, so that the vehicle "
            f"is told of it. It finds an object if their IoU is over {LOOSE_IOU:g}, where IoU is "
            "the area that two boxes share, divided by the area that they cover together."
        ),
        "protocol": metrics.protocol.label,
        "tiles": _tiles(pooled, rate, points),
        "operating": operating_table(points, pooled["objects"]) if points else None,
        "curves": [
            *([tradeoff_chart(ranking, points)] if traded else []),
            *([precision_chart(ranking)] if pooled["objects"] else []),
        ],
        "bars": [
            ("Recall by size", recall_by_size(pooled), "Size is the square root of a box's area."),
            ("Misses by cause", misses_by_cause(misses), causes),
        ],
        "glossary": glossary(metrics.protocol),
        "galleries": [
            Gallery("Misses", misses, "the largest first"),
            Gallery("False alarms", false_alarm_cards(ranking), "the highest score first"),
        ],
    }


def _sentence(pooled: Figures, threshold: float | None) -> str:
    who = "These detections" if threshold is None else f"At its threshold of {threshold:g}, the run"
    found = f"found {pooled['TP']:,} of {counted(pooled['objects'], 'object')} and "
    return (
        f"{who} {found if pooled['objects'] else ''}raised {counted(pooled['FP'], 'false alarm')} "
        f"in {counted(pooled['frames'], 'frame')}."
    )


def _tiles(pooled: Figures, rate: float, points: list[Point]) -> list[Tile]:
    best = [point for point in points if point.recall == pooled["recall_at_rate"]]
    words = {
        "recall": ("Recall", f"{pooled['TP']:,} of {pooled['objects']:,} objects were found"),
        "false_alarms_per_frame": (
            "False alarms a frame",
            f"published boxes that found no object: {pooled['FP']:,} in all",
        ),
        "recall_at_rate": (
            f"Best recall at {rate:g} false alarms a frame",
            f"with a threshold of {best[0].threshold}" if best else "no threshold finds an object",
        ),
        "AP": (
            "AP",
            "average precision over all thresholds, with tight boxes; "
            f"95% interval {cell(pooled, 'interval')}",
        ),
        "AP50": ("AP50", "the same, where an IoU of 0.5 is enough"),
    }
    if pooled.get("pixel_AP") is not None:
        words["pixel_AP"] = ("Pixel AP", "average precision of the anomaly map")
        words["mean_F1"] = ("Component F1", "how well the map's regions match the objects")
    if pooled.get("first_published_m") is not None:
        tracks = f"{pooled['tracks_published']:,} of {counted(pooled['tracks'], 'track')}"
        words["first_published_m"] = ("Range at first detection", f"the median of {tracks}")
    mark = seen_mark(pooled)
    return [Tile(name, cell(pooled, key) + mark, text) for key, (name, text) in words.items()]
