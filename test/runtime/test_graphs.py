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


def test_jobs_side_by_side_see_their_inputs_and_are_waited_for():
    cuda = torch.device("cuda", 0)

    def both(x):
        y = x + 1
        return [sum(graphs.side_by_side([y.neg, lambda: y @ y @ y], cuda)), y]

    graphed = graphs.Graphed(both, cuda)
    for x in torch.randint(3, (3, 128, 128)).float():
        total, y = graphs.download(graphed(x.to(cuda)))
        assert (y == x.numpy() + 1).all()
        assert (total == y @ y @ y - y).all()
