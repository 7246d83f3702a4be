import tracemalloc

import numpy as np
import pytest
from anomaly_maps import made_frames, truth_of

from bag_tools.datasets.truth import Kind, Truth
from bag_tools.scoring.components import Track, score_components
from bag_tools.scoring.pixels import ANOMALOUS, IGNORED, NORMAL, PixelAccumulator, pixel_labels
from bag_tools.scoring.protocol import Protocol
from ovood_ros.errors import InputError

OBSTACLE, ANOMALY = (0.3683171, 0.6453028, 0.5137728), (0.3814242, 0.7731935, 0.5669072)
"""sIoU, PPV and mean F1 from commit 1c7804e of SegmentMeIfYouCan/road-anomaly-benchmark, with its
threshold set to ours. Its own threshold, from 768 bins a frame, is 0.327."""
SQUARE = np.pad(np.ones((20, 20), np.uint8), 10)


def figures_of(frames, dataset=""):
    accumulator = PixelAccumulator(dataset)
    for anomaly_map, labels in frames:
        accumulator.add(anomaly_map, truth_of(labels))
    return accumulator.figures()


@pytest.mark.parametrize(
    ("dataset", "known"),
    [("RoadObstacle21", OBSTACLE), ("RoadAnomaly21", ANOMALY), ("Fishyscapes L&F", ANOMALY)],
)
def test_the_figures_are_those_of_the_benchmarks_own_code(dataset, known):
    figures = figures_of(made_frames(), dataset)
    assert [figures[key] for key in ("sIoU", "PPV", "mean_F1")] == pytest.approx(known, abs=1e-6)
    assert figures["pixel_threshold"] == pytest.approx(0.3337148, abs=1e-6)
    measured = figures["pixel_AP"], figures["FPR95"]
    assert measured == pytest.approx((0.7921864, 0.0749423), abs=5e-4), "the benchmark's, binned"
    assert measured == pytest.approx((0.7917962, 0.0749034), abs=1e-6), "from sorting all pixels"


def test_one_prediction_over_two_objects_is_not_blamed_for_the_other():
    anomalous = np.array([[1, 1, 0, 1, 1, 1, 0, 0, 0]], bool)
    predicted = np.array([[1, 1, 1, 1, 1, 0, 0, 1, 1]], bool)
    sious, ppvs = score_components(predicted, anomalous, np.zeros((1, 9), bool), Track(1, 1))
    assert (sious.tolist(), ppvs.tolist()) == ([2 / 3, 2 / 4], [4 / 5, 0])


def test_a_map_of_zeros_and_ones_at_half_the_resolution_can_be_perfect():
    figures = figures_of([(SQUARE[::2, ::2], SQUARE)])
    assert [figures[key] for key in ("pixel_AP", "FPR95", "sIoU", "mean_F1")] == [1, 0, 1, 1]


def test_a_frame_without_a_map_misses_its_objects():
    figures = figures_of([(SQUARE, SQUARE), (None, SQUARE)])
    assert (figures["sIoU"], figures["FPR95"], figures["pixel_AP"]) == (0.5, 1, 0.625)


def test_frames_without_an_anomaly_have_no_figures():
    assert set(figures_of([(SQUARE, 0 * SQUARE)]).values()) == {None}


def test_frames_may_be_added_after_the_figures_were_read():
    frames, accumulator = list(made_frames(3)), PixelAccumulator()
    for count, (anomaly_map, labels) in enumerate(frames, 1):
        accumulator.add(anomaly_map, truth_of(labels))
        assert accumulator.figures() == figures_of(frames[:count])


@pytest.mark.parametrize(
    ("protocol", "low", "other"),
    [
        (Protocol(), IGNORED, NORMAL),
        (Protocol(non_hazards="hazard"), ANOMALOUS, NORMAL),
        (Protocol(non_hazards="background", region="road"), NORMAL, IGNORED),
    ],
)
def test_the_protocol_decides_how_a_pixel_counts(protocol, low, other):
    cells = np.arange(6)[None]
    objects = {1: ("box", Kind.HAZARD), 2: ("car", Kind.ROAD_USER), 3: ("mat", Kind.NON_HAZARD)}
    truth = Truth.of_masks(cells * (cells < 4), cells == 4, cells == 5, describe=objects.get)
    assert pixel_labels(truth, protocol).tolist() == [
        [other, ANOMALOUS, NORMAL, low, NORMAL, IGNORED]
    ]


def test_what_cannot_be_scored_is_refused():
    accumulator = PixelAccumulator()
    with pytest.raises(InputError, match="only boxes"):
        accumulator.add(SQUARE, Truth.of([(0, 0, 5, 5)]))
    with pytest.raises(InputError, match=r"not \(1, 40, 40\)"):
        accumulator.add(SQUARE[None], truth_of(SQUARE))
    with pytest.raises(InputError, match="no map was added"):
        accumulator.figures()


def test_memory_does_not_grow_with_the_frames():
    frames = list(made_frames(2))

    def peak_bytes(count):
        tracemalloc.start()
        figures_of(frames * count)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(1)  # The first call also imports modules.
    assert peak_bytes(20) < 1.1 * peak_bytes(2)
