"""Both OWL models, small and random, saved as their publishers do; OWL-ViT also on real weights."""

import json
import string
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from detectors.contract import Contract

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.check import disagreement, probe_picture
from ovood_ros.detectors.owl_library import random_model
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.detectors.stock import load_stock
from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.frames import View
from ovood_ros.runtime import attention, blocks, kernels
from ovood_ros.runtime.device import Runtime, has_onednn

CPU = torch.device("cpu")
TEXTS = ["dog", "box on road"]
SMALL = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
RGB = probe_picture((640, 360))
VIEWS = [View.whole(RGB, (192, 96)), View(RGB, (100, 90, 500, 290), (128, 64))]
x86 = pytest.mark.skipif(not has_onednn(), reason="needs an x86 processor with AVX2")


@pytest.fixture(scope="module", params=["owlvit", "owlv2"])
def config(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    letters = [letter + end for end in ("", "</w>") for letter in string.ascii_lowercase]
    vocabulary = {t: i for i, t in enumerate(["!", *letters, "<|startoftext|>", "<|endoftext|>"])}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    random_model(
        request.param,
        vision_config={**SMALL, "num_attention_heads": 4, "image_size": 192, "patch_size": 16},
        text_config={**SMALL, "num_attention_heads": 4},
        projection_dim=SMALL["hidden_size"],
    ).save_pretrained(folder)
    settings = {"detector.weights": str(folder), "device": "cpu", "precision": "float32"}
    return load_config(request.param, None, settings)


@pytest.fixture(scope="module")
def stock(config):
    return lambda rgb, text: load_stock(config.detector, [text], CPU)(rgb, 0.0)[0]


@pytest.fixture
def detector(config):
    return load_detector(config.detector)


def look(detector, runtime, views=VIEWS):
    detector.set_runtime(runtime)
    return detector.detect(detector.encode_views(views), detector.encode_prompts(TEXTS))


def assert_close(ours, theirs, tolerance):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a.boxes_xyxy, b.boxes_xyxy, atol=tolerance)
        np.testing.assert_allclose(a.scores, b.scores, atol=tolerance)


def assert_matches_stock(detector, stock, rgb):
    height, width = rgb.shape[:2]
    [patches] = detector.encode_views([View.whole(rgb)])
    [ours] = detector.detect([patches], detector.encode_prompts(TEXTS))
    [(boxes, scores)] = stock(rgb, 0.0)
    side, (rows, columns) = round(len(boxes) ** 0.5), patches.grid_hw
    boxes = boxes.reshape(side, side, 4)[:rows, :columns] / ([width, height] * 2)
    np.testing.assert_allclose(ours.boxes_xyxy[0], boxes.reshape(-1, 4), atol=1e-3)
    scores = scores.reshape(side, side)[:rows, :columns]
    np.testing.assert_allclose(ours.scores.max(0), scores.ravel(), atol=1e-3)


class TestContract(Contract):
    pass


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("size_wh", [(640, 360), (150, 301), (100, 100)])
def test_float32_matches_the_library(config, detector, fast, size_wh):
    detector.set_runtime(Runtime(CPU, fast=fast))
    assert isinstance(detector, EmbeddingDetector)
    assert_matches_stock(detector, load_stock(config.detector, TEXTS, CPU), probe_picture(size_wh))


def test_only_owlv2_drops_patches_and_only_those_of_its_padding(config, detector):
    wide, tall = detector.encode_views([View.whole(RGB), View(RGB, (0, 0, 180, 360))])
    grids = {"owlvit": [(12, 12), (12, 12)], "owlv2": [(7, 12), (12, 6)]}[config.detector.name]
    assert [wide.grid_hw, tall.grid_hw] == grids
    assert len(wide.boxes_xyxy) == len(wide.hidden) == np.prod(grids[0])


def test_a_view_has_each_box_near_its_own_patch(detector):
    [patches] = detector.encode_views([View.whole(RGB, (160, 64))])
    centres = (patches.boxes_xyxy[:, :2] + patches.boxes_xyxy[:, 2:]).view(4, 10, 2) / 2
    assert patches.grid_hw == (4, 10)
    assert torch.allclose(centres[..., 0].mean(0), torch.arange(1, 11) / 10, atol=0.06)
    assert torch.allclose(centres[..., 1].mean(1), torch.arange(1, 5) / 4, atol=0.15)
    assert torch.allclose(patches.embeddings.norm(dim=1), torch.tensor(1.0))


@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [("float32", 1e-4), ("bfloat16", 0.01), pytest.param("int8", 0.02, marks=x86)],
)
def test_each_precision_stays_near_the_plain_path(detector, precision, tolerance):
    plain = look(detector, Runtime(CPU))
    assert_close(look(detector, Runtime(CPU, precision, fast=True)), plain, tolerance)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", pytest.param("int8", marks=x86)])
def test_a_view_ignores_the_rest_of_its_batch(detector, precision):
    runtime = Runtime(CPU, precision, fast=True)
    glare = [replace(view, rgb=np.full_like(RGB, 255)) for view in VIEWS]
    mixed = look(detector, runtime, [glare[1], VIEWS[0], glare[0], VIEWS[1]])
    assert_close(mixed[1::2], [look(detector, runtime, [view])[0] for view in VIEWS], 1e-3)


def test_a_prompt_ignores_the_length_of_the_others(detector):
    alone, both = detector.encode_prompts(TEXTS[:1]), detector.encode_prompts(TEXTS)
    assert torch.allclose(alone, both[:1], atol=1e-6)


def test_a_huge_panorama_is_not_padded_at_its_full_size(detector):
    [patches] = detector.encode_views([View.whole(np.zeros((16, 200_000, 3), np.uint8))])
    assert torch.isfinite(patches.boxes_xyxy).all()


def test_a_view_beyond_the_position_table_is_refused(detector):
    with pytest.raises(ConfigError, match="limit of 192"):
        detector.encode_views([View.whole(RGB, (224, 128))])


def test_such_a_view_is_refused_at_the_start(config):
    with pytest.raises(ConfigError, match="1024 px is over this model's limit of 192"):
        Pipeline(changed(config, {"views.side_px": 1024}))


@pytest.mark.parametrize("precision", ["float32", "bfloat16", pytest.param("int8", marks=x86)])
def test_blocks_of_tokens_change_nothing(detector, precision, monkeypatch):
    runtime = Runtime(CPU, precision, fast=True)
    whole = look(detector, runtime)
    monkeypatch.setattr(blocks, "ROWS", 16)
    monkeypatch.setattr(attention, "MAX_SCORES", 1000)
    assert_close(look(detector, runtime), whole, 1e-3)


@pytest.mark.parametrize("size_wh", [(640, 360), (150, 301), (100, 90), (192, 192), (1500, 700)])
@pytest.mark.parametrize("config", ["owlv2"], indirect=True)
def test_the_fast_square_equals_the_librarys(detector, size_wh):
    crop = torch.from_numpy(probe_picture(size_wh))
    plain = detector._padded(crop)
    detector.set_runtime(Runtime(CPU, fast=True))
    torch.testing.assert_close(detector._padded(crop), plain, atol=0.02, rtol=0)


def test_weights_without_a_tokenizer_are_refused(config, detector, tmp_path):
    detector.model.save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="no tokenizer"):
        load_detector(DetectorConfig(name=config.detector.name, weights=str(tmp_path)))


def test_weights_of_the_other_owl_are_refused(config):
    other = {"owlvit": "owlv2", "owlv2": "owlvit"}[config.detector.name]
    with pytest.raises(ModelError, match=r"lacks|cannot load"):
        load_detector(DetectorConfig(name=other, weights=config.detector.weights))


def library_processor(folder):
    """The stock pass with the checkpoint's own processor, from text to boxes."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(folder)

    @torch.no_grad()
    def run(rgb, threshold):
        outputs = model(**processor(text=[TEXTS], images=rgb, return_tensors="pt"))
        [found] = processor.post_process_grounded_object_detection(
            outputs, threshold, [rgb.shape[:2]]
        )
        return [(found["boxes"].numpy(), found["scores"].numpy())]

    return run


@pytest.mark.weights
@pytest.mark.parametrize("name", ["owlvit", pytest.param("owlv2", marks=pytest.mark.accept)])
def test_published_weights_match_their_own_processor(name, default_weights):
    from ovood_ros.runtime.weights import weights_folder

    try:
        folder = weights_folder(DetectorConfig(name=name))
    except ModelError as error:
        pytest.skip(str(error))
    detector = load_detector(DetectorConfig(name=name))
    detector.set_runtime(Runtime(CPU, fast=True))
    assert_matches_stock(detector, library_processor(folder), probe_picture((1280, 720)))


@pytest.mark.weights
@pytest.mark.parametrize("precision", ["bfloat16", pytest.param("int8", marks=x86)])
def test_reduced_precision_keeps_the_real_embeddings(precision, default_weights):
    """The last bit of a float decides how an int8 value rounds, so the error is in part random.

    For one view it ranges from 0.0017 to 0.0027, with or without VNNI. Over eight views it stays
    between 0.0022 and 0.0026, whereas arithmetic with one bit less gives 0.005.
    """
    detector = load_detector(DetectorConfig())
    views = [View(RGB, (left, 0, 640, 360), (384, 224)) for left in range(0, 64, 8)]
    plain = detector.encode_views(views)
    detector.set_runtime(Runtime(CPU, precision, fast=True))
    pairs = list(zip(plain, detector.encode_views(views), strict=True))
    cosines = torch.cat([(a.embeddings * b.embeddings).sum(1) for a, b in pairs])
    shifts = torch.cat([(a.boxes_xyxy - b.boxes_xyxy).abs() for a, b in pairs])
    assert cosines.mean() > 0.997
    assert shifts.median() < {"bfloat16": 0.002, "int8": 0.0033}[precision]


@pytest.mark.gpu
@pytest.mark.parametrize("triton", [True, False])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("float16", 5e-3)])
def test_the_graph_matches_the_plain_path(detector, monkeypatch, triton, precision, tolerance):
    if not triton:
        monkeypatch.setattr(kernels, "triton_usable", lambda device: False)
    cuda, views = torch.device("cuda", 0), [*VIEWS, View.whole(RGB)]
    on_cpu, plain = look(detector, Runtime(CPU), views), look(detector, Runtime(cuda), views)
    assert not any(map(disagreement, on_cpu, plain))
    detector.set_runtime(Runtime(cuda, precision, fast=True))
    features = detector.encode_views(views)
    detector.encode_views([replace(view, rgb=255 - RGB) for view in views])
    assert_close(detector.detect(features, detector.encode_prompts(TEXTS)), plain, tolerance)


@pytest.mark.gpu
def test_the_default_runs_fast_within_its_gpu_memory():
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    pipeline = Pipeline(load_config("default", None, {"detector.weights": "random"}))
    pipeline.warm_up()
    assert (pipeline.facts["precision"], pipeline.fallback) == ("float16", "")
    assert torch.cuda.max_memory_reserved() < 1.5e9
