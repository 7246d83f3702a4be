"""Brings a learned prompt of an earlier format version to the current one, in memory."""

from pathlib import Path

from ovood_ros.config.loading import read_yaml
from ovood_ros.runtime.fitted_file import Metadata, Tensors

_VERSION_1_NAMES = {
    "vocabulary": "vocabulary.embeddings",
    "road": "road.linear",
    "cue_mean": "hazard.feature_mean",
    "cue_scale": "hazard.feature_scale",
    "offset": "hazard.offset",
    "direct": "hazard.linear",
    "mixed": "hazard.mlp",
    "prompt": "hazard.embedding",
    "witness": "fingerprint",
}


def _from_version_1(tensors: Tensors, metadata: Metadata) -> tuple[Tensors, Metadata]:
    renamed = {}
    for name, tensor in tensors.items():
        module, dot, rest = name.partition(".")
        renamed[_VERSION_1_NAMES.get(module, module) + dot + rest] = tensor
    parameters = read_yaml(Path(__file__).with_name("version_1.yaml"))
    return renamed, {**metadata, "version": 2, "parameters": parameters, "words": []}


def _from_version_2(tensors: Tensors, metadata: Metadata) -> tuple[Tensors, Metadata]:
    return tensors, {**metadata, "version": 3, "replaces_shipped": False, "corrections": []}


_STEPS = {1: _from_version_1, 2: _from_version_2}


def migrate(tensors: Tensors, metadata: Metadata) -> tuple[Tensors, Metadata]:
    while step := _STEPS.get(metadata["version"]):
        tensors, metadata = step(tensors, metadata)
    return tensors, metadata
