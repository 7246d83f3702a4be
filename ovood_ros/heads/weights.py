"""A learned prompt's file. It is safetensors, so it cannot run code.

The tensors are the state of `LearnedHeads`, and of what a fit has added to them. The header holds
JSON with everything else, including the `ScoreParameters`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.errors import ConfigError
from ovood_ros.heads.correction import Correction, CorrectionParameters
from ovood_ros.heads.learned import LearnedHeads, ScoreParameters
from ovood_ros.heads.migrations import migrate
from ovood_ros.heads.vocabulary import GROUPS
from ovood_ros.runtime.fitted_file import FittedFile, Metadata, Tensors
from ovood_ros.runtime.weights import RANDOM

FILE = FittedFile("learned prompt", "ovood fit", version=3)
SHIPPED = "default"
SHIPPED_PATH = Path(__file__).with_name("default.safetensors")
_STORED_IN_FLOAT16 = ("vocabulary.embeddings", "ordinary_patches")


def weights_fingerprint(detector: EmbeddingDetector) -> torch.Tensor:
    """(D,) the embedding of one word, which tells weights apart under any name or path."""
    return detector.encode_prompts(["road"])[0].cpu()


@dataclass(frozen=True)
class LearnedPrompt:
    heads: LearnedHeads
    detector: str
    """Its name and the revision of its weights, for messages."""
    fingerprint: torch.Tensor
    """The `weights_fingerprint` of that detector."""
    words: list[str]
    """One for each row of the vocabulary's embeddings. Version 1 did not store them."""
    seen_frames: dict[str, list[str]] = field(default_factory=dict)
    """The fingerprints of the frames that it has used, by use: `fit` or `threshold`."""
    report: dict[str, Any] = field(default_factory=dict)
    """The figures of the fit, on frames that it left out."""
    replaces_shipped: bool = False
    """It was fitted from the shipped prompt and has its heads, so it takes that one's place."""
    corrections: Sequence[Correction] = ()

    def to_bytes(self) -> bytes:
        tensors = {
            name: tensor.half() if name in _STORED_IN_FLOAT16 else tensor
            for name, tensor in {**self.heads.state_dict(), "fingerprint": self.fingerprint}.items()
        }
        for number, own in enumerate(self.corrections):
            tensors[f"corrections.{number}.support"] = torch.tensor(own.support).half()
            tensors[f"corrections.{number}.weights"] = torch.tensor(own.weights).float()
        metadata = {
            "detector": self.detector,
            "parameters": self.heads.p.model_dump(),
            "group_sizes": self.heads.vocabulary.group_sizes,
            "words": self.words,
            "seen_frames": self.seen_frames,
            "report": self.report,
            "replaces_shipped": self.replaces_shipped,
            "corrections": [own.p.model_dump() for own in self.corrections],
        }
        return FILE.to_bytes(tensors, metadata)

    def suits(self, detector: EmbeddingDetector) -> bool:
        """Whether it was fitted on this detector's weights."""
        own = weights_fingerprint(detector)
        if own.shape != self.fingerprint.shape:
            return False
        return detector.revision == RANDOM or float(own @ self.fingerprint) > 0.999


def learned_path(name: str) -> Path:
    """`name` is a path, or `default` for the prompt that ships with the package."""
    return FILE.find(name, SHIPPED_PATH)


def read_learned(name: str) -> LearnedPrompt:
    """On the CPU, from a file of any format version up to the current one."""
    return FILE.read(learned_path(name), lambda *stored: _built(*migrate(*stored)))


def _built(tensors: Tensors, metadata: Metadata) -> LearnedPrompt:
    sizes, fingerprint = metadata["group_sizes"], tensors.pop("fingerprint")
    if len(sizes) != len(GROUPS) or sum(sizes) != len(tensors["vocabulary.embeddings"]):
        raise ValueError("its vocabulary does not match its groups")
    parameters = ScoreParameters.model_validate(metadata["parameters"])
    corrections = []
    for number, own in enumerate(metadata["corrections"]):
        support, weights = (
            tensors.pop(f"corrections.{number}.{name}").numpy() for name in ("support", "weights")
        )
        corrections.append(Correction(support, weights, CorrectionParameters.model_validate(own)))
        corrections[-1].check(len(fingerprint))
    with torch.random.fork_rng(devices=[]):  # Loading a file must not change the caller's seed.
        hidden_width = tensors["road.linear.weight"].shape[-1]
        heads = LearnedHeads(parameters, sizes, len(fingerprint), hidden_width)
    heads.ordinary_patches = torch.zeros(len(tensors["ordinary_patches"]), len(fingerprint) + 2)
    heads.load_state_dict(tensors)
    return LearnedPrompt(
        heads.requires_grad_(False),
        metadata["detector"],
        fingerprint,
        metadata["words"],
        metadata["seen_frames"],
        metadata["report"],
        bool(metadata["replaces_shipped"]),
        corrections,
    )


def load_learned(name: str, detector: EmbeddingDetector) -> LearnedPrompt:
    """Ready to run with this detector."""
    learned = read_learned(name)
    if not learned.suits(detector):
        raise ConfigError(
            f"learned:{name} was fitted on other weights ({learned.detector}); fit one for these "
            "with 'ovood fit', or use text prompts with calibrate=false and another road.source"
        )
    learned.heads.to(detector.runtime.device)
    return learned
