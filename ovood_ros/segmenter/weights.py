"""The segmenter's file: its decoder, its fusion and their parameters. It is safetensors."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ovood_ros.runtime.fitted_file import FittedFile, Metadata, Tensors
from ovood_ros.segmenter.decoder import Decoder
from ovood_ros.segmenter.fitted import FittedSegmenter, SegmenterParameters
from ovood_ros.segmenter.fusion import FusionNetwork

FILE = FittedFile("segmenter", "ovood train", version=1)
SHIPPED_PATH = Path(__file__).with_name("default.safetensors")


@dataclass(frozen=True)
class SegmenterWeights(FittedSegmenter):
    decoder: Decoder
    network: FusionNetwork
    p: SegmenterParameters
    seen_frames: dict[str, list[str]] = field(default_factory=dict)
    """The fingerprints of the frames that it has used, by use: `fit` or `threshold`."""
    report: dict[str, Any] = field(default_factory=dict)
    """The cross-validated figures of its training."""

    def to_bytes(self) -> bytes:
        tensors = {
            f"decoder.{name}": own.half() if own.ndim > 1 else own
            for name, own in self.decoder.state_dict().items()
        }
        for name, array in vars(self.network).items():
            tensors[f"fusion.{name}"] = torch.tensor(array)
        metadata = {
            "parameters": self.p.model_dump(),
            "seen_frames": self.seen_frames,
            "report": self.report,
        }
        return FILE.to_bytes(tensors, metadata)


def segmenter_path(name: str) -> Path:
    return FILE.find(name, SHIPPED_PATH)


def read_segmenter(name: str) -> SegmenterWeights:
    return FILE.read(segmenter_path(name), _built)


def _built(tensors: Tensors, metadata: Metadata) -> SegmenterWeights:
    parts: dict[str, Tensors] = {"decoder": {}, "fusion": {}}
    for key, tensor in tensors.items():
        part, _, name = key.partition(".")
        parts[part][name] = tensor
    with torch.random.fork_rng(devices=[]):  # Loading a file must not change the caller's seed.
        decoder = Decoder()
    decoder.load_state_dict(parts["decoder"])
    weights = SegmenterWeights(
        decoder.eval().requires_grad_(False),
        FusionNetwork(**{name: tensor.numpy() for name, tensor in parts["fusion"].items()}),
        SegmenterParameters.model_validate(metadata["parameters"]),
        metadata["seen_frames"],
        metadata["report"],
    )
    weights.fusion.check()
    return weights
