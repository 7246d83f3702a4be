import json
import shutil

import pytest
import torch
from huggingface_hub import HfApi
from safetensors.torch import load_file, save_file

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.check import probe_picture
from ovood_ros.errors import ModelError


@pytest.fixture
def copied(config, tmp_path):
    folder = shutil.copytree(config.detector.weights, tmp_path / "weights")
    return folder, DetectorConfig(name=config.detector.name, weights=str(folder))


def rewrite(folder, rename):
    tensors = load_file(folder / "model.safetensors")
    save_file({rename(key): tensor for key, tensor in tensors.items()}, folder / "renamed")
    (folder / "renamed").replace(folder / "model.safetensors")


def test_a_missing_tensor_is_an_error(copied):
    folder, config = copied
    rewrite(folder, lambda key: key.replace("value_proj.weight", "unknown"))
    with pytest.raises(ModelError, match="value_proj"):
        load_detector(config)


@pytest.mark.parametrize("part", ["tokenizer", "processor"])
def test_a_folder_without_a_part_of_its_processor_is_an_error(copied, part):
    folder, config = copied
    for file in folder.glob(f"*{part}*"):
        file.unlink()
    with pytest.raises(ModelError, match=part):
        load_detector(config)


def test_the_published_layout_gives_the_saved_model_and_asks_no_hub(original, copied, monkeypatch):
    """The hub's copies date from transformers 4: processors in parts, a timm backbone by name."""
    monkeypatch.setattr(HfApi, "repo_exists", lambda *_: pytest.fail("the hub was asked"))
    (name, model, processor), (folder, config) = original, copied
    for file in folder.glob("*processor*"):
        file.unlink()
    processor.image_processor.save_pretrained(folder)
    if name == "omdet_turbo":
        sizes = {"always_partition": True, "img_size": 96, "out_indices": [1, 2, 3]}
        values = json.loads((folder / "config.json").read_text())
        values |= {"backbone": "swin_tiny_patch4_window7_224", "backbone_kwargs": sizes}
        values |= {"backbone_config": None, "use_timm_backbone": True}
        (folder / "config.json").write_text(json.dumps(values))
        text = "language_backbone.model."
        rewrite(folder, lambda key: key.replace(text, f"{text}text_model."))
    library, rgb = load_detector(config).library, probe_picture((640, 360))
    loaded = library.proposals(library.forward(rgb, ["dog"]), ["dog"])
    saved = model(**processor(images=rgb, text=[["dog"]], return_tensors="pt"))
    torch.testing.assert_close(loaded, library.proposals(saved, ["dog"]))


def test_another_models_folder_is_named_as_such(copied):
    folder, config = copied
    (folder / "config.json").write_text('{"model_type": "owlvit"}')
    with pytest.raises(ModelError, match="model_type is 'owlvit'"):
        load_detector(config)
