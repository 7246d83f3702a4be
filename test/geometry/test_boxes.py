import numpy as np
import pytest
import torch
import torchvision.ops

from ovood_ros.compiled import compiled
from ovood_ros.geometry.boxes import areas, inside, intersection_and_union, iou
from ovood_ros.geometry.nms import best_overlaps, nms


def boxes(count, seed):
    """Whole pixels, so that some are alike, some touch and some are empty."""
    corners = np.random.default_rng(seed).integers(0, (60, 40, 12, 12), (count, 4))
    return np.hstack([corners[:, :2], corners[:, :2] + corners[:, 2:]]).astype(np.float32)


@pytest.mark.parametrize("count", [0, 1, 900])
@pytest.mark.parametrize("max_iou", [0.25, 0.5, 1.0])
def test_nms_keeps_what_torchvision_keeps(count, max_iou):
    found = boxes(count, 0)
    scores = np.random.default_rng(1).random(count, np.float32).round(2)
    expected = torchvision.ops.nms(torch.from_numpy(found), torch.from_numpy(scores), max_iou)
    assert nms(found, scores, max_iou).tolist() == expected.tolist()
    assert nms(found, scores, max_iou, limit=50).tolist() == expected[:50].tolist()


def test_best_overlaps_are_those_of_the_full_table():
    a, b = boxes(200, 0), boxes(70, 1)
    rows, overlaps = best_overlaps(a, b)
    assert rows.tolist() == iou(a, b).argmax(axis=1).tolist()
    np.testing.assert_allclose(overlaps, iou(a, b).max(axis=1), rtol=1e-6)


def test_without_a_writable_cache_loops_are_still_compiled():
    assert compiled(eval("lambda x: x + 1"))(1) == 2  # numba has no folder for code without a file.


def test_numpy_torch_and_compiled_overlaps_equal_those_of_torchvision():
    a, b = boxes(200, 0), boxes(70, 1)
    first, second = torch.from_numpy(a), torch.from_numpy(b)
    expected = torchvision.ops.box_iou(first, second).nan_to_num().numpy()
    assert 0.01 < np.mean(expected > 0) < 0.99
    shared, union = intersection_and_union(first.T[..., None], second.T, torch)
    in_loops = np.column_stack([best_overlaps(a, box[None])[1] for box in b])
    for found in (iou(a, b), (shared / union).nan_to_num(), in_loops):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    assert areas(a).tolist() == torchvision.ops.box_area(first).tolist()


def test_inside_is_the_share_of_the_first_box_and_0_for_an_empty_one():
    own = np.float32([[0, 0, 10, 10], [5, 0, 45, 10], [7, 7, 7, 7]])
    assert inside(own, own).tolist() == [[1, 0.5, 0], [0.125, 1, 0], [0, 0, 0]]


def test_tables_of_no_boxes_keep_their_shape():
    none, some = boxes(0, 0), boxes(3, 0)
    assert (iou(none, some).shape, inside(some, none).shape) == ((0, 3), (3, 0))
