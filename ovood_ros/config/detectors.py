"""The detector families that a config can name. No model is imported here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    module: str
    """Under `ovood_ros.detectors`; it has `load(config: DetectorConfig) -> Detector`."""
    weights: str
    """The default: a hub name or a file name."""
    revision: str = "main"
    """Of the default weights."""
    embeds: bool = False
    """It is an `EmbeddingDetector`."""
    int8: bool = False
    """It has an 8-bit path for x86 processors."""
    prefers_int8: bool = False
    """That path is known to be as accurate as bfloat16, so it also runs where both exist."""


DETECTORS = {
    "owlvit": Entry(
        "owl",
        "google/owlvit-base-patch32",
        "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
        embeds=True,
        int8=True,
        prefers_int8=True,
    ),
    "owlv2": Entry("owl", "google/owlv2-base-patch16-ensemble", embeds=True, int8=True),
    "grounding_dino": Entry(
        "grounding_dino",
        "IDEA-Research/grounding-dino-tiny",
        "a2bb814dd30d776dcf7e30523b00659f4f141c71",
    ),
    "omdet_turbo": Entry(
        "omdet_turbo", "omlab/omdet-turbo-swin-tiny-hf", "7fe93cecfb770c4d76cf71163956221249cab566"
    ),
    "detr": Entry("detr", "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"),
    "mdetr": Entry("mdetr", "pretrained_EB5_checkpoint.pth"),
    "yolo_world": Entry("yolo_world", "yolov8l-worldv2.pt"),
    "yolov8": Entry("yolov8", "yolov8l.pt"),
}
