import numpy as np
import pytest

from ovood_ros.segmenter.instances import component_boxes, mask_in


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


def test_a_mask_spans_its_box_and_is_absent_where_the_map_shows_nothing():
    logits = blank()
    logits[20:30, 40:50] = 8
    mask = mask_in(logits, np.array([0.2, 0.2, 0.3, 0.3]), 0)
    assert mask.shape == (10, 20) and mask[:, :10].all() and not mask[:, 10:].any()
    assert mask_in(logits, np.array([1.0, 1, 1, 1]), 0) is None
