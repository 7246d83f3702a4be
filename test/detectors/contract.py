"""What every promptable detector promises. A detector's test file subclasses `Contract`."""

import numpy as np
import pytest

from ovood_ros import Pipeline
from ovood_ros.config.keys import changed
from ovood_ros.detectors.check import probe_picture
from ovood_ros.errors import ConfigError
from ovood_ros.geometry.boxes import iou

PROMPTS = ["dog:0.6", "box on road:0.4"]
EVERY_BOX = {"threshold": 0.0, "road.source": "none", "combine": "mean", "prompts": PROMPTS}


def same(a, b):
    return (
        list(a.labels) == list(b.labels)
        and np.array_equal(a.scores, b.scores)
        and np.array_equal(a.boxes_xyxy, b.boxes_xyxy)
    )


class Contract:
    """Needs two fixtures of class scope or wider: `config`, and `stock`.

    `config` is the detector's preset in float32, with its own preprocessing and small weights.
    `stock(rgb, text)` gives the library's own boxes (N, 4) in source pixels, and their scores.
    """

    @pytest.fixture(scope="class")
    @classmethod
    def loaded(cls, config):
        return Pipeline(changed(config, EVERY_BOX))

    @pytest.fixture
    def pipeline(self, loaded):
        return loaded.variant(loaded.config)

    @pytest.mark.parametrize("size_wh", [(640, 360), (640, 320), (360, 640)])
    def test_boxes_are_in_source_pixels(self, pipeline, stock, size_wh):
        rgb = probe_picture(size_wh)
        pipeline.update({"prompts": ["dog"]})
        found = pipeline(rgb).candidates[:3]
        boxes, scores = map(np.asarray, stock(rgb, "dog"))
        frame = np.array(size_wh * 2, np.float32)
        overlap = iou(found.boxes_xyxy.clip(0, frame), boxes.clip(0, frame))
        alike = np.isclose(found.scores[:, None], scores, rtol=0.05, atol=1e-3)
        assert len(found) > 0
        assert ((overlap > 0.9) & alike).any(axis=1).all()

    @pytest.mark.parametrize("combine", ["mean", "max", "joint"])
    def test_labels_are_prompts_whatever_their_order(self, pipeline, combine):
        rgb = probe_picture((640, 360))
        first, second = (
            pipeline.variant(changed(pipeline.config, {"combine": combine, "prompts": prompts}))(
                rgb
            )
            for prompts in (PROMPTS, PROMPTS[::-1])
        )
        assert len(first.candidates) > 0
        assert set(first.candidates.labels) <= {"dog", "box on road"}
        assert same(first.candidates, second.candidates)

    def test_prompts_change_any_number_of_times(self, pipeline):
        rgb = probe_picture((640, 360))
        before = pipeline(rgb).candidates
        pipeline.update({"prompts": ["road"]})
        between = pipeline(rgb).candidates
        pipeline.update({"prompts": PROMPTS})
        assert set(between.labels) == {"road"}
        assert not np.array_equal(before.scores, between.scores)
        assert same(before, pipeline(rgb).candidates)

    def test_too_long_a_prompt_is_refused_with_the_limit(self, pipeline):
        with pytest.raises(ConfigError, match="limit"):
            pipeline.update({"prompts": ["on " * 300]})
        assert pipeline.config.prompts == PROMPTS
