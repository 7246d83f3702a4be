"""Writes the files of `version_1/`. It runs only under that release: see README.md."""

import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[1]))

from colour_detector import GREEN, RED, ColourDetector, street
from ovood_ros.prompts.head import Head
from ovood_ros.prompts.learned import LearnedPrompt
from recordings import compressed, time_ns, write_rosbag2

from bag_tools.cli import main
from bag_tools.runs import part

VOCABULARY = [["dog", "box"], ["car"], ["person"], ["wheel"], ["pole"], ["sky"], ["road"], ["item"]]
CAR = ((170, 50, 230, 90), GREEN)
STILLS = [
    [((40, 70, 70, 100), RED), CAR],
    [((120, 48, 132, 58), RED), ((20, 8, 50, 30), RED)],
    [((190, 60, 206, 76), RED), ((100, 60, 110, 110), RED)],
]
SMALL = ["device=cpu", "fast=false", "precision=float32", "views.side_px=256"]
SMALL += ["views.zoom_width_px=256", "views.zoom_height_px=96", "health.enabled=false"]
OWN = [*SMALL, "names=names.yaml", "prompts=learned:prompt.safetensors"]
OTHERS = {"text_run": "dog, 'sky:-0.5'", "image_run": "image:crop.png"}
PLAN = "version: 1\npreset: default\nprompts: [dog, sky]\nweights: [0.6]\n"


def png(rgb):
    return cv2.imencode(".png", rgb[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 9])[1].tobytes()


def ovood(detector, *words, settings=(), code=0):
    with mock.patch("ovood_ros.pipeline.load_detector", return_value=detector):
        assert main([*words, *(f"--set={setting}" for setting in settings)]) == code


def write_prompt(detector):
    """Nothing is fitted. Random layers make every feature count in the score."""
    torch.manual_seed(0)
    head = Head(list(map(len, VOCABULARY)), detector.width, detector.hidden_width, 6)
    head.requires_grad_(False)
    head.vocabulary[:] = detector.encode_prompts([word for own in VOCABULARY for word in own])
    head.ordinary_patches[:, :-2] = detector.encode_prompts(["road", "sky", "car", *"abc"])
    head.ordinary_patches[:, -2:] = torch.tensor([-0.9, 8])
    head.road.weight += torch.tensor([-4, -4, -4, 4])
    head.cue_mean.normal_(0, 0.5)
    head.cue_scale.uniform_(0.2, 0.5)
    head.offset.fill_(3)
    fingerprint = detector.encode_prompts(["road"])[0]
    prompt = LearnedPrompt(head, "colours", fingerprint, {"fit": []}, {"AP": 0.5})
    Path("prompt.safetensors").write_bytes(prompt.to_bytes())


def write_inputs():
    for folder in ("images", "labels_masks"):
        Path("ObstacleTrack", folder).mkdir(parents=True)
    for seed, things in enumerate(STILLS):
        Path(f"ObstacleTrack/images/street_{seed}.png").write_bytes(png(street(*things, seed=seed)))
        labels = np.zeros((128, 256), np.uint8)
        labels[:40] = 255
        x1, y1, x2, y2 = things[0][0]
        labels[y1:y2, x1:x2] = 1
        cv2.imwrite(f"ObstacleTrack/labels_masks/street_{seed}_labels_semantic.png", labels)
    frames = [street(((40 + 2 * i, 70, 70 + 2 * i, 100), RED), CAR, seed=i) for i in range(5)]
    entries = [("/cam", time_ns(i), compressed(png(rgb), i)) for i, rgb in enumerate(frames)]
    write_rosbag2(Path("drive"), entries)
    for file in Path("drive").iterdir():
        os.utime(file, (0, 0))  # A run notes these times, and the test restores them.
    Path("crop.png").write_bytes(png(frames[0][70:100, 40:70]))
    Path("names.yaml").write_text("animal: [dog, cow]\ncargo: [box]\n")
    os.utime("names.yaml", ns=(1799071290126895984,) * 2)
    Path("plan.yaml").write_text(PLAN)


def write_unfinished_run():
    """It uses the shipped prompt, and is interrupted after its first frame."""
    detector = ColourDetector(512, 768, "random")
    interrupt = mock.Mock(side_effect=["0", KeyboardInterrupt])
    with mock.patch.multiple(part, CHECKPOINT_S=0, fingerprint=interrupt):
        ovood(detector, "detect", "drive", "--out", "unfinished_run", settings=SMALL, code=130)


if __name__ == "__main__":
    (out := Path(__file__).with_name("version_1")).mkdir()
    os.chdir(out)
    small = ColourDetector()
    write_prompt(small)
    write_inputs()
    ovood(small, "convert", "ObstacleTrack", "--out", "converted")
    shutil.rmtree("ObstacleTrack")
    ovood(small, "detect", "converted", "--out", "stills_run", settings=OWN)
    ovood(small, "score", "stills_run", "--truth", "converted")
    for run, prompts in OTHERS.items():
        settings = [*OWN, f"prompts=['learned:prompt.safetensors:0.1', {prompts}]"]
        ovood(small, "detect", "converted", "--out", run, settings=settings)
        shutil.rmtree(f"{run}/hazards")
        Path(run, "detections.json").unlink()
    ovood(small, "detect", "drive", "--out", "drive_run", settings=OWN)
    raw = [*SMALL, "calibrate=false", "road.source=none", "names=none", "road_users=[]"]
    ovood(small, "sweep", "converted", "--plan", "plan.yaml", "--out", "sweep", settings=raw)
    write_unfinished_run()
    for report in Path().glob("*/report.html"):
        report.unlink()
    for file in Path().glob("*/*.json"):
        file.write_text(file.read_text().replace(str(Path.cwd()), "FOLDER"))
