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


@pytest.mark.parametrize("mask_scale", [1, 4])
@pytest.mark.parametrize(
    ("settings", "index"),
    [
        ({}, 0),
        ({}, 1),
        ({"flip": True}, 2),
        ({"flip": True}, 3),
        ({"rotations_deg": [90]}, 2),
        ({"rotations_deg": [-20]}, 2),
    ],
    ids=["whole", "zoomed", "mirrored", "mirrored and zoomed", "turned 90", "turned -20"],
)
def test_a_resampled_mask_lies_where_the_view_shows_its_pixels(settings, index, mask_scale):
    rgb = np.zeros((180, 320, 3), np.uint8)
    rgb[72:92, 84:124] = 255
    mask = np.float32(rgb[::mask_scale, ::mask_scale, 0] > 0)
    placed = plan_views(rgb, ViewsConfig(**settings), (0.3, 0.4))[index]
    left, top, right, bottom = placed.view.region_xyxy
    shown = placed.view.rgb[top:bottom, left:right, 0] / 255
    found = placed.resample(mask, (320, 180), (240, 200))

    def area_and_centre(weights):
        y, x = (np.indices(weights.shape) + 0.5) / np.reshape(weights.shape, (2, 1, 1))
        return weights.mean(), np.average(x, weights=weights), np.average(y, weights=weights)

    assert found.shape == (200, 240)
    assert area_and_centre(found)[0] == pytest.approx(area_and_centre(shown)[0], rel=0.1)
    assert area_and_centre(found)[1:] == pytest.approx(area_and_centre(shown)[1:], abs=0.004)


def test_a_mask_that_is_resampled_to_its_own_size_is_not_shifted():
    mask = np.random.default_rng(0).random((18, 32), np.float32)
    whole, mirror = plan_views(scene(), ViewsConfig(zoom=False, flip=True))
    np.testing.assert_allclose(whole.resample(mask, (320, 180), (32, 18)), mask, atol=1e-4)
    np.testing.assert_allclose(
        mirror.resample(mask, (320, 180), (32, 18)), mask[:, ::-1], atol=1e-4
    )
