import pytest
import torch
from detectors.contract import Contract
from detectors.parity import (
    CPU,
    EXACT,
    assert_has,
    assert_reduced_precision_agrees,
    propose,
    watch_network,
)
from detectors.yolo_files import need_library, predict, save
from tokenizers.pre_tokenizers import ByteLevel
from transformers import CLIPConfig, CLIPModel, CLIPTokenizer

from ovood_ros.config import load_config
from ovood_ros.detectors import yolo_world
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.random_start import seeded
from ovood_ros.detectors.stock import load_stock
from ovood_ros.detectors.yolo_library import random_model
from ovood_ros.errors import ModelError
from ovood_ros.runtime.device import Runtime

RGB = probe_picture((640, 360))
TEXTS = ["dog", "A box on the road"]
LETTERS = sorted(ByteLevel.alphabet())
TOKENS = [*LETTERS, *(f"{letter}</w>" for letter in LETTERS), "<|startoftext|>", "<|endoftext|>"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need_library()
    return tmp_path_factory.mktemp("world")


@pytest.fixture(scope="module")
def embed(folder):
    """Saves a small CLIP as the published one is: both towers, pickled, with token id 2 as end."""
    sizes = {"hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 1}
    text = sizes | {"vocab_size": len(TOKENS), "bos_token_id": 0, "eos_token_id": 2}
    with seeded():
        clip = CLIPModel(CLIPConfig(text_config=text, vision_config=sizes)).eval()
    tokenizer = CLIPTokenizer(vocab={token: i for i, token in enumerate(TOKENS)}, merges=[])
    tokenizer.save_pretrained(folder)
    clip.config.save_pretrained(folder)
    torch.save(clip.state_dict(), folder / "pytorch_model.bin")

    @torch.no_grad()
    def embed(texts):
        features = clip.get_text_features(**tokenizer(texts, padding=True, return_tensors="pt"))
        return torch.nn.functional.normalize(features.pooler_output)

    return embed


def config_of(folder, architecture):
    path = save(random_model(architecture), folder / f"{architecture}.pt")
    paths = {"detector.weights": path, "detector.text_weights": str(folder)}
    return load_config("yolo_world", settings=paths | {"precision": "float32", "device": "cpu"})


@pytest.fixture(scope="module")
def config(folder, embed):
    return config_of(folder, "yolov8n-worldv2")


@pytest.fixture(scope="module")
def stock(config, embed):
    def stock(rgb, text):
        table = predict(config.detector.weights, rgb, embed([text]), iou=1.0)  # Without its NMS.
        return table[:, :4], table[:, 4]

    return stock


class TestContract(Contract):
    pass


@pytest.fixture(scope="module", params=["yolov8n-world", "yolov8n-worldv2"])
def either(request, folder, embed):
    """The path and the detector, of each version."""
    config = config_of(folder, request.param).detector
    return config.weights, yolo_world.load(config)


def test_each_pass_is_the_librarys_with_that_one_class(either, embed):
    path, detector = either
    tables = [predict(path, RGB, embed([text])) for text in TEXTS]
    for runtime in EXACT.values():
        found = propose(detector, RGB, TEXTS, runtime)
        for row, table in enumerate(tables):
            assert_has(found, row, RGB, table[:, :4], table[:, 4])


def test_a_joint_pass_is_the_librarys_with_all_classes(either, embed):
    path, detector = either
    table = predict(path, RGB, embed(TEXTS))
    found = propose(detector, RGB, TEXTS, joint=True)
    row = int(table[0, 5])
    assert_has(found, row, RGB, table[table[:, 5] == row, :4], table[table[:, 5] == row, 4])


def test_bfloat16_agrees_with_float32(either):
    assert_reduced_precision_agrees(either[1], TEXTS, Runtime(CPU, "bfloat16", True))


@pytest.mark.gpu
def test_cuda_graphs_agree_with_float32(either):
    runtime = Runtime(torch.device("cuda", 0), "float16", True)
    assert_reduced_precision_agrees(either[1], TEXTS, runtime)


def test_the_baseline_makes_one_pass_for_each_prompt(config, embed):
    passes = load_stock(config.detector, TEXTS, CPU)(RGB, 1e-3)
    for text, (_, scores) in zip(TEXTS, passes, strict=True):
        table = predict(config.detector.weights, RGB, embed([text]))
        assert scores[:5] == pytest.approx(table[:5, 4], abs=1e-4)


def test_a_missing_text_encoder_is_named_and_not_downloaded(config, monkeypatch):
    attempts = watch_network(monkeypatch)
    with pytest.raises(ModelError, match=r"run 'ovood fetch'.*detector\.text_weights"):
        yolo_world.load(config.detector.model_copy(update={"text_weights": "nobody/no-clip"}))
    assert not attempts


def test_a_text_encoder_that_carries_code_is_refused(config, folder, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "config.json").write_bytes((folder / "config.json").read_bytes())
    torch.save({"logit_scale": Payload()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match="carries code"):
        yolo_world.load(config.detector.model_copy(update={"text_weights": str(tmp_path)}))
    assert not (tmp_path / "ran").exists()
