"""Speed costs no accuracy: the default in each precision, against float32, on real frames."""

import functools

import pytest

from bag_tools.datasets import open_dataset
from bag_tools.scoring.quick import rank
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.runtime.device import has_onednn

pytestmark = [pytest.mark.accept, pytest.mark.weights]


@functools.cache
def ap(folder, precision):
    pipeline = Pipeline(load_config("default", None, {"device": "cpu", "precision": precision}))
    assert pipeline.facts["precision"] == precision
    samples = open_dataset(folder).samples
    found = [pipeline(sample.rgb()).ranked for sample in samples]
    return rank([sample.truth() for sample in samples], found).average_precision()


@pytest.mark.skipif(not has_onednn(), reason="needs an x86 processor with AVX2")
@pytest.mark.parametrize(("precision", "allowed"), [("bfloat16", 0.01), ("int8", 0.02)])
@pytest.mark.parametrize("dataset", ["dataset_ObstacleTrack", "RoadAnomaly_jpg"])
def test_reduced_precision_keeps_the_ap(data, default_weights, dataset, precision, allowed):
    exact, reduced = ap(data / dataset, "float32"), ap(data / dataset, precision)
    print(f"{dataset}: AP {exact:.4f} in float32, {reduced:.4f} in {precision}")
    assert reduced >= exact - allowed
