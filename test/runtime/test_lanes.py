"""The detector and the segmenter at the same time, on tiny models."""

import threading
import time

import numpy as np
import pytest
import torch
from bundle.tiny import WIDE, in_torch

from ovood_ros.config import load_config
from ovood_ros.runtime.lanes import threads_per_lane


@pytest.fixture
def pipeline():
    before = torch.get_num_threads()
    yield in_torch(threads=4)
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("preset", "segmenter", "threads", "each"),
    [
        ("default", True, 2, 1),
        ("default", True, 16, 8),
        ("default", True, 1, 0),
        ("default", True, 3, 0),
        ("default", False, 2, 0),
        ("detr", True, 2, 0),
    ],
)
def test_only_models_of_a_like_size_share_the_threads(preset, segmenter, threads, each):
    config = load_config(preset, None, {"segmenter.enabled": segmenter})
    assert threads_per_lane(config, threads) == each


def test_both_models_run_at_once_each_on_half_of_the_threads(pipeline, monkeypatch):
    both, threads = threading.Barrier(2, timeout=60), []

    def meet(owner, name):
        original = getattr(owner, name)

        def first_call(*arguments):
            monkeypatch.setattr(owner, name, original)
            both.wait()
            threads.append(torch.get_num_threads())
            return original(*arguments)

        monkeypatch.setattr(owner, name, first_call)

    meet(pipeline.detector, "encode_views")
    meet(pipeline.segmenter, "segment")
    pipeline(WIDE)
    assert (threads, torch.get_num_threads()) == ([2, 2], 4)


def test_the_result_is_that_of_one_thread(pipeline):
    together, in_turn = pipeline(WIDE), in_torch(threads=1)(WIDE)
    np.testing.assert_allclose(together.anomaly_map, in_turn.anomaly_map, atol=1e-3)
    np.testing.assert_allclose(together.ranked.scores[:3], in_turn.ranked.scores[:3], atol=1e-3)


@pytest.mark.parametrize("model", ["detector", "segmenter"])
def test_an_error_in_either_reaches_the_caller_and_spoils_no_later_frame(pipeline, model):
    def fail(*_):
        raise RuntimeError("out of memory")

    before = pipeline(WIDE)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(RuntimeError, match="out of memory"):
        name = {"detector": "encode_views", "segmenter": "network"}[model]
        patch.setattr(getattr(pipeline, model), name, fail)
        pipeline(WIDE)
    np.testing.assert_array_equal(pipeline(WIDE).anomaly_map, before.anomaly_map)


def test_frames_on_which_the_detector_fails_do_not_pile_up_in_the_segmenter(pipeline, monkeypatch):
    finished = []
    monkeypatch.setattr(pipeline.detector, "encode_views", lambda _: 1 / 0)
    monkeypatch.setattr(pipeline.segmenter, "segment", lambda *_: finished.append(time.sleep(0.05)))
    for failed in range(5):
        with pytest.raises(ZeroDivisionError):
            pipeline(WIDE)
        assert len(finished) >= failed
