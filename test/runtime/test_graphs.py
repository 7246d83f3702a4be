import pytest
import torch

from ovood_ros.runtime import graphs

pytestmark = pytest.mark.gpu


def test_outputs_outlive_later_replays_and_dropped_graphs(monkeypatch):
    monkeypatch.setattr(graphs, "MAX_GRAPHS", 2)
    calls = []

    def double(x):
        calls.append(len(x))
        return [2 * x]

    graphed = graphs.Graphed(double, torch.device("cuda", 0))
    inputs = [torch.randn(length, device="cuda") for length in (1, 1, 2, 3, 3, 1)]
    outputs = [graphed(x)[0] for x in inputs]
    assert all(torch.equal(y, 2 * x) for x, y in zip(inputs, outputs, strict=True))
    assert calls[::2] == [1, 2, 3, 1]
