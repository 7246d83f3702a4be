import contextlib
import io

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bag_tools.datasets import Truth
from bag_tools.scoring import quick, ranking
from bag_tools.scoring.metrics import figures_of
from bag_tools.scoring.protocol import Protocol
from ovood_ros.detections import Detections

STATS = ("AP", "AP50", "AP75", "APS", "APM", "APL", "AR1", "AR10", "AR100")


def found(*rows):
    return Detections.of([box for box, _ in rows], [s for _, s in rows], ["x"] * len(rows))


def random_set(seed, frames=12):
    """On a coarse grid, so that IoUs, scores and the bounds of size bands tie."""
    random = np.random.default_rng(seed)
    truths, ranked = [], []
    for _ in range(frames):
        count = random.integers(0, 6)
        corners = 8 * random.integers(0, 20, (count, 2))
        boxes = np.hstack([corners, corners + random.choice([8, 16, 32, 48, 96, 128], (count, 2))])
        truths.append(Truth.of(boxes, crowd=random.random(count) < 0.15))
        near = boxes.repeat(3, axis=0) + 2 * random.integers(-1, 2, (3 * count, 4))
        corners = 4 * random.integers(0, 50, (random.choice([0, 5, 130]), 2))
        stray = np.hstack([corners, corners + 8 * random.integers(1, 15, corners.shape)])
        both = np.vstack([near, stray])
        scores = random.integers(1, 30, len(both)) / 32 + (np.arange(len(both)) < len(near)) / 4
        ranked.append(Detections.of(both, scores, ["x"] * len(both)))
    return truths, ranked


def pycocotools_eval(truths, ranked, ious=None):
    def coco(rows):
        made = COCO()
        made.dataset = {
            "images": [{"id": image} for image in range(len(truths))],
            "categories": [{"id": 1}],
            "annotations": [
                {"id": number, "image_id": image, "category_id": 1, **more}
                | {"bbox": [x, y, r - x, b - y], "area": (r - x) * (b - y)}
                for number, (image, (x, y, r, b), more) in enumerate(rows, 1)
            ],
        }
        made.createIndex()
        return made

    objects = [
        (image, box, {"iscrowd": int(crowd)})
        for image, truth in enumerate(truths)
        for box, crowd in zip(truth.boxes_xyxy.tolist(), truth.crowd, strict=True)
    ]
    boxes = [
        (image, box, {"score": score})
        for image, frame in enumerate(ranked)
        for box, score in zip(frame.boxes_xyxy.tolist(), frame.scores.tolist(), strict=True)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(coco(objects), coco(boxes), "bbox")
        if ious is not None:
            evaluation.params.iouThrs = np.round(ious, 2)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return np.where(evaluation.stats < 0, np.nan, evaluation.stats)


def figures(truths, ranked):
    return figures_of(quick.rank(truths, ranked), Protocol())


@pytest.mark.parametrize("seed", range(12))
def test_coco_figures_equal_pycocotools_with_crowds_ties_and_over_100_boxes(seed):
    data = random_set(seed)
    ours = figures(*data)
    expected = pytest.approx(pycocotools_eval(*data)[:9], abs=1e-9, nan_ok=True)
    assert [ours[key] for key in STATS] == expected


@pytest.mark.parametrize(
    ("key", "first", "last"), [("AP10", 10, 10), ("AP10_75", 10, 75), ("AP20_75", 20, 75)]
)
def test_the_papers_loose_figures_are_coco_at_other_thresholds(key, first, last):
    data = random_set(20)
    stats = pycocotools_eval(*data, np.arange(first, last + 1, 5) / 100)
    ours = figures(*data)
    assert ours[key] == pytest.approx(stats[0], abs=1e-9)
    if key == "AP10":
        assert [ours[f"AP{band}10"] for band in "SML"] == pytest.approx(stats[3:6], abs=1e-9)


def test_recall_points_round_as_in_pycocotools():
    truths = [Truth.of([(0, 0, 9, 9)])] * 100
    ranked = [
        found(((0, 0, 9, 9), 1 - n / 200), ((20, 0, 29, 9), 0.999 - n / 200)) for n in range(100)
    ]
    assert figures(truths, ranked)["AP"] == pytest.approx(
        pycocotools_eval(truths, ranked)[0], abs=1e-12
    )


def test_weighted_frames_score_as_repeated_frames():
    truths, ranked = random_set(3)
    random = np.random.default_rng(0)
    ranked = [Detections.of(r.boxes_xyxy, random.random(len(r)), r.labels) for r in ranked]
    weights = random.integers(0, 3, (4, len(truths)))
    weighted = (
        quick.rank(truths, ranked).precisions(ranking.COCO, weights=weights).mean(axis=(0, 2))
    )
    for row, ap in zip(weights, weighted, strict=True):
        rows = np.arange(len(truths)).repeat(row)
        assert ap == pytest.approx(
            pycocotools_eval([truths[r] for r in rows], [ranked[r] for r in rows])[0]
        )


def test_no_detections_score_zero():
    ours = figures([Truth.of([(0, 0, 9, 9)])], [Detections.empty()])
    assert (ours["AP"], ours["AR10"], ours["FN"], ours["recall_at_rate"]) == (0, 0, 1, 0)


def test_an_area_of_exactly_1024_is_small_and_medium():
    ours = figures([Truth.of([(0, 0, 32, 32)])], [found(((0, 0, 32, 32), 0.9))])
    assert ours["APS"] == ours["APM"] == 1 and np.isnan(ours["APL"])


def test_an_iou_at_the_threshold_matches_for_coco_but_not_for_the_counts():
    truth = [Truth.of([(0, 0, 100, 10)])]
    half, tenth = (figures(truth, [found(((0, 0, width, 10), 0.9))]) for width in (50, 10))
    assert (half["AP50"], half["TP_oodis"], half["TP"]) == (1, 0, 1)
    assert (tenth["AP10"], tenth["TP"], tenth["FP"]) == (1, 0, 1)


def test_a_crowd_absorbs_boxes_which_still_use_up_the_hundred():
    truth = [Truth.of([(0, 0, 500, 500), (600, 0, 650, 50)], crowd=[True, False])]
    for count, ap in ((99, 1), (100, 0)):
        boxes = found(*[((n, 0, n + 5, 5), 0.9) for n in range(count)], ((600, 0, 650, 50), 0.5))
        ours = figures(truth, [boxes])
        assert (ours["AP"], ours["TP"], ours["FP"]) == (ap, 1, 0)


def test_oodis_counts_pairs_so_that_a_double_hides_a_missed_neighbour():
    truth = [Truth.of([(0, 0, 10, 10), (50, 0, 60, 10)])]
    ours = figures(truth, [found(((0, 0, 10, 10), 0.9), ((0, 0, 10, 9), 0.8))])
    assert [ours[key] for key in ("TP_oodis", "FP_oodis", "FN_oodis", "PPF")] == [2, 0, 0, 2]
    assert [ours[key] for key in ("TP", "FP", "FN")] == [1, 1, 1]


def test_a_threshold_cannot_separate_equal_scores():
    truths = [Truth.of([(0, 0, 10, 10)])] * 2
    hit, stray = (0, 0, 10, 10), (50, 50, 60, 60)
    ranked = [found((hit, 0.75)), found((hit, 0.5), (stray, 0.5))]
    assert quick.threshold_at(truths, ranked, 0.4) == 0.75
    assert quick.threshold_at(truths, ranked, 0.5) == 0.5
    curve = quick.rank(truths, ranked).tradeoff
    assert [curve.recalls[curve.at_threshold(t)] for t in (0.9, 0.6, 0.5)] == [0, 0.5, 1]
    assert [curve.false_alarms_per_frame[curve.at_threshold(t)] for t in (0.6, 0.1)] == [0, 0.5]
