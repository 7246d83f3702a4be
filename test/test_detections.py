import numpy as np
import pytest

from ovood_ros.detections import Detections, Fate

MASKS = [np.ones((2, 3), bool), None, np.eye(4, dtype=bool)]
BOXES = [[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]]


def found():
    return Detections.of(BOXES, [0.2, 0.9, 0.6], list("abc"), masks=MASKS, embeddings=np.eye(3))


def assert_rows(detections, rows):
    assert detections.labels.tolist() == ["abc"[row] for row in rows]
    assert all(mask is MASKS[row] for mask, row in zip(detections.masks, rows, strict=True))
    np.testing.assert_array_equal(detections.embeddings, np.eye(3)[rows])


@pytest.mark.parametrize(
    ("index", "rows"),
    [
        (slice(1, None), [1, 2]),
        ([2, 0], [2, 0]),
        (np.array([2, 2, -3]), [2, 2, 0]),
        (np.array([True, False, True]), [0, 2]),
        ([], []),
    ],
)
def test_masks_and_embeddings_stay_with_their_boxes_under_any_index(index, rows):
    assert_rows(found()[index], rows)


def test_masks_and_embeddings_survive_filters_and_sorting():
    halved = found().scaled([1, 0.6, 1], 0.5, Fate.OFF_ROAD)
    assert_rows(halved.with_fate(Fate.PUBLISHED).best_first(), [2, 1])


def test_masks_of_one_size_stay_one_for_each_box():
    alike = Detections.of(BOXES, [1] * 3, list("abc"), masks=np.ones((3, 2, 2), bool))
    both = Detections.concatenate([alike, found()])
    assert both.masks.shape == (6,) and both.masks[0].shape == (2, 2)


def test_boxes_without_masks_and_embeddings_can_join_boxes_that_have_them():
    plain = Detections.of(BOXES[:1], [0.5], ["d"])
    both = Detections.concatenate([plain, Detections.empty(), found()])
    assert_rows(both[1:], [0, 1, 2])
    assert both.masks[0] is None and np.isnan(both.embeddings[0]).all()
    assert Detections.concatenate([plain, plain]).embeddings.shape == (2, 0)
