import socket

import huggingface_hub
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from ovood_ros.config.detectors import DETECTORS
from ovood_ros.config.schema import DetectorConfig
from ovood_ros.errors import ModelError
from ovood_ros.runtime.weights import load_pretrained, revision_of, weights_folder


@pytest.fixture
def folder(tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.OwlViTTextConfig(num_hidden_layers=1, **sizes)
    transformers.OwlViTTextModel(config).half().save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.weights
def test_stored_weights_are_found_without_a_connection(default_weights, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **_: attempts.append(arguments))
    assert revision_of(weights_folder(DetectorConfig())) == DETECTORS["owlvit"].revision
    assert not attempts


def test_weights_that_cannot_be_fetched_say_what_to_do(monkeypatch):
    def offline(*_, **__):
        raise OSError("no route\nto the hub")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(ModelError, match=r"\(no route\); run 'ovood fetch'"):
        weights_folder(DetectorConfig(weights="someone/model"))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ModelError, match="absent' is neither a folder nor a hub name"):
        weights_folder(DetectorConfig(weights=str(tmp_path / "absent")))


def test_weights_load_in_float32(folder):
    assert load_pretrained(transformers.OwlViTTextModel, folder).dtype == torch.float32


def test_a_missing_tensor_is_refused_and_changes_the_revision(folder):
    revision, tensors = revision_of(folder), load_file(folder / "model.safetensors")
    kept = {name: tensor.clone() for name, tensor in tensors.items() if "fc1.bias" not in name}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    assert revision_of(folder) != revision
    with pytest.raises(ModelError, match=r"lacks 1 tensors .*fc1\.bias"):
        load_pretrained(transformers.OwlViTTextModel, folder)


def test_a_truncated_file_is_refused(folder):
    file = folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ModelError, match="cannot load"):
        load_pretrained(transformers.OwlViTTextModel, folder)


def test_a_pickle_is_never_opened(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="safetensors"):
        load_pretrained(transformers.OwlViTTextModel, folder)
