import argparse
import re

import numpy as np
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
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel
from transformers import DetrConfig, DetrModel, RobertaTokenizer

from ovood_ros.config import load_config
from ovood_ros.detectors import mdetr, mdetr_model
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.stock import load_stock
from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.runtime.device import Runtime

RGB = probe_picture((640, 360))
SMALL_WH = (320, 192)
TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]


@pytest.fixture(scope="module")
def tensors():
    """Those of a small model, as the authors' training script names them."""
    sizes = {"hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mdetr_model, "LAYERS", 2)
        patch.setitem(mdetr_model.BACKBONES, 64, "test_efficientnet")
        for key, value in (sizes | {"vocab_size": len(TOKENS)}).items():
            patch.setitem(mdetr_model.ROBERTA, key, value)
        model, captions = mdetr.random_models(64)
        own = model.state_dict() | captions.state_dict(prefix="transformer.")
        yield {key: value for key, value in own.items() if "num_batches" not in key} | {
            "transformer.text_encoder.embeddings.position_ids": torch.arange(514)[None],
            "transformer.text_encoder.pooler.dense.bias": torch.zeros(48),
            "contrastive_align_projection_image.weight": torch.zeros(64, 256),
        }


@pytest.fixture(scope="module")
def config(tensors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mdetr")
    RobertaTokenizer(vocab={t: i for i, t in enumerate(TOKENS)}, merges=[]).save_pretrained(folder)
    stale = {key: torch.zeros_like(value) for key, value in tensors.items()}
    checkpoint = {"model": stale, "model_ema": tensors, "args": argparse.Namespace(lr=1e-4)}
    torch.save(checkpoint | {"optimizer": {"state": {}}, "epoch": 39}, folder / "small.pth")
    paths = {"detector.weights": str(folder / "small.pth"), "detector.text_weights": str(folder)}
    return load_config("mdetr", settings=paths | {"precision": "float32", "device": "cpu"})


@pytest.fixture(scope="module")
def detector(config):
    return mdetr.load(config.detector)


@pytest.fixture(scope="module")
def stock(config):
    return lambda rgb, text: load_stock(config.detector, [text], CPU)(rgb, 0)[0]


class TestContract(Contract):
    pass


def as_detr(tensors):
    """MDETR's transformer is DETR's, so the library's is a second implementation of it."""
    names = {
        r"^transformer\.": "",
        "cross_attn_image": "encoder_attn",
        "out_proj": "o_proj",
        r"linear(\d)": r"mlp.fc\1",
        "norm1": "self_attn_layer_norm",
        "norm3": "encoder_attn_layer_norm",
        "norm[24]": "final_layer_norm",
        r"decoder\.norm": "decoder.layernorm",
    }
    state = {}
    for key, value in tensors.items():
        for old, new in names.items():
            key = re.sub(old, new, key)
        if "in_proj_" in key:
            parts = zip("qkv", value.chunk(3), strict=True)
            state |= {key.replace("in_proj_", f"{name}_proj."): part for name, part in parts}
        state[key] = value
    model = DetrModel(DetrConfig(encoder_layers=2, decoder_layers=2, backbone="resnet10t")).eval()
    missing = model.load_state_dict(state, strict=False).missing_keys
    assert not [key for key in missing if key.startswith(("encoder", "decoder"))]
    return model


@torch.no_grad()
def test_the_transformer_is_that_of_detr_over_cells_and_words(detector, tensors):
    model, reference = detector.model.cpu(), as_detr(tensors)
    random = torch.Generator().manual_seed(0)
    cells, pos_embed = model.encode_image(torch.randn(1, 3, 96, 160, generator=random))
    words = torch.randn(1, 4, 256, generator=random)
    grid = reference.position_embedding((1, 256, 3, 5), CPU, torch.float32, torch.ones(1, 3, 5) > 0)
    placed = torch.cat([grid.flatten(2).mT, torch.zeros_like(words)], dim=1)
    memory = reference.encoder(torch.cat([cells[None], words], dim=1), None, placed)
    expected = reference.decoder(
        inputs_embeds=torch.zeros(1, 100, 256),
        encoder_hidden_states=memory.last_hidden_state,
        spatial_position_embeddings=placed,
        object_queries_position_embeddings=tensors["query_embed.weight"][None],
    ).last_hidden_state
    assert torch.allclose(
        model.decode((cells, pos_embed), words, torch.zeros(1, 4)), expected, atol=1e-3
    )


@pytest.mark.parametrize("runtime", EXACT.values(), ids=EXACT)
def test_padded_captions_in_a_batch_match_separate_passes(detector, stock, runtime):
    texts = ["dog", "unexpected objects on the road"]
    found = propose(detector, RGB, texts, runtime)
    assert not np.allclose(*found.scores, atol=2e-3)
    for row, text in enumerate(texts):
        assert_has(found, row, RGB, *stock(RGB, text))


def test_more_prompts_than_a_batch_keep_their_rows(detector):
    texts = [f"thing {'x' * i}" for i in range(1, 11)]
    found = propose(detector, RGB, texts, size_wh=SMALL_WH)
    alone = propose(detector, RGB, texts[-1:], size_wh=SMALL_WH)
    assert found.scores.shape == (10, 100)
    assert found.scores[-1] == pytest.approx(alone.scores[0], abs=1e-5)


@torch.no_grad()
def test_in_a_joint_caption_a_prompt_scores_its_own_tokens(detector):
    found = propose(detector, RGB, ["ox", "log"], joint=True, size_wh=SMALL_WH)
    ((cells, pos_embed),) = detector.encode_views([mdetr.View.whole(RGB, SMALL_WH)])
    words = detector.captions(torch.tensor([0, *detector.tokenize("ox. log."), 2]))[None]
    _, pointers = detector.model.heads(
        detector.model.decode((cells, pos_embed), words, words[..., 0] * 0)
    )
    expected = torch.stack([pointers[0, :, 1:3].sum(-1), pointers[0, :, 4:8].sum(-1)])
    assert found.scores == pytest.approx(expected.numpy(), rel=1e-3)


def test_a_joint_caption_has_one_limit_for_all_prompts(detector):
    with pytest.raises(ConfigError, match="the limit is 253"):
        detector.encode_prompts(["a" * 150, "b" * 150], joint=True)


def test_bfloat16_agrees_with_float32(detector):
    assert_reduced_precision_agrees(detector, ["dog", "box"], Runtime(CPU, "bfloat16", True))


@pytest.mark.gpu
def test_cuda_graphs_agree_with_float32(detector):
    runtime = Runtime(torch.device("cuda", 0), "float16", True)
    assert_reduced_precision_agrees(detector, ["dog", "box"], runtime)


def test_safetensors_load_too_and_nothing_uses_the_network(config, tensors, tmp_path, monkeypatch):
    attempts = watch_network(monkeypatch)
    save_file(tensors, path := tmp_path / "small.safetensors")
    loaded = mdetr.load(config.detector.model_copy(update={"weights": str(path)}))
    assert torch.equal(loaded.model.class_embed.weight, tensors["class_embed.weight"])
    assert not attempts


@pytest.mark.parametrize(
    ("dropped", "message"),
    [
        ("decoder.layers.1.", "lacks 18 of the model's tensors"),
        ("text_encoder.embeddings.word", "lacks 1 of"),
        ("input_proj", "is no MDETR checkpoint"),
    ],
)
def test_missing_tensors_are_an_error(config, tensors, tmp_path, dropped, message):
    torch.save(
        {"model": {k: v for k, v in tensors.items() if dropped not in k}}, tmp_path / "a.pth"
    )
    with pytest.raises(ModelError, match=message):
        mdetr.load(config.detector.model_copy(update={"weights": str(tmp_path / "a.pth")}))


@pytest.mark.parametrize("files", [{}, {"config.json": '{"model_type": "roberta"}'}])
def test_a_folder_without_the_vocabulary_is_refused(config, tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ModelError, match="tokenizer"):
        mdetr.load(config.detector.model_copy(update={"text_weights": str(tmp_path)}))
