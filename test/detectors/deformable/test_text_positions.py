"""Grounding DINO's results do not depend on how the installed transformers counts positions."""

import math

import pytest
import torch
from detectors.deformable import tiny
from transformers.models.grounding_dino import modeling_grounding_dino as upstream

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.check import probe_picture
from ovood_ros.runtime.device import Runtime

RGB = probe_picture((640, 360))
TEXTS = ["a b c", "d e"]
PLACES = [0, 0, 1, 2, 3, 0, 1, 2, 0]
"""Of [CLS] a b c . d e . [SEP]"""


@pytest.fixture(scope="module")
def dino(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dino")
    for part in tiny.grounding_dino():
        part.save_pretrained(folder)
    return load_detector(DetectorConfig(name="grounding_dino", weights=str(folder)))


def imitate_transformers_5_17(monkeypatch):
    split = upstream.generate_masks_with_special_tokens_and_transfer_map

    def old_split(ids, *args, **kwargs):
        masks, places = split(ids, *args, **kwargs)
        return masks, places.masked_fill(ids == 1012, 0)

    def old_sines(layer, text_features, text_position_embedding, text_position_ids):
        return upstream.encode_sinusoidal_position_embedding(
            text_position_ids[..., None], num_pos_feats=layer.d_model
        )

    monkeypatch.setattr(upstream, split.__name__, old_split)
    monkeypatch.setattr(
        upstream.GroundingDinoEncoderLayer, "get_text_position_embeddings", old_sines
    )


@pytest.mark.parametrize("fast", [False, True])
def test_an_older_library_gives_the_same_boxes(dino, monkeypatch, fast):
    runtime = Runtime(torch.device("cpu"), fast=fast)
    expected = tiny.proposals(dino, runtime, RGB, TEXTS, joint=True)
    imitate_transformers_5_17(monkeypatch)
    assert tiny.gaps(expected, tiny.proposals(dino, runtime, RGB, TEXTS, joint=True)).max() < 1e-6


def test_a_phrase_counts_through_its_full_stop_and_the_sines_are_not_rounded(dino):
    model, seen = dino.library.model.model, {}
    dino.set_runtime(Runtime(torch.device("cpu")))
    with (
        model.text_backbone.embeddings.position_embeddings.register_forward_pre_hook(
            lambda _, args: seen.update(places=args[0])
        ),
        model.encoder.layers[0].text_enhancer_layer.register_forward_pre_hook(
            lambda _, args, kwargs: seen.update(kwargs), with_kwargs=True
        ),
    ):
        dino.library.forward(RGB, TEXTS)
    assert seen["places"].tolist() == [PLACES]
    rate = 2 * math.pi / 10000 ** (2 / model.config.d_model)
    sines = [math.sin(rate * place) for place in PLACES]
    assert seen["position_embeddings"][0, :, 2].tolist() == pytest.approx(sines, abs=1e-5)
