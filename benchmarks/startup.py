"""Seconds from a new process to its first result on a 1080p frame, with weights on disk.

    python benchmarks/startup.py [PRESET...]

It needs `ovood fetch --preset default --preset detr`, and roberta-base's tokenizer for MDETR. The
other detectors get random weights of full size, saved for the run as their publishers do.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import torch

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.runtime.weights import weights_folder

PROGRAM = """
import os, sys
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.detectors.check import probe_picture
settings = dict(pair.split("=", 1) for pair in sys.argv[2:])
pipeline = Pipeline(load_config(sys.argv[1], None, settings))
pipeline(probe_picture((1920, 1080)))
os._exit(bool(pipeline.fallback))
"""


def save_with_tokenizer(model, folder):
    from transformers import CLIPTokenizer

    model.save_pretrained(folder)
    CLIPTokenizer.from_pretrained(weights_folder(DetectorConfig())).save_pretrained(folder)


def saved(preset, path):
    """The settings under which the preset loads from disk."""
    from transformers import CLIPConfig, CLIPModel

    from ovood_ros.detectors import grounding_dino, mdetr, omdet_turbo, owl_library, yolo_library

    settings = [f"detector.weights={path}"]
    families = {
        "grounding_dino": grounding_dino.GroundingDino,
        "omdet_turbo": omdet_turbo.OmDetTurbo,
    }
    if preset in families:
        for part in families[preset].random():
            part.save_pretrained(path)
    elif preset == "owlv2":
        save_with_tokenizer(owl_library.random_model(preset), path)
    elif preset == "mdetr":
        model, captions = mdetr.random_models()
        tensors = model.state_dict() | captions.state_dict(prefix="transformer.")
        # The published file has four times their size: two sets of weights, and the optimizer's.
        spare = [{key: value.clone() for key, value in tensors.items()} for _ in range(3)]
        torch.save({"model_ema": tensors, "model": spare[0], "optimizer": spare[1:]}, path)
    elif preset == "yolov8":
        torch.save({"model": yolo_library.random_model("yolov8l").half()}, path)
    elif preset == "yolo_world":
        torch.save({"model": yolo_library.random_model("yolov8l-worldv2").half()}, path)
        save_with_tokenizer(CLIPModel(CLIPConfig()), path.parent / "clip")
        settings.append(f"detector.text_weights={path.parent / 'clip'}")
    else:
        return []
    return settings


def start_s(preset, settings):
    start = time.monotonic()
    subprocess.run([sys.executable, "-c", PROGRAM, preset, *settings], check=True)
    return time.monotonic() - start


if __name__ == "__main__":
    others = ["grounding_dino", "omdet_turbo", "yolo_world", "mdetr", "owlv2", "detr", "yolov8"]
    for preset in sys.argv[1:] or ["default", "fast", *others]:
        with tempfile.TemporaryDirectory() as folder:
            settings = saved(preset, Path(folder) / "weights")
            least, median, most = sorted(start_s(preset, settings) for _ in range(3))
        print(f"{preset}: {median:.1f} s ({least:.1f} to {most:.1f})")
