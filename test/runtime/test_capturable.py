"""What a CUDA graph demands of the default's per-frame code, shown without a GPU.

Tensors on the meta device have no values, so code that would wait for one fails on them.
"""

from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ovood_ros import Pipeline, torch_models
from ovood_ros.config import load_config
from ovood_ros.detectors import load_detector
from ovood_ros.frames import View
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.heads.patches import PatchBatch, hidden_states
from ovood_ros.heads.weights import LearnedPrompt
from ovood_ros.runtime.device import Runtime

pytestmark = pytest.mark.weights
META = torch.device("meta")
WHOLE = View.whole(np.zeros((9, 16, 3), np.uint8), (768, 448))


class NoUploads(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        output = operation(*args, **(kwargs or {}))
        for value in tree_leaves((args, kwargs, output)):
            if isinstance(value, torch.Tensor):
                assert value.is_meta or value.ndim == 0, f"{operation} uses a tensor on the host"
        return output


@pytest.fixture(scope="module")
def detector(default_weights):
    detector = load_detector(load_config().detector)
    detector.set_runtime(Runtime(META, "float16", fast=True))
    return detector


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"prompts": ["learned:default", "dog", "sky:-1"]},
        {"prompts": ["dog", "box"], "combine": "mean", "road_users": [""]},
    ],
)
@torch.no_grad()
def test_the_graphed_code_neither_waits_nor_uploads(detector, settings, monkeypatch):
    monkeypatch.setattr(torch_models, "start_checked", lambda *_: "")
    monkeypatch.setattr(LearnedPrompt, "suits", lambda *_: True)
    scorer = Pipeline(load_config("default", None, settings), detector)._scorer
    groups = [torch.empty(2, 3, height, 768, device=META) for height in (448, 256)]
    with NoUploads():
        [packed] = detector._forward(*groups)
        patches = detector._patches(WHOLE, (14, 24), packed[: 14 * 24])
        road = scorer.heads.stack.learned[0].road(hidden_states([patches, patches]))
        [table] = scorer.heads._run(*PatchBatch.of([patches, patches])[:-1], road, road)
    assert (len(packed), len(table), len(road)) == (2 * 22 * 24, 2, 2)


@torch.no_grad()
@pytest.mark.filterwarnings("ignore:Dynamo detected a call")
def test_the_graphed_code_compiles_as_one_graph_of_static_shapes(detector, monkeypatch):
    monkeypatch.setattr(torch_models, "start_checked", lambda *_: "")
    monkeypatch.setattr(LearnedPrompt, "suits", lambda *_: True)
    scorer = Pipeline("default", detector)._scorer
    whole = partial(torch.compile, backend="eager", fullgraph=True, dynamic=False)
    [packed] = whole(detector._encode_pixels)(torch.empty(1, 3, 448, 768, device=META))
    batch = PatchBatch.of([detector._patches(WHOLE, (14, 24), packed)])
    road = torch.empty(1, 1, 56, 96, device=META)
    assert whole(scorer.heads.stack)(batch, RoadMaps(road, road)).shape[:3] == (1, 2, 64)
