"""The segmenter's file: its decoder, its fusion and their parameters. It is safetensors."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ovood_ros.errors import ConfigError
from ovood_ros.parameters import Parameters
from ovood_ros.segmenter.decoder import Decoder
from ovood_ros.segmenter.fusion import Fusion, FusionNetwork, FusionParameters
from ovood_ros.segmenter.views import ViewParameters

FORMAT = "ovood_ros segmenter"
VERSION = 1
MAX_BYTES = 8_000_000
SHIPPED_PATH = Path(__file__).with_name("default.safetensors")


class SegmenterParameters(Parameters):
    views: ViewParameters
    fusion: FusionParameters
    max_hidden_share: float
    """A frame with more of its road hidden than this is not trusted."""


@dataclass(frozen=True)
class SegmenterWeights:
    decoder: Decoder
    network: FusionNetwork
    p: SegmenterParameters
    seen_frames: dict[str, list[str]] = field(default_factory=dict)
    """The fingerprints of the frames that it has used, by use: `fit` or `threshold`."""
    report: dict[str, Any] = field(default_factory=dict)
    """The cross-validated figures of its training."""

    @property
    def fusion(self) -> Fusion:
        return Fusion(self.network, self.p.fusion)

    def to_bytes(self) -> bytes:
        tensors = {
            f"decoder.{name}": (own.half() if own.ndim > 1 else own).cpu().contiguous()
            for name, own in self.decoder.state_dict().items()
        }
        for name, array in vars(self.network).items():
            tensors[f"fusion.{name}"] = torch.tensor(array).contiguous()
        metadata = {
            "version": VERSION,
            "parameters": self.p.model_dump(),
            "seen_frames": self.seen_frames,
            "report": self.report,
        }
        return save(tensors, {FORMAT: json.dumps(metadata)})


def segmenter_path(name: str) -> Path:
    """`name` is a path, or `default` for the weights that ship with the package."""
    path = SHIPPED_PATH if name.lower() == "default" else Path(name).expanduser()
    if not path.is_file():
        raise ConfigError(f"segmenter.weights: {path} does not exist; 'ovood train' makes one")
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(f"{path} is over a segmenter's limit of {MAX_BYTES // 10**6} MB")
    return path


def read_segmenter(name: str) -> SegmenterWeights:
    path = segmenter_path(name)
    try:
        with safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()[FORMAT])
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if (version := metadata["version"]) > VERSION:
            raise ConfigError(
                f"{path} has format version {version}; this release reads up to {VERSION}"
            )
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("it holds numbers that are not finite")
        parts: dict[str, dict[str, torch.Tensor]] = {"decoder": {}, "fusion": {}}
        for key, tensor in tensors.items():
            part, _, own = key.partition(".")
            parts[part][own] = tensor
        with torch.random.fork_rng(devices=[]):  # Loading a file must not change the caller's seed.
            decoder = Decoder()
        decoder.load_state_dict(parts["decoder"])
        return SegmenterWeights(
            decoder.eval().requires_grad_(False),
            FusionNetwork(**{key: own.numpy() for key, own in parts["fusion"].items()}),
            SegmenterParameters.model_validate(metadata["parameters"]),
            metadata["seen_frames"],
            metadata["report"],
        )
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        reason = " ".join(str(error).split())
        raise ConfigError(f"{path} is no segmenter of 'ovood train' ({reason:.120})") from None
