import numpy as np
import pytest
import torch
from detectors.contract import Contract
from detectors.deformable.tiny import gaps, proposals
from torch.utils._python_dispatch import TorchDispatchMode

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.deformable import detector as module
from ovood_ros.detectors.deformable import sampling, swin
from ovood_ros.detectors.stock import load_stock
from ovood_ros.errors import ConfigError, FrameError, ModelError
from ovood_ros.frames import View
from ovood_ros.geometry.boxes import iou
from ovood_ros.runtime import blocks
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.weights import weights_folder
from ovood_ros.wire.images import read_image

NAMES = ["grounding_dino", "omdet_turbo"]
CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
PLAIN, EXACT = Runtime(CPU), Runtime(CPU, fast=True)
TEXTS = ["dog", "A big box. On the road."]
RGB = probe_picture((640, 360))


@pytest.fixture(scope="module")
def stock(config):
    dog = {"dog": load_stock(config.detector, ["dog"], CPU)}
    return lambda rgb, text: dog[text](rgb, 0.0)[0]


class TestContract(Contract):
    def test_the_fast_path_passes_its_check(self, loaded):
        assert loaded.detector.runtime.fast


@pytest.mark.parametrize("runtime", [PLAIN, EXACT], ids=["plain", "fast"])
def test_boxes_and_scores_are_those_of_the_librarys_post_processing(detector, stock, runtime):
    found = proposals(detector, runtime, RGB, ["dog"])
    frame = np.array([640, 360] * 2)
    ours = np.column_stack([found.boxes_xyxy[0].clip(0, 1), found.scores[0]])
    boxes, scores = stock(RGB, "dog")
    theirs = np.column_stack([(boxes / frame).clip(0, 1), scores])
    assert len(theirs) > 5
    assert np.abs(theirs[:, None] - ours).max(2).min(1).max() < 1e-4


@pytest.mark.parametrize("size_wh", [None, (448, 64), (64, 448)])
@pytest.mark.parametrize("joint", [False, True])
def test_the_rewritten_network_equals_the_library(detector, joint, size_wh, monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 20)
    plain, fast = (proposals(detector, r, RGB, TEXTS, joint, size_wh) for r in (PLAIN, EXACT))
    assert gaps(plain, fast).max() < 1e-4


def test_random_weights_tell_boxes_prompts_and_pictures_apart(detector):
    found, other = (proposals(detector, PLAIN, rgb, TEXTS) for rgb in (RGB, 255 - RGB))
    assert np.log(found.scores).std(axis=1).min() > 0.02
    assert np.abs(np.log(found.scores[0] / found.scores[1])).mean() > 0.02
    assert np.median(gaps(found, other)) > 0.005


def test_passes_in_one_batch_do_not_affect_each_other(detector):
    plain = proposals(detector, PLAIN, RGB, TEXTS)
    detector.set_runtime(EXACT)
    network = detector.library.rewritten(EXACT)
    [maps] = detector.encode_views([View.whole(RGB)])
    _, logits = network.decode(maps, *network.encode_text([[text] for text in TEXTS]))
    np.testing.assert_allclose(logits[:, 0].sigmoid(), plain.scores, atol=1e-4)


def test_bfloat16_stays_near_float32(detector):
    reduced = proposals(detector, Runtime(CPU, "bfloat16", fast=True), RGB, TEXTS)
    assert np.median(gaps(proposals(detector, PLAIN, RGB, TEXTS), reduced)) < 0.02


def test_features_and_prompts_outlive_the_tables_of_their_size(detector, monkeypatch):
    monkeypatch.setattr(module, "MAX_SIZES", 1)
    detector.set_runtime(EXACT)
    prompts, features = detector.encode_prompts(TEXTS), detector.encode_views([View.whole(RGB)])
    before = detector.detect(features, prompts)[0]
    detector.encode_views([View(RGB, (10, 20, 200, 300), (96, 128))])
    assert gaps(before, detector.detect(features, prompts)[0]).max() == 0


def test_a_warm_pass_never_reads_a_value_back(detector):
    class NoReading(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            assert not {torch.Tag.data_dependent_output} & set(function.tags), function
            assert "nonzero" not in str(function)
            return function(*args, **(kwargs or {}))

    detector.set_runtime(EXACT)
    network = detector.library.rewritten(EXACT)
    text, pixels = network.encode_text([TEXTS]), torch.zeros(3, 96, 96)
    network.decode(network.encode_image(pixels), *text)
    with NoReading():
        network.decode(network.encode_image(pixels), *text)


def test_prompts_that_fit_only_apart_are_refused_as_a_joint_one(detector):
    texts = [f"{letter} " * 40 for letter in "abcdefg"]
    detector.encode_prompts(texts)
    with pytest.raises(ConfigError, match=r"the joint prompt .* the limit is"):
        detector.encode_prompts(texts, joint=True)


def test_a_view_with_fewer_tokens_than_queries_never_reaches_the_model(detector, config):
    if config.detector.name == "omdet_turbo":
        assert detector.library.size_wh(View.whole(RGB, (32, 32))) == (96, 96)
        return
    with pytest.raises(FrameError, match="32x32 is too small"):
        detector.encode_views([View.whole(RGB, (32, 32))])


@pytest.mark.gpu
@pytest.mark.parametrize("triton", [True, False])
def test_cuda_graphs_equal_the_library_with_and_without_triton(detector, triton, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    if not triton:
        for user in (sampling, swin):
            monkeypatch.setattr(user, "triton_usable", lambda device: False)
    rgb = probe_picture(detector.library.size_wh(View.whole(RGB)))  # No resizing, so no rounding.
    size_wh = rgb.shape[1::-1]
    plain = proposals(detector, Runtime(CUDA), rgb, TEXTS, size_wh=size_wh)
    exact, half = (
        proposals(detector, Runtime(CUDA, precision, fast=True), rgb, TEXTS, size_wh=size_wh)
        for precision in ("float32", "float16")
    )
    features = detector.encode_views([View.whole(rgb, size_wh)])
    replays = detector.detect(features * 20, detector.encode_prompts(TEXTS))
    assert all(np.array_equal(half.scores, again.scores) for again in replays)
    assert gaps(plain, exact).max() < 1e-3
    assert np.median(gaps(plain, half)) < 5e-3


@pytest.mark.accept
@pytest.mark.parametrize("name", NAMES)
def test_the_rewritten_network_equals_the_library_at_full_size(name):
    detector = load_detector(DetectorConfig(name=name, weights="random"))
    if name == "grounding_dino":  # Its queries go by rank, and rounding swaps near ties.
        queries = detector.library.model.model.query_position_embeddings.weight
        queries[1:] = queries[0]
    rgb = probe_picture((1920, 1080))
    plain, fast = (proposals(detector, r, rgb, ["objects on road"]) for r in (PLAIN, EXACT))
    assert gaps(plain, fast).max() < 1e-3


@pytest.mark.accept
@pytest.mark.weights
@pytest.mark.parametrize("name", NAMES)
def test_published_weights_find_the_same_obstacle_on_every_path(name, data):
    config = load_config(name, settings={"prompts": ["objects on road"], "road.source": "none"})
    try:
        weights_folder(config.detector)
    except ModelError as error:
        pytest.skip(str(error))
    rgb = read_image(min((data / "dataset_ObstacleTrack" / "images").iterdir()))
    [(boxes, scores)] = load_stock(config.detector, config.prompts, CPU)(rgb, 0.0)
    pipeline = Pipeline(config)
    best = pipeline(rgb).candidates[:1]
    assert not pipeline.fallback
    assert iou(best.boxes_xyxy, boxes[scores > scores.max() - 0.03]).max() > 0.9
    assert best.scores[0] == pytest.approx(scores.max(), abs=0.03)
    plain, fast = (proposals(pipeline.detector, r, rgb, config.prompts) for r in (PLAIN, EXACT))
    assert np.median(gaps(plain, fast)) < 1e-3
