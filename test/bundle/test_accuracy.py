"""The full-size default as a bundle, against torch in the same precision, on real frames."""

import numpy as np
import pytest

from bag_tools.bundling.export import make_bundle
from bag_tools.datasets import open_dataset
from bag_tools.scoring.quick import rank
from ovood_ros import Pipeline
from ovood_ros.config import load_config

pytestmark = [pytest.mark.accept, pytest.mark.weights]


@pytest.fixture(scope="module")
def bundle(default_weights, tmp_path_factory):
    folder = tmp_path_factory.mktemp("full") / "bundle"
    make_bundle(load_config(), folder)
    return str(folder)


@pytest.fixture(scope="module", params=["float32", "int8"])
def pipelines(bundle, request):
    settings = {"device": "cpu", "precision": request.param}
    configs = (load_config("default", None, settings | {"bundle": name}) for name in (bundle, ""))
    return list(map(Pipeline, configs))


@pytest.mark.parametrize("dataset", ["dataset_ObstacleTrack", "RoadAnomaly_jpg"])
def test_a_bundle_keeps_the_ap(pipelines, data, dataset):
    samples = open_dataset(data / dataset).samples
    truths = [sample.truth() for sample in samples]
    own, expected = (
        rank(truths, [pipeline(sample.rgb()).ranked for sample in samples]).average_precision()
        for pipeline in pipelines
    )
    name = f"{dataset}, {len(samples)} frames, {pipelines[0].facts['precision']}"
    print(f"{name}: AP {own:.4f} as a bundle, {expected:.4f} in torch")
    assert own == pytest.approx(expected, abs=0.01)


def test_a_bundle_reads_any_text_as_the_library_does(pipelines):
    texts = ["dog", "A Lost  TYRE, on the road!", "Straßenschäden", "落石", "it's 2 cones"]
    own, expected = (pipeline.detector.encode_prompts(texts) for pipeline in pipelines)
    np.testing.assert_allclose(own, expected, atol=1e-4)
