"""Captures against a model of torch's streams, graph pools and cuBLAS workspaces, without a GPU."""

import itertools
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch

from ovood_ros.runtime import graphs

CUDA = torch.device("cuda", 0)


class Stream(int):
    def wait_stream(self, other):
        pass


class Graph:
    def __init__(self, cuda):
        self.cuda, self.workspaces, self.stream = cuda, [], None

    def pool(self):
        return self.memory

    def replay(self):
        self.cuda.replayed += [(self.memory, workspace) for workspace in self.workspaces]

    def __del__(self):
        """`CUDAGraph::reset` frees the workspace of the stream that the graph was captured on."""
        self.cuda.workspaces.pop(self.stream, None)


class Cuda:
    """Like torch, it has 32 streams of each priority, and a workspace for each one in use."""

    def __init__(self):
        self.current, self.capturing, self.invalid = Stream(-1), None, False
        self.workspaces, self.replayed, self.turns = {}, [], itertools.count()

    def new_stream(self, device, priority=0):
        return Stream(next(self.turns) % 32 + 100 * priority)

    @contextmanager
    def stream(self, stream):
        before, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = before

    @contextmanager
    def graph(self, graph, pool, stream, capture_error_mode):
        graph.memory, graph.stream = pool or object(), stream
        before, self.current, self.capturing = self.current, stream, graph
        yield
        self.capturing = None
        if self.invalid:  # torch's `capture_end` raises before the stream is put back.
            raise RuntimeError("the capture is invalid")
        self.current = before

    def product(self):
        """Returns the stream that it runs on."""
        new = SimpleNamespace(pool=self.capturing and self.capturing.memory)
        workspace = self.workspaces.setdefault(self.current, new)
        if self.capturing:
            self.capturing.workspaces.append(workspace)
        return torch.tensor(self.current)

    def two_products(self, x):
        return graphs.side_by_side([self.product, self.product], CUDA)


@pytest.fixture
def cuda(monkeypatch):
    model = Cuda()
    for name, value in {
        "CUDAGraph": lambda: Graph(model),
        "Stream": model.new_stream,
        "current_stream": lambda device=None: model.current,
        "device": nullcontext,
        "graph": model.graph,
        "stream": model.stream,
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
    clear = model.workspaces.clear
    monkeypatch.setattr(torch._C, "_cuda_clearCublasWorkspaces", clear, raising=False)
    graphs.streams_of.cache_clear()
    yield model
    graphs.streams_of.cache_clear()


def test_graphs_use_only_workspaces_in_their_own_pool(cuda, monkeypatch):
    monkeypatch.setattr(graphs, "MAX_GRAPHS", 2)
    kept = graphs.Graphed(cuda.two_products, CUDA)
    for length in range(2, 42):
        kept(torch.ones(length))  # It evicts a graph.
        graphs.Graphed(cuda.two_products, CUDA)(torch.ones(1))  # As at a change of prompts.
        kept(torch.ones(1))
    assert len(cuda.replayed) == 40 * 3 * 2
    assert all(workspace.pool is pool for pool, workspace in cuda.replayed)
    assert len({pool for pool, _ in cuda.replayed}) == 1 + 40


def test_plain_calls_get_no_workspace_in_a_graphs_pool(cuda):
    kept = graphs.Graphed(cuda.two_products, CUDA)
    kept(torch.ones(1))
    cuda.two_products(None)
    assert [workspace.pool for workspace in cuda.workspaces.values()] == [None, None]


def test_jobs_stay_side_by_side_however_many_graphs_are_made(cuda):
    for _ in range(40):
        main, side = graphs.Graphed(cuda.two_products, CUDA)(torch.ones(1))
        assert main != side


def test_a_failed_capture_leaves_the_callers_stream_and_no_workspace(cuda):
    graphed, cuda.invalid = graphs.Graphed(cuda.two_products, CUDA), True
    with pytest.raises(RuntimeError, match="invalid"):
        graphed(torch.ones(1))
    assert (cuda.current, cuda.workspaces) == (-1, {})
    cuda.invalid = False
    assert len(graphed(torch.ones(1))) == 2


@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="needs a CUDA build of torch")
def test_torch_has_the_private_call_that_clears_workspaces():
    assert callable(torch._C._cuda_clearCublasWorkspaces)
