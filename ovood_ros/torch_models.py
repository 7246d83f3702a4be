"""The networks in torch, loaded from their libraries' weights."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import torch

from ovood_ros.config import Config
from ovood_ros.detectors.check import probe_picture, start_checked
from ovood_ros.detectors.protocol import Detector, EmbeddingDetector
from ovood_ros.heads.in_view import load_road_in_view
from ovood_ros.heads.weights import LearnedPrompt
from ovood_ros.prompts.parsing import parse_prompts
from ovood_ros.road.on_torch import TorchRoadHeads
from ovood_ros.runtime.device import choose_runtime
from ovood_ros.runtime.lanes import Lane, ThreadLane, threads_per_lane
from ovood_ros.runtime.threads import limit_threads
from ovood_ros.scorers.building import load_learned_prompts
from ovood_ros.scorers.embedding_cache import EmbeddingCache
from ovood_ros.scorers.on_torch import TorchHeads
from ovood_ros.segmenter.network import checked_network
from ovood_ros.segmenter.segmenter import Segmenter
from ovood_ros.segmenter.weights import read_segmenter
from ovood_ros.views import USUAL_SIZE_WH, plan_views


def _lane(threads: int) -> Lane:
    """torch's number of threads is each thread's own. The last one set is that of new threads."""

    def prepare() -> None:
        torch.get_num_threads()  # A thread's first call into torch resets its number.
        torch.set_num_threads(threads)

    usual = torch.get_num_threads()
    lane = ThreadLane(prepare)
    torch.set_num_threads(usual)
    return lane


class TorchModels:
    def __init__(self, config: Config, load_detector: Callable[[], Detector]) -> None:
        """The detector is loaded after what is quick to refuse."""
        threads = limit_threads(config.threads, most=torch.get_num_threads())
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)
        runtime = choose_runtime(config.device, config.precision, config.fast, config.detector.name)
        weights = read_segmenter(config.segmenter.weights) if config.segmenter.enabled else None
        self.detector = load_detector()
        views = [placed.view for placed in plan_views(probe_picture(USUAL_SIZE_WH), config.views)]
        texts = [prompt.value for prompt in parse_prompts(config.prompts) if prompt.kind == "text"]
        probe_word = min(texts, default="box")  # Any word that the detector accepts will do.
        self._fallback = start_checked(self.detector, runtime, views, probe_word)
        self.segmenter = None
        if weights:
            network, fallback = checked_network(
                config.segmenter_backbone, weights.decoder, self.detector.runtime
            )
            self.segmenter = Segmenter(config, weights, network)
            self._fallback = "; ".join(filter(None, (self._fallback, fallback)))
        self.embeddings = EmbeddingCache(cast(EmbeddingDetector, self.detector))
        each = threads_per_lane(config, threads) if runtime.device.type == "cpu" else 0
        self.lanes = (_lane(each), _lane(each)) if each else (Lane(), Lane())

    @property
    def facts(self) -> dict[str, Any]:
        runtime = self.detector.runtime
        return {
            "weights_revision": self.detector.revision,
            "device": str(runtime.device),
            "precision": runtime.precision,
            "fast": runtime.fast,
            "fallback": self._fallback,
        }

    @property
    def captures_graphs(self) -> bool:
        return self.detector.runtime.graphs

    def load_learned(self, config: Config) -> list[LearnedPrompt]:
        return load_learned_prompts(config, self.embeddings.detector)

    def heads(self, config: Config, learned: Sequence[LearnedPrompt]) -> TorchHeads:
        return TorchHeads(config, learned, self.embeddings)

    def road_heads(self, config: Config, learned: Sequence[LearnedPrompt]) -> TorchRoadHeads:
        in_view = load_road_in_view(self.embeddings.detector) if config.health.enabled else None
        return TorchRoadHeads([own.heads.road for own in learned], in_view)
