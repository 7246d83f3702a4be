import cv2
import numpy as np
import pytest

from ovood_ros.segmenter.components import component_boxes


def blank():
    return np.full((100, 200), -8, np.float32)


def test_an_edge_lies_where_the_map_crosses_the_level():
    logits = blank()
    logits[20:30, 40:60] = 8
    assert component_boxes(logits, 0, 5)[0] * (200, 100, 200, 100) == pytest.approx(
        [40, 20, 60, 30]
    )
    looser = component_boxes(logits, -4, 5)[0] * (200, 100, 200, 100)
    assert looser == pytest.approx([39.75, 19.75, 60.25, 30.25])


def test_a_high_level_parts_the_objects_that_a_low_one_joins():
    logits = blank()
    logits[20:30, 40:70] = -1
    logits[20:30, 40:50] = logits[20:30, 60:70] = 4
    assert [len(component_boxes(logits, level, 5)) for level in (-2, 0, 5)] == [1, 2, 0]


def test_a_small_sure_object_outranks_any_amount_of_faint_clutter():
    logits = blank()
    logits[50::4] = 0.5
    logits[5:7, 5:7] = 9
    assert component_boxes(logits, 0, 1)[0, 3] < 0.1


def test_an_object_that_fills_the_frame_stays_inside_it():
    assert component_boxes(blank() + 20, 0, 5).tolist() == [[0, 0, 1, 1]]


@pytest.mark.parametrize("seed", range(30))
def test_the_components_are_those_of_opencv(seed):
    """At half the contrast, an edge lies between two cells, or half a cell further out."""
    random = np.random.default_rng(seed)
    over = random.random(random.integers(1, 40, 2)) < random.uniform(0.1, 0.7)
    stats = cv2.connectedComponentsWithStats(over.view(np.uint8))[2][1:]
    boxes = component_boxes(np.where(over, 1, -1), 0, over.size) * (over.shape[::-1] * 2)
    expected = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    cells = (boxes + np.array([1, 1, -1, -1]) / 4).round()
    assert sorted(cells.tolist()) == sorted(expected.tolist())
