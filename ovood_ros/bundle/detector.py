"""The detector of a bundle. Its `Patches` and prompts are NumPy arrays."""

from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.special import expit

from ovood_ros.bundle.folder import TOKENIZER, Bundle
from ovood_ros.bundle.graph import Graph
from ovood_ros.bundle.pixels import picture_of
from ovood_ros.bundle.providers import Target
from ovood_ros.detections import Floats
from ovood_ros.detectors.patch_grid import encoded_size
from ovood_ros.detectors.protocol import Patches, Proposals
from ovood_ros.detectors.tokens import hashed_clip_tokens, ids_and_mask
from ovood_ros.errors import ModelError
from ovood_ros.frames import View
from ovood_ros.runtime.arrays import Array
from ovood_ros.runtime.collector import trim_heap
from ovood_ros.runtime.weights import RANDOM

MAX_KEPT_TEXTS = 4096


class BundledDetector:
    def __init__(self, bundle: Bundle, target: Target, threads: int) -> None:
        self._bundle, self._entry, self._threads = bundle, bundle.manifest.detector, threads
        self._encode = Graph(bundle, "detector", target, threads)
        self._known: dict[str, Floats] = {}

    def encode_views(self, views: Sequence[View]) -> list[Patches]:
        return [self._patches(view) for view in views]

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Floats:
        """The text encoder is large and seldom runs, so it is loaded only while it has work."""
        if len(self._known) > MAX_KEPT_TEXTS:
            self._known.clear()
        if new := [text for text in texts if text not in self._known]:
            tokens = ids_and_mask(new, self._tokenize, self._entry.max_tokens)
            encode = Graph(self._bundle, "text", Target(), self._threads)
            for text, ids, mask in zip(new, *tokens, strict=True):
                [self._known[text]] = encode(ids=ids[None], mask=mask[None])["embeddings"]
            del encode
            trim_heap()
        return np.stack([self._known[text] for text in texts])

    def detect(self, features: Sequence[Any], prompts: Array) -> list[Proposals]:
        return [Proposals(view.boxes_xyxy[None], expit(view.logits(prompts))) for view in features]

    def _patches(self, view: View) -> Patches:
        patch_px = self._entry.patch_px
        width, height = encoded_size(view, self._entry.max_side_px, patch_px)
        fields = self._encode(pixels=picture_of(view, (width, height)))
        return Patches((height // patch_px, width // patch_px), **fields)

    @cached_property
    def _tokenize(self) -> Callable[[str], list[int]]:
        if self._entry.revision == RANDOM:
            return hashed_clip_tokens
        if not find_spec("tokenizers"):
            raise ModelError("text prompts need tokenizers; run pip install --no-deps tokenizers")
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._bundle.file(TOKENIZER)))
        return lambda text: tokenizer.encode(text).ids
