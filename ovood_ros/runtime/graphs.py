"""Replays a function of tensors as a CUDA graph, one for each set of input shapes."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from ovood_ros.detections import Floats
from ovood_ros.runtime.collector import uncollected

MAX_GRAPHS = 32

Output = TypeVar("Output")


class _Capture:
    def __init__(
        self,
        function: Callable[..., Sequence[Tensor]],
        inputs: Sequence[Tensor],
        stream: torch.cuda.Stream,
        pool: Any,
    ) -> None:
        self.inputs = [tensor.clone() for tensor in inputs]
        # A first call allocates workspaces and compiles kernels, which a capture forbids.
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            function(*self.inputs)
        torch.cuda.current_stream().wait_stream(stream)
        self.graph = torch.cuda.CUDAGraph()
        # Collecting a dropped model's graphs in the middle of a capture would spoil it.
        with (
            uncollected(),
            torch.cuda.graph(self.graph, pool, stream, capture_error_mode="thread_local"),
        ):
            self.outputs = function(*self.inputs)


class Graphed:
    """`function` may not wait for the device. The outputs are copies, so they stay valid."""

    def __init__(self, function: Callable[..., Sequence[Tensor]], device: torch.device) -> None:
        self._function = function
        self._device = device
        self._captures: OrderedDict[Hashable, _Capture] = OrderedDict()
        self._stream = torch.cuda.Stream(device)
        # One pool serves all graphs, since outputs are copied before another graph runs.
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        key = tuple((tensor.shape, tensor.dtype) for tensor in inputs)
        with torch.cuda.device(self._device):
            if key not in self._captures:
                self._captures[key] = _Capture(self._function, inputs, self._stream, self._pool)
                if len(self._captures) > MAX_GRAPHS:
                    self._captures.popitem(last=False)
            self._captures.move_to_end(key)
            capture = self._captures[key]
            for static, tensor in zip(capture.inputs, inputs, strict=True):
                static.copy_(tensor)
            capture.graph.replay()
            return [tensor.clone() for tensor in capture.outputs]


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


def side_by_side(jobs: Sequence[Callable[[], Output]], device: torch.device) -> list[Output]:
    """The outputs of independent jobs. On CUDA, the first runs beside the others.

    Within a graph that costs nothing, and hides kernels that are too small to fill the device.
    """
    if device.type != "cuda" or len(jobs) < 2:
        return [job() for job in jobs]
    main, side = torch.cuda.current_stream(device), _side_stream(device)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        others = [job() for job in jobs[1:]]
    first = jobs[0]()
    main.wait_stream(side)
    return [first, *others]


def download(tensors: Sequence[Tensor]) -> list[Floats]:
    """Arrays on the host, with one wait for all of them."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if tensors and tensors[0].is_cuda:
        torch.cuda.current_stream(tensors[0].device).synchronize()
    # Results are kept for long, which pinned memory should not be.
    return [copy.numpy().copy() for copy in copies]
