"""The segmenter with its network in torch."""

import copy
from dataclasses import replace

from ovood_ros.config import Config
from ovood_ros.errors import ConfigError
from ovood_ros.heads.weights import AdaptedDecoder
from ovood_ros.runtime.device import Runtime
from ovood_ros.segmenter.network import Network, checked_network
from ovood_ros.segmenter.segmenter import Segmenter
from ovood_ros.segmenter.weights import SegmenterWeights, decoder_of, digest


class TorchSegmenter(Segmenter):
    weights: SegmenterWeights
    network: Network

    def __init__(self, config: Config, weights: SegmenterWeights, runtime: Runtime) -> None:
        network, self.fallback = checked_network(
            config.segmenter_backbone, weights.decoder, runtime
        )
        super().__init__(config, weights, network)

    def adapted(self, adapted: AdaptedDecoder) -> "TorchSegmenter":
        """A segmenter with this decoder, which shares the backbone."""
        if adapted.base_digest != digest(self.weights.decoder):
            raise ConfigError(
                "the learned prompt was adapted from other segmenter.weights; "
                "name those, or run 'ovood fit --adapt' again"
            )
        try:
            decoder = decoder_of(adapted.state)
        except RuntimeError:
            raise ConfigError("the learned prompt's adapted decoder is damaged") from None
        own = copy.copy(self)
        own.weights, own.adaptation = replace(self.weights, decoder=decoder), digest(decoder)
        own.network = copy.copy(self.network)
        own.network.use_decoder(decoder)
        return own
