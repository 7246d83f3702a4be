import numpy as np
import pytest
from fakes import blob_pipeline, scene
from hypothesis import given, settings
from hypothesis import strategies as st

from ovood_ros.config.schema import ViewsConfig
from ovood_ros.frames import Frame
from ovood_ros.views import plan_views

sides, shares = st.integers(16, 5000), st.floats(0, 1)


@settings(derandomize=True, deadline=None)
@given(sides, sides, shares, shares)
def test_views_lie_in_the_frame_and_the_zoom_holds_the_far_road(width, height, x, y):
    rgb = np.broadcast_to(np.uint8(0), (height, width, 3))
    whole, zoom = (placed.view for placed in plan_views(rgb, ViewsConfig(), (x, y)))
    left, top, right, bottom = zoom.region_xyxy
    assert max(whole.size_wh) == 768
    assert 0 <= left < right <= width and 0 <= top < bottom <= height
    assert left - 1 <= x * width <= right + 1 and top - 1 <= y * height <= bottom + 1


@pytest.mark.parametrize(
    "views", [{"views.zoom": True}, {"views.flip": True}, {"views.rotations_deg": [90, 180, -10]}]
)
def test_every_view_finds_the_one_box(views):
    pipeline = blob_pipeline(views)
    rgb = scene(((140, 75, 170, 95), 0.8))
    [encoded] = pipeline.encode([(pipeline.stream(), Frame(rgb))])
    answers = pipeline.detector.detect(encoded.features, pipeline.detector.encode_prompts(["red"]))
    for placed, answer in zip(encoded.views, answers, strict=True):
        assert placed.in_source(answer).boxes_xyxy[0, 0] == pytest.approx([140, 75, 170, 95], abs=3)
    assert len(encoded.views) > 1 and len(pipeline(rgb).hazards) == 1


def test_a_box_that_the_zoom_cuts_is_left_to_the_whole_view():
    found = blob_pipeline({"views.zoom": True})(scene(((150, 80, 300, 170), 0.8))).candidates
    assert found.boxes_xyxy.round().tolist() == [[150, 80, 300, 170]]
