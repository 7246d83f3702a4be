"""A model and its processor as transformers runs them: the plain path, and the baseline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.stock import Stock
from ovood_ros.errors import ModelError
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.model_config import read_config
from ovood_ros.runtime.weights import RANDOM, load_pretrained, revision_of, weights_folder

Pass = Sequence[str]
"""The prompts that go through the model together."""


class Network(Protocol):
    """The same model, rewritten for speed. Only `encode_text` may wait for the device."""

    def encode_text(self, passes: Sequence[Pass]) -> Sequence[Tensor]:
        """Computes all that depends on the text alone. All passes have equally many prompts."""

    def encode_image(self, pixels: Tensor) -> Sequence[Tensor]:
        """Normalised (3, height, width) to maps (rows, columns, channels), the finest first."""

    def decode(self, maps: Sequence[Tensor], *text: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes (passes, queries, 4) as centre and size, and logits (passes, prompts, queries)."""


class Library(ABC):
    model_class: Any
    processor_classes: tuple[Any, Any, Any]
    """The processor, and its parts for images and for text."""

    def __init__(self, config: DetectorConfig) -> None:
        self.folder = None if config.weights == RANDOM else weights_folder(config)
        self.model, self.processor = self._load(self.folder) if self.folder else self.random()

    def _load(self, folder: Path) -> tuple[Any, Any]:
        config = read_config(self.model_class.config_class, folder)
        whole, *parts = self.processor_classes  # An `Auto` class would read the config its own way.
        try:
            images, tokenizer = (x.from_pretrained(folder, local_files_only=True) for x in parts)
        except (OSError, ValueError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise ModelError(f"cannot load the processor in {folder}: {reason}") from None
        # Without its files, a tokenizer loads all the same, and takes every word for unknown.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ModelError(f"{folder} lacks the tokenizer's files, such as tokenizer.json")
        return load_pretrained(self.model_class, folder, config=config), whole(images, tokenizer)

    @staticmethod
    @abstractmethod
    def random() -> tuple[Any, Any]:
        """A model with seeded random weights, and a processor for it."""

    @abstractmethod
    def size_wh(self, view: View) -> tuple[int, int]: ...

    @abstractmethod
    def tokens(self, texts: Pass) -> Any:
        """Raises ConfigError where the library would cut the text short."""

    @abstractmethod
    def proposals(self, outputs: Any, texts: Pass) -> tuple[Tensor, Tensor]:
        """The model's outputs for one pass, in the form of `Network.find`."""

    @abstractmethod
    def rewritten(self, runtime: Runtime) -> Network: ...

    def text(self, texts: Pass) -> Any:
        """What the processor takes for one pass."""
        return [list(texts)]

    @property
    def revision(self) -> str:
        return revision_of(self.folder) if self.folder else RANDOM

    @torch.no_grad()
    def forward(self, rgb: Pixels, texts: Pass, size_wh: tuple[int, int] | None = None) -> Any:
        size = {"size": {"width": size_wh[0], "height": size_wh[1]}} if size_wh else {}
        inputs = self.processor(
            images=rgb,
            text=self.text(texts),
            input_data_format="channels_last",
            return_tensors="pt",
            **size,
        )
        return self.model(**inputs.to(self.model.device))

    def stock(self, texts: Sequence[str], device: torch.device) -> Stock:
        self.model.to(device)

        def one_pass(rgb: Pixels, text: str, threshold: float) -> tuple[Floats, Floats]:
            [found] = self.processor.post_process_grounded_object_detection(
                self.forward(rgb, [text]), threshold=threshold, target_sizes=[rgb.shape[:2]]
            )
            return found["boxes"].float().cpu().numpy(), found["scores"].float().cpu().numpy()

        return lambda rgb, threshold: [one_pass(rgb, text, threshold) for text in texts]
