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


@pytest.mark.parametrize("how", ["evicted", "replaced"])
def test_a_live_graph_leaves_alone_the_memory_that_a_dropped_one_frees(monkeypatch, how):
    monkeypatch.setattr(graphs, "MAX_GRAPHS", 2)
    cuda = torch.device("cuda", 0)

    def gram(x):  # cuBLAS splits so long a sum, and keeps the parts in its workspace.
        return graphs.side_by_side([lambda: x.T @ x, lambda: x.T @ -x], cuda)

    def ones(columns):
        return torch.ones(32768, columns, dtype=torch.float16, device=cuda)

    kept = graphs.Graphed(gram, cuda)
    for step in range(1, 40):  # More than torch has streams.
        kept(ones(64))
        (kept if how == "evicted" else graphs.Graphed(gram, cuda))(ones(64 + 8 * step))
        torch.cuda.empty_cache()
        bystanders = [torch.zeros(32 << 20, dtype=torch.uint8, device=cuda) for _ in range(4)]
        assert [y.unique().tolist() for y in kept(ones(64))] == [[32768], [-32768]]
        assert not any(tensor.any() for tensor in bystanders)
